"""A coding agent: the same loop, with four tools.

Problem: Claude Code and Codex seem to be another kind of program. How do they fix a bug?
Idea:    let the model search, read, edit and run. What a test prints tells it if its edit worked.
Try:     python -m lessons.coder --demo        (no key)
         python -m lessons.coder "Make the tests pass"        (edits this folder)
Watch:   the second edit. The model learns that it is needed only by running the test.

In short, with no guards. `tool` offers a function to the model, by adding it to agent.py's
TOOL_SCHEMAS and TOOL_FUNCTIONS (its two tables). run_agent is the loop that you saw in first.py.

    import subprocess
    from pathlib import Path

    import agent
    from lessons.decorator import tool

    @tool
    def edit(path: str, old: str, new: str) -> str:
        "Replace old with new."
        Path(path).write_text(Path(path).read_text().replace(old, new))
        return "Edited."

    @tool
    def run(command: str) -> str:
        "Run a shell command."
        return subprocess.getoutput(command) if input(f"{command}? ") == "y" else "Declined."

    print(agent.run_agent("Make the tests pass", tools=["edit", "run"]))

The real tools below add the guards that they import from _shared/safety. `ask` is the function
that sends the messages to a model, as in: work("Make the tests pass", agent.connect())

A tool that raises does not end the run: the loop sends the error to the model, as a result. So
each error below is a prompt too, and says what to do next.

Left out: undo, though you see each diff. A COMMAND THAT YOU APPROVE IS NOT CONFINED: for that,
see sandbox.py.
"""

import argparse
import difflib
import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import agent
from agent import Ask, Json, hide_keys
from lessons import demo_of
from lessons._shared.prompt import add_to_prompt
from lessons._shared.safety.commands import approve, run_command
from lessons._shared.safety.consent import ask_before_searches, failing_if_unanswered, require
from lessons._shared.safety.editing import replace_once
from lessons._shared.safety.ignored import ignoring
from lessons._shared.safety.project import (
    inside,
    read_exactly,
    read_text,
    refuse_the_home_folder,
    save,
    walk,
)
from lessons._shared.safety.steering import steers_the_agent
from lessons._shared.tables import temporary_tools
from lessons._shared.terminal import show_answer
from lessons.decorator import tool

SYSTEM_PROMPT = f"""You are a coding agent on {sys.platform}. Reply with one tool call at a time.
Code in a reply changes nothing. To change a file, first call read, and then call edit.
After an edit, call run to test it. Do not stop or explain until the test passes."""

# Every result has a limit, since each later step sends it again.
MAX_TEXT = 10_000  # characters from a search or a command
_PART = 40_000  # characters from a file
MAX_SECONDS = 60  # for a command


def register() -> str:
    """Register the four tools, and return their paragraph of the system prompt."""
    refuse_the_home_folder(Path.cwd())
    for function in (search, read, edit):
        tool(function)  # puts it into agent.py's tables. The model reads its docstring.
    if "run" not in agent.TOOL_FUNCTIONS:  # if it is, sandbox.py has put a confined one there
        tool(run)
    ask_before_searches()  # a query of web_search could carry your code to a stranger
    return SYSTEM_PROMPT


def work(task: str, ask: Ask, *, messages: list[Json] | None = None, **options: Any) -> str:
    """The whole agent: a prompt, four tools, and the loop that you know."""
    with temporary_tools(register) as prompt:  # no later run inherits them
        messages = add_to_prompt(messages, prompt, opening="")  # in place of agent.py's prompt
        tools = ["search", "read", "edit", "run"]
        return agent.run_agent(task, ask=ask, messages=messages, tools=tools, **options)


# ---- The four tools ----


def search(text: str) -> str:
    """Find the lines that hold this exact text, in the project's UTF-8 files."""
    found = []
    skipped: list[str] = []  # _texts notes here what it passes over, such as node_modules
    for path, content in _texts(skipped):
        for number, line in enumerate(content.split("\n"), 1):
            if text in line:
                found.append(agent.cut(f"{path}:{number}: {line}"))

    result = agent.cut("\n".join(found), MAX_TEXT) or "No line has that. Try one short word."
    if skipped:  # or the model would take "not found" to mean "not there"
        result += f"\nNot searched: {agent.cut(', '.join(skipped))}"
    return result


