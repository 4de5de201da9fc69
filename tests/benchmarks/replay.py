"""Check that a replay grows in line with its length: python tests/benchmarks/replay.py

Prints medians for 100 steps and for ten times that, with no trace, and exits 1 if the longer
takes over twenty times as long. Then it prints the time of a live run that is recorded, and of
one behind a Meter. Those grow with the square of the steps, and have no target.
"""

import contextlib
import io
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from growth import seconds  # noqa: E402

import agent  # noqa: E402
from lessons.cache import Meter  # noqa: E402
from lessons.decorator import tool  # noqa: E402
from lessons.replay import Replay, file  # noqa: E402
from lessons.replay.play import play  # noqa: E402
from lessons.replay.record import record  # noqa: E402
from lessons.scripted import ScriptedModel, call  # noqa: E402

STEPS = 100


def recorded(steps, folder):
    calls = [call("calculate", expression=f"{n} * 7") for n in range(steps - 1)]
    model = ScriptedModel(*calls, "Done.")
    responses = []
    messages = []

    def ask(messages):
        responses.append(model(messages))
        return responses[-1]

    agent.run_agent("Go.", ask=ask, messages=messages, max_steps=steps)
    recording = {"version": 1, "model": "scripted", "max_steps": steps}
    recording["ending"] = {"status": 0, "text": "Done."}
    recording |= {"messages": messages, "tools": agent.TOOL_SCHEMAS, "responses": responses}
    file.save(folder / "run.json", recording)
    return folder / "run.json"


def testing(steps, folder):
    path = recorded(steps, folder)
    return lambda: agent.run_agent("Go.", ask=Replay(path), max_steps=steps)


def playing(steps, folder):
    path = recorded(steps, folder)

    def run():
        with contextlib.redirect_stdout(io.StringIO()):
            play(path, pause=False)

    return run


def long_results(steps):
    """Each result has about 2,700 characters."""

    @tool
    def read_page(number: int) -> str:
        return f"Page {number}." + " It goes on." * 224

    calls = [call("read_page", number=n) for n in range(steps - 1)]
    return ScriptedModel(*calls, "Done.")


def recording(steps, folder):
    model = long_results(steps)

    def run():
        with contextlib.redirect_stdout(io.StringIO()):
            record(folder / "run.json", "Go.", model, "scripted", ["read_page"], steps, "")

    return run


def metering(steps, folder):
    meter = Meter(long_results(steps), lambda line: None)
    return lambda: agent.run_agent("Go.", ask=meter, max_steps=steps)


if __name__ == "__main__":
    met = True
    for prepare in (testing, playing):
        usual, long = seconds(prepare, STEPS), seconds(prepare, STEPS * 10)
        print(f"{prepare.__name__} {STEPS} steps: {usual:.3f} s; ten times that: {long:.3f} s")
        met &= long <= 20 * usual
    for prepare, steps in [(recording, 40), (metering, 100)]:
        usual, long = seconds(prepare, steps), seconds(prepare, steps * 10)
        print(f"{prepare.__name__} {steps} steps: {usual:.3f} s; ten times that: {long:.3f} s")
    sys.exit(0 if met else 1)
