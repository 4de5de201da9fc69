"""Replay: save a model's responses once, and they can take its place."""

import json
from pathlib import Path

import agent
from lessons._demos import heading, narrated, say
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
_PATH = Path("run.json")


def play() -> None:
    heading(f'1. Record: ask the model "{_QUESTION}", show its answer, and keep each response')
    model = ScriptedModel(call("calculate", expression="6 * 7"), "It is 42.")
    record(_PATH, _QUESTION, model, "scripted", list(agent.TOOL_FUNCTIONS), 8, agent.SYSTEM_PROMPT)
    for response in json.loads(_PATH.read_bytes())["responses"]:
        say(_PATH.name, json.dumps(response["choices"][0]["message"]))

    heading(f'2. Replay: the same loop and no model, with ask=Replay("{_PATH}")')
    _replay()

    heading("3. Someone breaks the calculator, so that it always says 13. Replay again")
    agent.TOOL_FUNCTIONS["calculate"] = lambda expression: "13"  # until this demo ends
    _replay()


def _replay() -> None:
    try:
        say("answer", agent.run_agent(_QUESTION, ask=Replay(_PATH), run_calls=narrated))
    except AssertionError as difference:
        say("stopped", str(difference))
