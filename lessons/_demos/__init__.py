"""The scripts and sample files of each lesson's --demo, and the printing that they share.

A demo is a module with a function `play()` and a text `NOTICE`. Its docstring is its title.
A package with no demo here plays its short.py.
"""

import contextlib
import importlib
import io
import json
import os
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from pathlib import Path

import agent
from agent import Ask, Json, RunCalls
from lessons._shared.tables import temporary_tools
from lessons._shared.terminal import paint

_WIDTH = 99
_LABEL = 13  # the columns that a label takes
_COLORS = {"+": "32", "PASSED": "32", "-": "31", "FAILED": "31"}  # green, and red


def perform(name: str) -> None:
    """Play a demo in an empty folder, which is deleted afterward."""
    is_here = Path(__file__).with_name(f"{name}.py").exists()
    script = importlib.import_module(f"{__name__}.{name}" if is_here else f"lessons.{name}.short")
    print(paint(str(script.__doc__).splitlines()[0], "1", sys.stdout))
    print("The model is scripted. Everything else is the lesson's real code.")

    home = os.getcwd()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.chdir(folder)
        try:
            with temporary_tools(), contextlib.redirect_stderr(sys.stdout):  # one stream, in order
                script.play()
        finally:
            os.chdir(home)

    heading("What to notice")
    for paragraph in script.NOTICE.strip().split("\n\n"):
        print(textwrap.fill(paragraph, _WIDTH, initial_indent="- ", subsequent_indent="  "))


def write_files(files: dict[str, str]) -> None:
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, "utf-8", newline="\n")


def heading(text: str) -> None:
    print("\n" + paint(text, "1;36", sys.stdout))


def say(label: str, text: str, style: str = "") -> None:
    """Print a text beside its label. Its own lines are kept, and long ones are wrapped."""
    for line in agent.printable(text).splitlines():
        for row in textwrap.wrap(line, _WIDTH - _LABEL) or [""]:
            margin = paint(f"  {label}".ljust(_LABEL), "2", sys.stdout)
            print(margin + paint(row, style, sys.stdout), flush=True)
            label = ""


def bars(sizes: dict[str, int]) -> None:
    for label, size in sizes.items():
        bar = "#" * max(1, round(50 * size / max(sizes.values())))
        print(f"  {label:35}{size:7,}  {bar}")


def narrated(calls: list[Json], run_calls: RunCalls = agent.run_in_turn) -> Iterator[str]:
    """A `run_calls` that prints each call whole, and the start of its result."""
    for call in calls:
        say("call", f"{call['function']['name']} {call['function']['arguments']}")
        [result] = run_calls([call])
        is_ok, value = json.loads(result).values()
        say("result" if is_ok else "error", agent.cut(agent.as_text(value), 300))
        yield result


def narrate_run(prompt: str, question: str, model: Ask, tools: list[str] | None = None) -> None:
    """Run the agent with this system prompt. Print the question, each call, and the answer."""
    messages = [{"role": "system", "content": prompt}]
    say("user", question)
    answer = agent.run_agent(
        question, messages=messages, tools=tools, ask=model, run_calls=narrated
    )
    say("model", answer)


def briefly(calls: list[Json]) -> Iterator[str]:
    """A `run_calls` for a long demo. It prints a call's first argument, and its result or diff."""
    for call in calls:
        name = call["function"]["name"]
        first, *_ = json.loads(call["function"]["arguments"]).values()
        say("call", f"{name}: {first}" if isinstance(first, str) else name, "1")
        with contextlib.redirect_stderr(io.StringIO()) as screen:
            [result] = agent.run_in_turn([call])

        _, text = json.loads(result).values()
        diff = screen.getvalue().partition("@@\n")[2]
        label = "diff" if diff else "result"
        for line in (diff or text).splitlines():
            say(label, line, _COLORS.get(line[:1] if diff else line[:6], ""))
            label = ""
        yield result
