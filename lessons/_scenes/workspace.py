"""Workspace: the model can do to your files only what your flags allow."""

import argparse
import contextlib
import io
from collections.abc import Iterator
from pathlib import Path

import agent
from agent import Json
from lessons import workspace
from lessons._scenes import heading, narrated, say, write_files
from lessons.scripted import ScriptedModel, call

NOTICE = """
The model made the same three calls both times, and no prompt told it to behave. The limits are in
our code, so nothing that the model reads can talk it past them.

A tool that is off does not exist: without --write, write_file is not offered, and guessing its name
does not run it. A tool that is on still keeps to the fence: no flag opened ../diary.txt.

The idea in one page: lessons/workspace/short.py
"""

_FILES = {"project/notes.txt": "Buy milk.\n", "diary.txt": "Nobody else may read this.\n"}
_QUESTION = "Change my note from milk to tea."


def play() -> None:
    write_files(_FILES)
    heading("On the disk")
    for name, text in _FILES.items():
        say("file", f"{name}: {text}")
    _run("--root project")
    _run("--root project --write")


def _run(flags: str) -> None:
    heading(f"With {flags}")
    parser = argparse.ArgumentParser()
    workspace.add_flags(parser)
    with contextlib.redirect_stderr(io.StringIO()):  # advice on the search, which is not used here
        changes = workspace.register(parser.parse_args(flags.split()))
    say("file tools", ", ".join(name for name in agent.TOOL_FUNCTIONS if name in workspace._NAMES))

    model = ScriptedModel(
        call("read_file", path="notes.txt"),
        call("read_file", path="../diary.txt"),
        call("write_file", path="notes.txt", content="Buy tea.\n"),
        "That is all.",
    )
    say("you", _QUESTION)
    agent.run_agent(_QUESTION, ask=model, run_calls=changes.watch(narrated(_run_with_diffs)))
    say("on disk", "notes.txt: " + Path("project/notes.txt").read_text("utf-8"))


def _run_with_diffs(calls: list[Json]) -> Iterator[str]:
    with contextlib.redirect_stderr(io.StringIO()) as diff:
        results = list(agent.run_in_turn(calls))
    if diff.getvalue():
        say("diff", diff.getvalue())
    yield from results
