"""With no trace, show each call as its turn comes, and below it how it went.

> run_command {"command": "pytest -q"}
  exit status 1
  | 1 failed, 41 passed in 0.52s
"""

import json
import shutil
import sys
from collections import deque
from typing import Any

import agent
from agent import Json
from lessons._shared.terminal import paint
from lessons.streaming.printer import Printer

_LAST_LINES = 5  # of a command's output
_DIM = "2"
_RED = "31"


class Progress:
    """An observer for `stream_agent`. The model's own text goes to a Printer."""

    def __init__(self) -> None:
        self._printer = Printer()
        self._waiting: deque[Json] = deque()  # the calls with no result yet

    def __call__(self, kind: str, data: Any) -> None:
        self._printer(kind, data)
        if kind == "reply":
            self._waiting.clear()  # Ctrl-C may have left some
        elif kind == "call":
            self._waiting.append(data["function"])
            if len(self._waiting) == 1:
                _show_call(self._waiting[0])
        elif kind == "result":
            self._waiting.popleft()
            _show_result(json.loads(data["content"]))
            if self._waiting:  # only now, so that its diff or its question comes right below it
                _show_call(self._waiting[0])


def _show_call(function: Json) -> None:
    arguments = agent.as_text(function.get("arguments") or "")
    _show(" ".join(f"> {function['name']} {arguments}".split()), _DIM)


def _show_result(outcome: Json) -> None:
    match outcome:
        case {"ok": False, "error": str(error)}:
            _show("  failed: " + " ".join(error.split()), _RED)
        case {"result": {"exit_status": status, "output": str(output)} as command}:
            _show_command(status, output, command.get("note"))
        case _:
            _show(f"  ok: {_summary(outcome.get('result'))}", _DIM)


def _show_command(status: object, output: str, note: object) -> None:
    facts = [] if status is None else [f"exit status {status}"]
    if note:
        facts.append(str(note))
    _show("  " + "; ".join(facts), _DIM if status == 0 else _RED)

    lines = [line for line in output.splitlines() if line.strip()]
    for line in lines[-_LAST_LINES:]:
        _show(f"  | {line}", _DIM)


def _summary(result: object) -> str:
    if isinstance(result, list) and len(result) > 1:
        return f"{len(result)} items"
    lines = agent.as_text(result).strip().splitlines()
    if len(lines) > 1:
        return f"{len(lines)} lines"
    return lines[0] if lines else "(empty)"


def _show(line: str, style: str) -> None:
    width = max(shutil.get_terminal_size().columns - 1, 40)
    line = agent.printable(line).expandtabs().replace("\n", " ")  # before any cut
    if len(line) > width:
        line = line[: width - 3] + "..."
    print(paint(line, style, sys.stderr), file=sys.stderr, flush=True)
