"""A coding agent fixes a failing test."""

import os
import shutil
import sys
from pathlib import Path
from unittest import mock

from agent import Json
from lessons import coder
from lessons._demos import briefly, say, write_files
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
EVEN = """\
    if len(numbers) % 2 == 0:
        return (numbers[middle - 1] + numbers[middle]) / 2
"""

NOTICE = """
The first edit was not enough, and the test said so. That is how an agent checks its work.

The model only wrote calls. The loop of agent.py ran them, with four new tools.
"""


def _answer(messages: list[Json]) -> str:
    if "PASSED" in messages[-1]["content"]:
        return "The test passes. median now sorts, and averages the middle two of an even count."
    return "The test does not pass, and the script ends here."


def _say_yes(command: str) -> None:
    say("user", "Run it? [y/N] y (scripted too)")


def play() -> Json:
    """Return the run's messages and tools, which the viewer's demo shows."""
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
        call("edit", path="stats.py", old=MIDDLE, new="    numbers = sorted(numbers)\n" + MIDDLE),
        call("run", command=test),
        call("edit", path="stats.py", old=MIDDLE, new=MIDDLE + EVEN),
        call("run", command=test),
        _answer,
    )
    messages: list[Json] = []
    print()
    say("user", TASK, "1")
    variables = mock.patch.dict(os.environ, PATH=path, PYTHONDONTWRITEBYTECODE="1")
    with variables, mock.patch.object(coder, "approve", _say_yes):
        say("model", coder.work(TASK, model, messages=messages, run_calls=briefly))
    return {"messages": messages, "tools": model.requests[0]["tools"]}
