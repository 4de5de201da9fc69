"""Print streamed text safely.

An API key can only be hidden when it is seen whole, and a stream may split one anywhere.
So text that could be the start of a key waits here until the next piece settles it.
"""

import shutil
import sys
from typing import Any

import agent
from agent import hide_keys
from lessons._shared.safety.keys import key_at_end
from lessons._shared.terminal import paint, tell

DIM = "2"


class Printer:
    """An observer for `stream_agent`: text to standard output, the rest to standard error."""

    def __init__(self, *, show_calls: bool = False) -> None:
        self._show_calls = show_calls
        self._kind = ""  # "text" or "reasoning" while a line of it is open
        self._held = ""

    def __call__(self, kind: str, data: Any) -> None:
        if kind == "fragment":
            return
        if self._kind and kind != self._kind:
            self._write(self._held + "\n")
            self._kind = ""
            self._held = ""

        if kind in ("text", "reasoning"):
            self._kind = kind
            text = hide_keys(self._held + data)
            waiting = 1 if text.endswith("\r") else key_at_end(text)  # "\n" may follow "\r"
            self._held = text[len(text) - waiting :]
            self._write(text.removesuffix(self._held))
        if kind == "call" and self._show_calls:
            show_call(data["function"])

    def _write(self, text: str) -> None:
        text = agent.printable(text)
        if self._kind == "text":
            print(text, end="", flush=True)
        else:
            print(paint(text, DIM, sys.stderr), end="", file=sys.stderr, flush=True)


def show_call(function: agent.Json) -> None:
    arguments = agent.as_text(function["arguments"])
    show_row(" ".join(f"> {function['name']} {arguments}".split()))


def show_row(line: str, style: str = DIM) -> None:
    """Show as much of the line as fits in one row of the terminal."""
    width = max(shutil.get_terminal_size().columns - 1, 40)
    line = agent.printable(line).expandtabs().replace("\n", " ")  # before any cut
    if len(line) > width:
        line = line[: width - 3] + "..."
    tell(line, style)
