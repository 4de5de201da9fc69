"""Let your code pick the next step, when you know the steps already.

Problem: an agent decides everything, even what you could have told it. It may skip a step that
         matters, and you cannot say beforehand what a run will do.
Idea:    in an agent the model picks the next step. In a workflow your code does, with `if` and
         `for`. For that, code needs answers that it can read: ask for JSON, and check it.
Try:     python -m lessons.workflow --demo        (no key)
         python -m lessons.workflow "When will order 17 come?"
         python -m lessons.workflow "When will order 18 come?"      then again, with --agent
Watch:   run_as_workflow below. You can read off every path that a run can take.

pydantic is a library that checks data against a class's type hints. You describe the answer as such
a class, and get back an object whose fields have been checked:

    class City(BaseModel):
        name: str
        people: int

    city = ask_for(City, "Which is the largest city in Peru?")
    if city.people > 1_000_000:
        ...

When not to use an agent: whenever you can write the steps down. If one request does the job, make
one request. If it takes a few known steps, write a workflow: no step can be skipped, each can be
tested alone, and a model with no tools cannot be talked into using one. Keep an agent for the jobs
in which you learn the next step only from the last result.

Some servers can enforce a format, by letting the model write only what fits. This is called
structured output, and the request's `response_format` asks for it. OpenAI and a local Ollama take a
schema there, but DeepSeek can promise only valid JSON, of any shape. So this page puts the schema
in the question, which works on every server.

Left out: steps that run at the same time, and a run that can resume. JSON of the right shape can
still be untrue, and the check of a draft is only the model's opinion.
"""

import argparse
import json
import re
import sys
from collections.abc import Sequence
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError

import agent
from agent import AgentError, Ask, Json
from lessons import demo_of
from lessons._shared.tables import temporary_tools
from lessons._shared.terminal import show_answer
from lessons.decorator import tool

# ---- An answer that code can read ----

_Shape = TypeVar("_Shape", bound=BaseModel)  # whichever class goes in, one of that class comes out
_TRIES = 3


def ask_for(
    shape: type[_Shape],
    question: str,
    *,
    tools: Sequence[str] = (),
    messages: list[Json] | None = None,
    **options: Any,
) -> _Shape:
    """Return the answer as an object of this pydantic class. Options are those of run_agent."""
    if messages is None:
        messages = []  # run_agent appends to it, so at each try the model sees the ones before
    schema = shape.model_json_schema()
    # The schema goes first. If it comes last, a small model may just copy it out.
    request = (
        f"Your answer must fit this JSON schema:\n{agent.as_text(schema)}\n\n{question}\n\n"
        "Answer with only a JSON object of values. Do not repeat the schema."
    )

    for _ in range(_TRIES):
        reply = agent.run_agent(request, tools=tools, messages=messages, **options)
        text = _find_json(reply, "[]" if schema.get("type") == "array" else "{}")
        try:
            # Forbid unknown fields, or a misspelled one would be dropped with no error.
            return shape.model_validate_json(text, extra="forbid")
        except ValidationError as error:
            faults = _in_short(error)
            request = f"{faults}\nAnswer again, with only the corrected JSON."

    raise AgentError(f"No answer fit the schema in {_TRIES} tries. Try another --model.\n{faults}")


def _find_json(reply: str, brackets: str) -> str:
    """Models put JSON in a sentence, or in a Markdown code block, as often as by itself."""
    # Take the outermost brackets. A piece from inside broken JSON might fit, and be wrong.
    bracketed = reply[reply.find(brackets[0]) : reply.rfind(brackets[1]) + 1]
    fenced = reply[reply.find("```") : reply.rfind("```")]
    for text in (reply, bracketed, re.sub(r"^`+[A-Za-z]*", "", fenced)):
        try:
            return json.dumps(json.loads(text, strict=False))  # lets a string hold a line break
        except (ValueError, RecursionError):
            continue
    return bracketed or reply  # pydantic will say what is wrong with it


def _in_short(error: ValidationError) -> str:
    """Say where each fault is, and what. pydantic's own text adds links, and repeats the reply."""
    faults = []
    for fault in error.errors():
        place = ".".join(str(part) for part in fault["loc"]) or "the reply"
        faults.append(f"Error in {place}: {fault['msg']}")
    return agent.cut("\n".join(faults))


# ---- One job, done in two ways: answer a shop's customer ----

_DRAFTS = 2


class _Route(BaseModel):
    topic: Literal["delivery", "returns", "other"]
    order: int | None = Field(None, description="The order's number, if the message gives one")


class _Verdict(BaseModel):
    reason: str  # a model writes from left to right, so let it think before it decides
    passed: bool


def run_as_workflow(message: str, **options: Any) -> str:
    """Route, then draft and check. The model fills in blanks, and never picks a step."""
    if not message.strip():
        raise AgentError("Give the customer's message, such as: When will order 17 come?", 2)

    route = ask_for(_Route, f"Sort this message from a shop's customer.\n{message}", **options)
    if route.topic == "delivery" and route.order is not None:
        facts = _look_up_order(route.order)
    elif route.topic == "returns":
        facts = _read_returns_policy()
    else:
        raise AgentError("A person must answer: this is not about returns or a numbered order.")

    case = f"Customer: {message}\nFacts: {facts}"
    request = f"Draft a short reply to the customer, in their language, from these facts.\n{case}"
    drafting: list[Json] = []  # the writer remembers its drafts; each check is a new chat
    for _ in range(_DRAFTS):
        draft = agent.run_agent(request, tools=[], messages=drafting, **options)
        check = f"Check that the draft answers the customer, and keeps to the facts.\n{case}"
        verdict = ask_for(_Verdict, f"{check}\nDraft: {draft}", **options)
        if verdict.passed:
            return draft
        request = f"Draft it again. {verdict.reason}"

    # To return the last draft here would pass off a bad one as good.
    raise AgentError(f"A person must answer: no draft passed. {agent.cut(verdict.reason)}")


def run_as_agent(message: str, **options: Any) -> str:
    """The same two functions, as tools. The model picks which to call, how often, and when."""

    def register() -> None:
        tool(_look_up_order, name="look_up_order")
        tool(_read_returns_policy, name="read_returns_policy")

    prompt = "Answer a shop's customer briefly, in their language. Get every fact from the tools."
    messages = [{"role": "system", "content": prompt}]
    tools = ["look_up_order", "read_returns_policy"]
    with temporary_tools(register):
        return agent.run_agent(message, tools=tools, messages=messages, **options)


# ---- The shop, which is made up ----

_ORDERS = {
    17: "Order 17 arrives on Tuesday.",
    18: "Order 18 was lost, and sent again as order 19.",
    19: "Order 19 arrives on Friday.",
}


def _look_up_order(number: int) -> str:
    """Find out where an order is."""
    return _ORDERS.get(number, f"There is no order {number}.")


def _read_returns_policy() -> str:
    """Read the rules for sending goods back."""
    return "Unused goods can be returned within 30 days. The shop pays the postage."


def _run(question: str, ask: Ask, args: argparse.Namespace) -> None:
    job = run_as_agent if args.agent else run_as_workflow
    show_answer(job(question, ask=ask, max_steps=args.max_steps))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Answer a shop's customer, in fixed steps.")
    parser.add_argument("--agent", action="store_true", help="let the model pick the steps")
    sys.exit(agent.main(run=_run, parser=parser, demo=demo_of("workflow")))
