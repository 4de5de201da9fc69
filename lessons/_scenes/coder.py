"""A coding agent fixes a failing test."""

import contextlib
import io
import json
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import agent
from agent import Json
from lessons import coder
from lessons._scenes import write_files
from lessons.scripted import ScriptedModel, call

FILES = {
    "stats.py": """\
def median(numbers):
    middle = len(numbers) // 2
    return numbers[middle]
""",
    "test_stats.py": """\
import sys

import stats

for numbers, expected in [([3, 1, 2], 2), ([4, 1, 3, 2], 2.5)]:
    result = stats.median(numbers)
    if result != expected:
        sys.exit(f"FAILED: median({numbers}) is {result}, and should be {expected}")
print("PASSED")
""",
}
TASK = "test_stats.py fails. Fix the bug."

MIDDLE = "    middle = len(numbers) // 2\n"
SORT = "    numbers = sorted(numbers)\n"
EVEN = """\
    if len(numbers) % 2 == 0:
        return (numbers[middle - 1] + numbers[middle]) / 2
"""

NOTICE = """
The first edit was not enough, and the test said so. That is how an agent checks its work.

The model only wrote calls. The loop of agent.py ran them, with four new tools.
"""


def play() -> None:
    write_files(FILES)
    # The test runs on this very Python. With no .pyc file, it cannot miss an edit made at once.
    folder = os.path.dirname(sys.executable)
    python = "python" if shutil.which("python", path=folder) else Path(sys.executable).stem
    path = os.pathsep.join([folder, *os.get_exec_path()])
    test = f"{python} test_stats.py"

    model = ScriptedModel(
        call("run", command=test),
        call("search", text="def median"),
        call("read", path="stats.py"),
        call("edit", path="stats.py", old=MIDDLE, new=SORT + MIDDLE),
        call("run", command=test),
        call("edit", path="stats.py", old=MIDDLE, new=MIDDLE + EVEN),
        call("run", command=test),
        _answer,
    )
    print()
    _show("user", TASK)
    with mock.patch.dict(os.environ, PATH=path, PYTHONDONTWRITEBYTECODE="1"):
        answer = coder.work(TASK, model, run_calls=_run_and_show)
    _show("model", answer)


def _answer(messages: list[Json]) -> str:
    if "PASSED" in messages[-1]["content"]:
        return "The test passes. median now sorts, and averages the middle two of an even count."
    return "The test does not pass, and the script ends here."


def _run_and_show(calls: list[Json]) -> Iterator[str]:
    """Run each call with "y" as the keyboard, and show what the user and the model get to see."""
    for each in calls:
        name = each["function"]["name"]
        first_argument, *_ = json.loads(each["function"]["arguments"]).values()
        _show("model", f"{name}: {first_argument}")

        screen = io.StringIO()
        with mock.patch("sys.stdin", io.StringIO("y\n")), contextlib.redirect_stderr(screen):
            [result] = agent.run_in_turn([each])
        if name == "run":
            _show("  user", screen.getvalue().splitlines()[-1] + "y (scripted too)")

        outcome = json.loads(result)
        if name == "edit" and outcome["ok"]:
            _, _, changes = screen.getvalue().partition("@@\n")
            _show("  diff", changes)
        else:
            _show("  result", outcome.get("result") or outcome["error"])
        yield result


def _show(label: str, text: str) -> None:
    for line in filter(None, agent.printable_answer(text).splitlines()):
        style = "1" if label in ("user", "model") else ""
        if line.startswith(("+", "PASSED")):
            style = "32"  # green
        elif line.startswith(("-", "FAILED")):
            style = "31"  # red
        print(agent.paint(label.ljust(10), "2", sys.stdout) + agent.paint(line, style, sys.stdout))
        label = ""
