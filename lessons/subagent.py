"""Hand a piece of the work to a helper, and keep only its answer.

Problem: whatever a tool returns stays in the messages. To find one line, the model may read ten
         files, and then every later request pays for all ten.
Idea:    a helper, or subagent, is `run_agent` inside a tool, with a `messages` list of its own.
         It does the reading. Its answer becomes the tool's result, and its list is thrown away.
Try:     python -m lessons.subagent --demo        (no key)
         python -m lessons.subagent "Have a helper find out where this project reads its settings"
Watch:   the two lists. The helper's never holds the question, nor the parent's the files.

    the parent's messages                     the helper's messages
    user       the question
    assistant  delegate("Find ...")    --->   user       "Find ..."
                                              assistant  read, read, read
                                              tool       three whole files
    tool       "It is in db.py"        <---   assistant  "It is in db.py"

The helper's requests are billed like any others. What you save is room in the parent's context
(the most that a model can read at once), and the cost of sending those files at each later step.

Left out: helpers that run at the same time, a cheaper model for them, and a second question to
the same helper. The parent cannot see the helper's work, so it has to take its answer on trust.
"""

import argparse
import sys
from collections.abc import Callable, Iterable
from typing import Any

import agent
from agent import AgentError, Json
from lessons import scene
from lessons.decorator import remove_tool, tool

_PARENT_PROMPT = (
    "If a part of the work means reading a lot to learn a little, hand it to a helper with "
    "delegate. Never invent a result. Answer in the user's language."
)
_HELPER_PROMPT = (
    "You are a helper. Do the task with your tools, and never invent their results. "
    "Only your last reply is passed on, so make it short and complete."
)
_MOST_HELPERS = 5  # in one run: each of them can spend as much as its parent
_LONGEST_REPORT = 4000


def run_with_helpers(question: str, *, tools: Iterable[str], **options: Any) -> str:
    """Run the parent with these tools and `delegate`. Options: ask, run_calls and max_steps."""
    # A helper gets its parent's tools, step cap and `run_calls`, so it can do nothing that the
    # parent could not. (`run_calls` runs the tools, and is where an approval would be asked.)
    # It does not get `delegate`, or helpers could start helpers for ever.
    helper_tools = [name for name in tools if name != "delegate"]
    tasks: list[str] = []

    def delegate(task: str) -> str:
        """Give a task to a helper, and get its report. It sees only the task, so say it all."""
        if len(tasks) >= _MOST_HELPERS:
            raise RuntimeError(f"you have used all {_MOST_HELPERS} helpers; do the rest yourself")
        tasks.append(task)
        return _run_helper(task, tools=helper_tools, **options)

    tool(delegate)  # registers it, as @tool would
    parent_tools = [*helper_tools, "delegate"]
    messages = [{"role": "system", "content": _PARENT_PROMPT}]
    try:
        return agent.run_agent(question, messages=messages, tools=parent_tools, **options)
    finally:
        remove_tool("delegate")  # it holds this run's powers, which a later run must not get


def _run_helper(task: str, **options: Any) -> str:
    """The same loop as the parent's, on a new list. The parent waits, as for any tool."""
    messages = [{"role": "system", "content": _HELPER_PROMPT}]
    try:
        answer = agent.run_agent(task, messages=messages, **options)
    except AgentError as error:
        # It reached its step cap, or a request failed. Half the work must not pass for the whole.
        raise RuntimeError(f"UNFINISHED. {error}\n{_progress(messages)}") from None

    report = agent.cut(answer, _LONGEST_REPORT)
    read = sum(len(message["content"]) for message in messages if message["role"] == "tool")
    print(f"The helper read {read} characters, and passes on {len(report)}.", file=sys.stderr)
    return report


def _progress(messages: list[Json]) -> str:
    """Say what the helper had done, since that may have changed something."""
    calls = []
    for message in messages:
        for call in message.get("tool_calls", []):
            calls.append(agent.cut(f"{call['function']['name']} {call['function']['arguments']}"))
    return f"The helper had made these calls: {'; '.join(calls) or 'none'}"


def _run(question: str, ask: Callable[..., Any], args: argparse.Namespace) -> None:
    import lessons.coder  # noqa: F401 (importing it registers its tools)

    # Of the coder's four tools, offer the two that only look.
    answer = run_with_helpers(question, tools=["search", "read"], ask=ask, max_steps=args.max_steps)
    agent.show_answer(answer)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Answer from this folder's files, with helpers.")
    sys.exit(agent.main(run=_run, parser=parser, demo=scene("subagent")))
