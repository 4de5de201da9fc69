"""Hand a piece of the work to a helper, and keep only its answer.

Problem: whatever a tool returns stays in the messages. To find one line, the model may read ten
         files, and then every later request pays for all ten.
Idea:    a helper, or subagent, is `run_agent` inside a tool, with a `messages` list of its own.
         It does the reading. Its answer becomes the tool's result, and its list is thrown away.
Try:     python -m lessons.subagent --demo        (no key)
         python -m lessons.subagent "Have a helper find out where this project reads its settings"
         python -m lessons.puppet --run lessons/subagent.py "Look around"        (no key: be both)
Watch:   the two lists. The helper's lacks the question, and the parent's what the helper read.

    the parent's messages                     the helper's messages
    user       the question
    assistant  delegate("Find ...")    --->   user       "Find ..."
                                              assistant  read, read, read
                                              tool       three whole files
    tool       "It is in db.py"        <---   assistant  "It is in db.py"

In short, with no limits:

    @tool
    def delegate(task: str) -> str:
        "Give a task to a helper, and get its report."
        return agent.run_agent(task, messages=[], tools=["read"])

The helper's requests are billed like any others. What you save is room in the parent's context
(the most that a model can read at once), and the cost of sending those files at each later step.

Left out: helpers that run at the same time, a cheaper model for them, and a second question to
the same helper. The parent cannot see the helper's work, so it has to take its answer on trust.
"""

import argparse
import sys
from collections.abc import Iterable
from contextvars import ContextVar, copy_context
from typing import Any

import agent
from agent import AgentError, Ask, Json
from lessons import demo_of
from lessons._shared.prompt import add_to_prompt
from lessons._shared.tables import temporary_tools
from lessons._shared.terminal import show_answer
from lessons._shared.wire.pairing import calls_and_results
from lessons.decorator import tool

_PARENT_PROMPT = (
    "If a part of the work means reading a lot to learn a little, hand it to a helper with "
    "delegate."
)
_HELPER_PROMPT = (
    "You are a helper. Do the task with your tools, and never invent their results. "
    "Only your last reply is passed on, so make it short and complete."
)
_MOST_HELPERS = 5  # each of them can spend as much as its parent
_LONGEST_REPORT = 4000

# The options of each helper that may still be started. A ContextVar is a global variable of which
# each thread has its own value, so two users of one server never get each other's.
_left: ContextVar[list[dict[str, Any]]] = ContextVar("left")


def delegate(task: str) -> str:
    """Give a task to a helper, and get its report. It sees only the task, so say it all."""
    left = _left.get([])
    if not left:
        raise RuntimeError(f"no helpers left, of {_MOST_HELPERS}; do the rest yourself")
    options = left.pop()  # its tools and its `ask`, from `register` below
    messages = [{"role": "system", "content": _HELPER_PROMPT}]  # a new list: that is the trick
    try:
        # The same loop as the parent's. The parent waits, as for any tool.
        answer = agent.run_agent(task, messages=messages, **options)
    except AgentError as error:
        # It reached its step cap, or a request failed. Half the work must not pass for the whole.
        raise RuntimeError(f"UNFINISHED. {error}\n{_findings(messages)}") from None

    report = agent.cut(answer, _LONGEST_REPORT)
    read = sum(len(message["content"]) for message in messages if message["role"] == "tool")
    print(f"The helper read {read} characters, and passes on {len(report)}.", file=sys.stderr)
    return report


def register(tools: Iterable[str], *, ask: Ask, **options: Any) -> str:
    """Offer `delegate`, with five fresh helpers. Return what the prompt must say of it.

    A helper gets these tools. Give it the parent's `ask`, so that what limits one limits both.
    The options are run_agent's, and hold until you call this again. If the parent's `run_calls`
    asks for approval, pass it too, or a helper would not ask.
    """
    helper_tools = [name for name in tools if name != "delegate"]  # or helpers start helpers
    _left.set([{**options, "ask": ask, "tools": helper_tools}] * _MOST_HELPERS)
    tool(delegate)  # puts it into agent.py's tables, as @tool would
    return _PARENT_PROMPT


def run_with_helpers(
    question: str, *, tools: Iterable[str], messages: list[Json] | None = None, **options: Any
) -> str:
    """Run a parent whose helpers get its own tools and options, and so can do no more than it."""
    tools = list(tools)
    options["ask"] = options.get("ask") or agent.connect(options.get("model"))

    def run() -> str:
        with temporary_tools(lambda: register(tools, **options)) as paragraph:
            history = add_to_prompt(messages, paragraph)
            return agent.run_agent(
                question, messages=history, tools=[*tools, "delegate"], **options
            )

    return copy_context().run(run)  # so that _left is as it was afterward, too


def _findings(messages: list[Json]) -> str:
    """List the helper's calls and results. The newest come first, since the end may be cut."""
    lines: list[str] = []
    for call, result in calls_and_results(messages):
        asked = f"{call['function']['name']} {call['function']['arguments']}"
        lines.insert(0, f"{agent.cut(asked, 150)} gave {agent.cut(result)}")
    return "\n".join(["What it had found, newest first:", *(lines or ["nothing"])])


def _run(question: str, ask: Ask, args: argparse.Namespace) -> None:
    from lessons import coder

    coder.register()  # of its four tools, we offer the two that only look
    answer = run_with_helpers(question, tools=["search", "read"], ask=ask, max_steps=args.max_steps)
    show_answer(answer)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Answer from this folder's files, with helpers.")
    sys.exit(agent.main(run=_run, parser=parser, demo=demo_of("subagent")))
