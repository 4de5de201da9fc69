"""Replay: save a model's responses once, and they can take its place."""

import contextlib
import io
import json
from pathlib import Path
from unittest import mock

import agent
from lessons._scenes import heading, narrated, say
from lessons.replay import Replay
from lessons.replay.record import record
from lessons.scripted import ScriptedModel, call

NOTICE = """
The loop knows the model only by its responses, so it cannot tell a file of them from the model.
A replay needs no key, costs nothing, and goes the same way every time.

That makes it a test of your own code. The tools run for real, and the replay stops as soon as the
model would have been sent something else. `python -m lessons.replay` lists runs of real models.
"""

_QUESTION = "What is 6 * 7?"
_TOOLS = ["calculate"]
_PATH = Path("run.json")


def _replay() -> None:
    say("user", _QUESTION)
    try:
        answer = agent.run_agent(_QUESTION, ask=Replay(_PATH), tools=_TOOLS, run_calls=narrated())
        say("answer", answer)
    except AssertionError as difference:
        say("stopped", str(difference))


def play() -> None:
    model = ScriptedModel(call("calculate", expression="6 * 7"), "It is 42.")

    heading("1. Record: ask the model, and keep each response")
    say("user", _QUESTION)
    with contextlib.redirect_stdout(io.StringIO()) as answer:
        record(_PATH, _QUESTION, model, "scripted", _TOOLS, 8, agent.SYSTEM_PROMPT)
    say("answer", answer.getvalue())
    for response in json.loads(_PATH.read_bytes())["responses"]:
        say(_PATH.name, json.dumps(response["choices"][0]["message"]))
    asked = len(model.requests)
    say("requests", f"{asked} went to the model")

    heading(f'2. Replay: the same loop, with ask=Replay("{_PATH}")')
    _replay()
    say("requests", f"{len(model.requests) - asked} went to the model")

    heading("3. Someone breaks the calculator, so that it adds. Replay again")

    def adding(expression: str) -> str:
        return agent.calculate(expression.replace("*", "+"))

    with mock.patch.dict(agent.TOOL_FUNCTIONS, calculate=adding):
        _replay()
