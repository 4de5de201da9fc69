"""Evals: count the passes before you believe that a change helped."""

import json

from agent import Json
from lessons._demos import heading, say
from lessons.evals import run_case, table
from lessons.scripted import ScriptedModel, call

NOTICE = """
The new prompt fixes the question that it was written for. Try only that one, and you would keep
it. The other cases show what it broke.

A case checks the calls as well as the answer. In the first table the model's number is right, and
the case fails all the same: with no call, that was a lucky guess.

A real model varies, so one pass proves little. In tau-bench's published runs (2024; MIT license),
GPT-4o had four tries at each of 50 airline tasks. 36 of them passed at least once, and only 10
passed every time. So count with --repeat.
"""

_CASES: list[Json] = [
    {"question": "What is 19 * 23?", "calls": ["calculate"], "answer": "437"},
    {"question": "What time is it in Tokyo?", "calls": ["get_current_time"]},
    {"question": "What is the capital of France?", "answer": "Paris"},
]

# What the model does under each prompt, case after case.
_OLD = ScriptedModel(
    "It is 437.",
    call("get_current_time", timezone="Asia/Tokyo"),
    "It is the time that the clock gave.",
    "It is Paris.",
)
_NEW = ScriptedModel(
    call("calculate", expression="19 * 23"),
    "It is 437.",
    call("calculate", expression="12 + 9"),
    "It is 21:00.",
    "I cannot calculate that.",
)


def play() -> None:
    heading("A case is a question, and what a good run must do")
    for number, case in enumerate(_CASES, 1):
        say(f"case {number}", json.dumps(case))

    _evaluate("With the system prompt", "Use the tools when they help.", _OLD)
    _evaluate("To fix case 1, we change it to", "Never answer without the calculator.", _NEW)


def _evaluate(title: str, prompt: str, model: ScriptedModel) -> None:
    heading(f'{title} "{prompt}"')
    results = {number: [run_case(case, model, prompt)] for number, case in enumerate(_CASES, 1)}
    table.show(_CASES, results)
