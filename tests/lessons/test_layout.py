"""Every entry in lessons/ is a lesson, and every path that was ever released still works."""

import importlib

import pytest
from conftest import PROJECT

MOVED = {
    "atomic": "write_atomically",
    "fence": "Fence",
    "files": "Files",
    "fragments": "Reply",
    "history": "repair",
    "printer": "Printer",
    "shell": "Shell",
    "web": "Web",
}
LESSONS = sorted({path.stem for path in PROJECT.glob("lessons/[!_]*")} - {"first", "README"})


@pytest.mark.parametrize("name", MOVED)
def test_a_short_path_still_imports_and_runs(name, run):
    assert callable(getattr(importlib.import_module(f"lessons.{name}"), MOVED[name]))
    result = run(lesson=name)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("name", LESSONS)
def test_every_entry_is_a_lesson(name, run):
    opening = importlib.import_module(f"lessons.{name}").__doc__
    assert all(f"\n{word}:" in opening for word in ["Problem", "Idea", "Try", "Watch"])
    assert run("--help", lesson=name).stdout.startswith("usage:")
