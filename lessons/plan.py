"""Keep a long task on track with a to-do list.

Problem: twenty results into a task, the request is far behind, and the model forgets a part.
Idea:    give it a tool that does nothing but hand its own list back. A model attends most to the
         end of the messages, and each update puts the whole plan there again.
Try:     python -m lessons.plan --demo        (no key)
         python -m lessons.plan "Find the days to New Year, then the hours, then the minutes"
         python -m lessons.puppet --run lessons/plan.py "Plan a trip"        (no key: be its model)
Watch:   update_plan below: it stores nothing, and it runs none of the steps.

The model writes a call like this one, and sends the whole list again whenever anything changes:

    update_plan {"steps": [{"text": "Find today's date", "status": "done"},
                           {"text": "Count the days", "status": "doing"},
                           {"text": "Turn them into hours", "status": "todo"}]}

The result is the same list as text, and you are shown it too:

    [x] Find today's date
    [>] Count the days
    [ ] Turn them into hours

Left out: any check that a step marked as done was really done. The run also does not wait for you
to approve the plan, as the "plan mode" of some coding agents does.
"""

import argparse
import json
import sys
import textwrap
from typing import Any, Literal

from pydantic import BaseModel

import agent
from agent import Ask, Json
from lessons import demo_of
from lessons._shared.prompt import add_to_prompt
from lessons._shared.tables import temporary_tools
from lessons._shared.terminal import show_answer, tell
from lessons._shared.wire.pairing import calls_and_results
from lessons.decorator import tool

# A model seldom picks this tool by itself, since no task needs it. So the prompt has to ask.
PROMPT = (
    "For a task of three or more steps, call update_plan first. Call it again when a step is done, "
    "and when you learn something that changes the plan."
)

_MARKS = {"todo": "[ ]", "doing": "[>]", "done": "[x]"}
_MOST_STEPS = 20
_CLEARED = "The plan is cleared."  # the result of an empty list


# The shape of one step. pydantic describes it to the model, and refuses a call that does not fit.
class _Step(BaseModel):
    text: str
    status: Literal["todo", "doing", "done"]


def update_plan(steps: list[_Step]) -> str:
    """Write down your plan. Send the whole list each time, with each step's status."""
    if len(steps) > _MOST_STEPS:
        raise ValueError(f"a plan has at most {_MOST_STEPS} steps")

    lines = []
    for step in steps:
        text = " ".join(step.text.split())  # one line, so that it cannot pose as another step
        lines.append(f"{_MARKS[step.status]} {agent.cut(text, 200)}")
    plan = "\n".join(lines) or _CLEARED

    print(textwrap.indent(agent.printable(plan), "    "), file=sys.stderr)
    return plan  # this is the whole trick: a result goes at the end of the messages


def register() -> str:
    """Register the tool, and return its paragraph of the system prompt."""
    tool(update_plan)  # puts it into agent.py's tables, as @tool would
    return PROMPT


def run_with_plan(question: str, *, messages: list[Json] | None = None, **options: Any) -> str:
    """The one loop, with one more tool and two more sentences in the prompt."""
    with temporary_tools(register) as paragraph:
        messages = add_to_prompt(messages, paragraph)
        answer = agent.run_agent(question, messages=messages, **options)

    # The loop ends at any reply with no calls. It knows nothing of the plan, so tell the user.
    for line in _last_plan(messages).splitlines():
        if line.startswith((_MARKS["todo"], _MARKS["doing"])):
            tell(f"Not marked as done: {line}")
    return answer


def _last_plan(messages: list[Json]) -> str:
    """The plan is kept nowhere but in the messages, as the newest result of update_plan."""
    plan = ""
    for call, result in calls_and_results(messages):
        if call["function"]["name"] == "update_plan":
            outcome = json.loads(result)  # {"ok": true, "result": ...}, or an error
            if outcome["ok"]:
                plan = outcome["result"]
    return plan


def _run(question: str, ask: Ask, args: argparse.Namespace) -> None:
    show_answer(run_with_plan(question, ask=ask, max_steps=args.max_steps))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Work through a task, with a to-do list.")
    parser.set_defaults(max_steps=20)  # each update of the plan may take a step
    sys.exit(agent.main(run=_run, parser=parser, demo=demo_of("plan")))