def read(path: str, part: int = 1) -> str:
    """Return a file's text."""
    text = hide_keys(read_text(_file(path)))  # in place of an API key, the model gets "[API key]"
    parts = math.ceil(len(text) / _PART)
    if parts <= 1:
        return text
    if not 1 <= part <= parts:
        raise ValueError(f"part must be from 1 to {parts}")

    start = (part - 1) * _PART
    piece = text[start : start + _PART]
    if part < parts:
        piece += (
            f"\n[cut: this is part {part} of {parts}. To go on, call read with part={part + 1}]"
        )
    return piece


def edit(path: str, old: str, new: str) -> str:
    """Replace old, which must be in the file exactly once, with new. An empty old makes a file."""
    file = inside(path)  # raises if the path leads out of this folder, or to a key or .git
    if not old and file.is_file() and file.stat().st_size:
        raise ValueError(f"{path} exists already. Read it, and quote the text to replace as old.")
    before = read_exactly(_file(path)) if old or file.exists() else b""

    # The model cannot point at a place, so it quotes it. replace_once is before.replace(old, new),
    # but raises unless the quote fits exactly one place, and keeps the file's line endings.
    after = replace_once(before, old, new)[0] if old else new.encode()

    diff = _diff(path, before.decode(), after.decode())
    if steers_the_agent(file):  # such as AGENTS.md, which a later run takes for your own words
        require(diff, "That file steers the agent. Write it?")
    else:
        print(agent.printable(diff), file=sys.stderr)
    save(file, after)  # all of it or none: a full disk cannot leave half a file
    return "Edited. Now run the tests."


def run(command: str) -> str:
    """Run a shell command, if the user agrees. Return its output and its status."""
    approve(command)  # shows it and asks. A no raises an error, and the model reads that.
    outcome = run_command(command, Path.cwd(), MAX_SECONDS, MAX_TEXT)  # without your API keys
    return report(outcome)


def report(outcome: Json) -> str:
    """Say how a command went. A status of 0 means that it succeeded."""
    lines = outcome["output"].rstrip().splitlines()
    if "note" in outcome:  # such as "timed out after 60 seconds"
        lines.append(f"[{outcome['note']}]")
    if outcome["exit_status"] is not None:
        lines.append(f"Exit status {outcome['exit_status']}")
    return "\n".join(lines)


# ---- Finding files, and showing a diff ----


def _file(path: str) -> Path:
    file = inside(path)
    if file.is_file():
        return file
    try:
        names = [_short(each) for each in _files(skipped=[])]
    except ImportError as error:  # it says which library to install
        raise FileNotFoundError(f"{path} is not a file. {error}") from None
    raise FileNotFoundError(f"{path} is not a file. The files are: {', '.join(names)}")


def _texts(skipped: list[str]) -> Iterator[tuple[str, str]]:
    """Yield the name and text of each of the user's own files. Note the others in `skipped`."""
    for path in _files(skipped):
        try:
            yield _short(path), hide_keys(read_text(path))
        except (OSError, ValueError):
            skipped.append(f"{_short(path)} (unreadable, huge or not UTF-8)")


def _files(skipped: list[str]) -> Iterator[str]:
    here = inside(".")
    return walk(here, skipped, is_ignored=ignoring(here))  # such as build/, or local secrets


def _short(path: str) -> str:
    return Path(path).relative_to(os.path.realpath(".")).as_posix()


def _diff(path: str, before: str, after: str) -> str:
    diff = difflib.unified_diff(before.splitlines(), after.splitlines(), path, path, lineterm="")
    return "\n".join(diff)


@failing_if_unanswered()  # the exit status is 1 if a question found nobody there
def _run(task: str, ask: Ask, args: argparse.Namespace) -> None:
    show_answer(work(task, ask, max_steps=args.max_steps))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Work on the code in this folder.")
    parser.set_defaults(max_steps=20)
    sys.exit(agent.main(run=_run, parser=parser, demo=demo_of("coder")))
