"""Show things to the user. The text may hold a model's or a stranger's words."""

import logging
import sys
from collections.abc import Callable
from typing import TextIO

import agent


def tell(text: str, style: str = "") -> None:
    """Say it on standard error, even with --quiet."""
    print(paint(agent.printable(text), style, sys.stderr), file=sys.stderr, flush=True)


def warn(text: str) -> None:
    tell(f"Warning: {text}")


def paint(text: str, style: str, stream: TextIO) -> str:
    wanted = style and stream.isatty() and not agent.setting("NO_COLOR")
    return f"\x1b[{style}m{text}\x1b[0m" if wanted else text


def show_answer(answer: str) -> None:
    bold = "1" if agent.log.isEnabledFor(logging.INFO) else ""  # to set it off from the trace
    print(paint(agent.printable(answer), bold, sys.stdout))


def run_program(start: Callable[[], int | None], *, quiet: bool = True) -> int:
    """Give a command with flags of its own the trace, the errors and the statuses of agent.py."""
    flags = ["--demo", "--quiet"] if quiet else ["--demo"]  # with --demo, main connects to nothing
    return agent.main(flags, run=lambda *_: start())
