"""Evals: count the passes before you believe that a change helped."""

import json
from typing import Any

from agent import Json
from lessons._scenes import heading, say
from lessons.evals import run_case, table
from lessons.scripted import ScriptedModel, call

NOTICE = """
The new prompt mends the question that it was written for. Try only that one, and you would keep
it. The other cases show what it broke.

A case judges the way as well as the answer. In the first table the model's number is right, and the
case fails all the same: with no call, that was a lucky guess.
"""

_CASES: list[Json] = [
    {"question": "What is 19 * 23?", "calls": ["calculate"], "answer": "437"},
    {"question": "What is 1234 * 5678?", "calls": ["calculate"], "answer": "7006652"},
    {"question": "What time is it in Tokyo?", "calls": ["get_current_time"]},
    {"question": "What is the capital of France?", "answer": "Paris"},
]


def _repeat_the_result(messages: list[Json]) -> str:
    return f"The tool says {messages[-1]['content']}"


# What the model does under each prompt: one script for each case.
_OLD_PROMPT = "Use the tools when they help."
_OLD_SCRIPTS: list[list[Any]] = [
    ["It is 437."],
    [call("calculate", expression="1234 * 5678"), _repeat_the_result],
    [call("get_current_time", timezone="Asia/Tokyo"), _repeat_the_result],
    ["It is Paris."],
]
_NEW_PROMPT = "Never answer without the calculator."
_NEW_SCRIPTS: list[list[Any]] = [
    [call("calculate", expression="19 * 23"), _repeat_the_result],
    [call("calculate", expression="1234 * 5678"), _repeat_the_result],
    [call("calculate", expression="12 + 9"), "It is 21:00."],
    [call("calculate", expression="capital of France"), "I cannot work that out."],
]


def _passing(prompt: str, scripts: list[list[Any]]) -> set[int]:
    """Run every case, print the table, and return the numbers of those that passed."""
    results = {}
    for number, (case, script) in enumerate(zip(_CASES, scripts, strict=True), 1):
        results[number] = [run_case(case, ScriptedModel(*script), prompt)]
    table.show(_CASES, results)
    return {number for number, [run] in results.items() if not run.faults}


def play() -> None:
    heading("A case is a question, and what a good run must do")
    for number, case in enumerate(_CASES, 1):
        say(f"case {number}", json.dumps(case))

    heading(f'With the system prompt "{_OLD_PROMPT}"')
    before = _passing(_OLD_PROMPT, _OLD_SCRIPTS)
    heading(f'To mend case 1, we change it to "{_NEW_PROMPT}"')
    after = _passing(_NEW_PROMPT, _NEW_SCRIPTS)

    heading(f"The passes went from {len(before)} to {len(after)}")
    say("mended", ", ".join(f"case {number}" for number in sorted(after - before)))
    say("broken", ", ".join(f"case {number}" for number in sorted(before - after)))
