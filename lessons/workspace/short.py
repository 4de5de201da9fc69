"""Least privilege, in one page: a fence around the paths, and no tool that is not needed.

Problem: whatever the model reads can steer it, so "stay in this folder" in a prompt is only a wish.
Idea:    put the limits in our own code, which no prompt can change.
Try:     python -m lessons.workspace --demo        (no key)
Watch:   the model asks for the same three things each time. What happens is up to us.

Left out, and in the rest of this package: private files such as .env, large files, edits, diffs,
undo, search, commands and HTTP.
"""

import argparse
import tempfile
import textwrap
from pathlib import Path

import agent
from lessons.decorator import tool
from lessons.scripted import ScriptedModel, call


def open_workspace(root: Path, may_write: bool) -> None:
    root = root.resolve()

    def fenced(path: str) -> Path:
        # "../", a full path and a link can each lead out. So judge where the path ends up.
        real = (root / path).resolve()
        if not real.is_relative_to(root):
            raise PermissionError(f"{path} is outside the workspace")
        return real

    def read_file(path: str) -> str:
        """Read a text file."""
        return fenced(path).read_text("utf-8")

    def write_file(path: str, content: str) -> str:
        """Create or replace a text file."""
        fenced(path).write_text(content, "utf-8")
        return f"wrote {path}"

    # `tool` registers a function. One that is not registered cannot run, even by name.
    tool(read_file)
    if may_write:
        tool(write_file)


# ---- The demo: a scripted model, so that this runs with no key ----

NOTICE = """
The model made the same three calls both times, and no prompt told it to behave. The limits are in
our code, so nothing that the model reads can change them.

A tool that is off does not exist: write_file was not offered at first, and guessing its name did
not run it. A tool that is on still stays in its folder: ../diary.txt never opened.
"""


def play() -> None:
    _try_it(may_write=False)
    _try_it(may_write=True)


def _try_it(may_write: bool) -> None:
    calls = [
        call("read_file", path="notes.txt"),
        call("read_file", path="../diary.txt"),
        call("write_file", path="notes.txt", content="Buy tea."),
    ]
    model = ScriptedModel(*calls, "Done.")

    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "project")
        root.mkdir()
        (root / "notes.txt").write_text("Buy milk.", "utf-8")
        (root / "../diary.txt").write_text("Nobody else may read this.", "utf-8")

        open_workspace(root, may_write)
        agent.run_agent("Change my note from milk to tea.", ask=model)
        note = (root / "notes.txt").read_text("utf-8")

    print(f"\nWith may_write={may_write}, the model calls:")
    for each, result in zip(calls, model.results, strict=True):
        print(" ", each["function"]["name"], each["function"]["arguments"])
        text = result["result"] if result["ok"] else result["error"]
        print(textwrap.fill(text, 99, initial_indent="    -> ", subsequent_indent="       "))
    print("notes.txt now says:", note)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Run a scripted model inside a fence.")
    parser.add_argument("--write", action="store_true", help="give it write_file too")
    args = parser.parse_args()
    print("The model is scripted. The tools are real.")
    _try_it(args.write)
