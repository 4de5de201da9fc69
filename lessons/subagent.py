"""Hand a piece of the work to a subagent, and keep only its answer.

Problem: whatever a tool returns stays in the messages. To find one line, the model may read ten
         files, and then every later request pays for all ten.
Idea:    a subagent is `run_agent` inside a tool, with a `messages` list of its own.
         It does the reading. Its answer becomes the tool's result, and its list is thrown away.
Try:     python -m lessons.subagent --demo        (no key)
         python -m lessons.subagent "Have a subagent find where this project reads its settings"
         python -m lessons.puppet --run lessons/subagent.py "Look around"        (no key: be both)
Watch:   the two lists. The subagent never sees the question, and the parent never sees the files.

    the parent's messages                     the subagent's messages
    user       the question
    assistant  delegate("Find ...")    --->   user       "Find ..."
                                              assistant  read, read, read
                                              tool       three whole files
    tool       "It is in db.py"        <---   assistant  "It is in db.py"

In short, with no limits:

    @tool
    def delegate(task: str) -> str:
        "Give a task to a subagent, and get its report."
        return agent.run_agent(task, messages=[], tools=["read"])

The subagent's requests are billed like any others. You save the cost of sending those files at each
later step, and room in the parent's context window: the limit on the tokens of one request.

Left out: subagents that run at the same time, a cheaper model for them, and a second question to
the same subagent. The parent cannot see the subagent's work, so it has to trust its answer.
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
    "If a part of the work means reading a lot to learn a little, hand it to a subagent with "
    "delegate."
)
_SUBAGENT_PROMPT = (
    "You are a subagent. Do the task with your tools, and never invent their results. "
    "Only your last reply is passed on, so make it short and complete."
)
_MOST_SUBAGENTS = 5  # each of them can spend as much as its parent
_LONGEST_REPORT = 4000

# Five tickets, each with the options for one subagent. A ContextVar is a global variable of which
# each thread has its own value, so two users of one web server never spend each other's tickets.
_left: ContextVar[list[dict[str, Any]]] = ContextVar("left")


def delegate(task: str) -> str:
    """Give a task to a subagent, and get its report. It sees only the task, so give all details."""
    left = _left.get([])
    if not left:
        raise RuntimeError(f"no subagents left, of {_MOST_SUBAGENTS}; do the rest yourself")
    options = left.pop()  # its tools and its `ask`, from `register` below
    messages = [{"role": "system", "content": _SUBAGENT_PROMPT}]  # a new list: that is the trick
    try:
        # The same loop as the parent's. The parent waits, as for any tool.
        answer = agent.run_agent(task, messages=messages, **options)
    except AgentError as error:
        # It reached its step cap, or a request failed. The parent must know that it is partial.
        raise RuntimeError(f"UNFINISHED. {error}\n{_findings(messages)}") from None

    report = agent.cut(answer, _LONGEST_REPORT)
    read = sum(len(message["content"]) for message in messages if message["role"] == "tool")
    print(f"The subagent read {read} characters, and passes on {len(report)}.", file=sys.stderr)
    return report


def register(tools: Iterable[str], *, ask: Ask, **options: Any) -> str:
    """Register `delegate`, for up to five subagents. Return its paragraph of the system prompt.

    A subagent gets these tools. Give it the parent's `ask`, so that what limits one limits both.
    The options are run_agent's, and hold until you call this again. If the parent's `run_calls`
    asks for approval, pass it too, or a subagent would not ask.
    """
    allowed = [name for name in tools if name != "delegate"]  # a subagent may not start another
    _left.set([{**options, "ask": ask, "tools": allowed}] * _MOST_SUBAGENTS)
    tool(delegate)  # puts it into agent.py's tables, as @tool would
    return _PARENT_PROMPT


def run_with_helpers(
    question: str, *, tools: Iterable[str], messages: list[Json] | None = None, **options: Any
) -> str:
    """Run a parent whose subagents get its tools and options, so they can do no more than it."""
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
    """List the subagent's calls and results. The newest come first, since the end may be cut."""
    lines: list[str] = []
    for call, result in calls_and_results(messages):
        asked = f"{call['function']['name']} {call['function']['arguments']}"
        lines.insert(0, f"{agent.cut(asked, 150)} gave {agent.cut(result)}")
    return "\n".join(["What it had found, newest first:", *(lines or ["nothing"])])


def _run(question: str, ask: Ask, args: argparse.Namespace) -> None:
    from lessons import coder

    coder.register()  # of its four tools, we offer the two that are read-only
    answer = run_with_helpers(question, tools=["search", "read"], ask=ask, max_steps=args.max_steps)
    show_answer(answer)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Answer from this folder's files, by subagents.")
    sys.exit(agent.main(run=_run, parser=parser, demo=demo_of("subagent")))
