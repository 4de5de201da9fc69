"""Print streamed text safely. A helper of the streaming lesson.

`agent.printable` can only hide an API key that it sees whole, and a stream may split one anywhere.
So text that could be the start of a key waits here until the next piece settles it.
"""

import os
import sys
from typing import Any

import agent


class Printer:
    """An observer for `stream_agent`: text to standard output, reasoning to standard error."""

    def __init__(self) -> None:
        self._kind = ""  # "text" or "reasoning" while a line of it is open
        self._held = ""

    def __call__(self, kind: str, data: Any) -> None:
        if kind == "fragment":
            return
        if self._kind and kind != self._kind:
            self._write(self._held + "\n")
            self._kind = self._held = ""
        if kind in ("text", "reasoning"):
            self._kind = kind
            ready, self._held = _split(self._held + data)
            self._write(ready)

    def _write(self, text: str) -> None:
        file = sys.stdout if self._kind == "text" else sys.stderr
        print(agent.printable(text), end="", file=file, flush=True)


def _split(text: str) -> tuple[str, str]:
    """Return the part that can be shown now, and the tail that has to wait."""
    keys = [os.environ.get(name, "").strip() for name in ("OPENAI_API_KEY", "DEEPSEEK_API_KEY")]
    for key in keys:
        text = text.replace(key, agent.printable(key))
    starts = [whole[:n] for whole in [*keys, "\r\n"] for n in range(len(whole))]
    tail = max(filter(text.endswith, starts), key=len)
    return text.removesuffix(tail), tail
