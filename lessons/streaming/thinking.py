"""Tell the <think>…</think> that some models start with from the answer that follows it.

A tag may be split over several pieces, so text that could be part of one waits for the next piece.
"""

from collections.abc import Callable
from typing import Any

_OPEN = "<think>"
_CLOSE = "</think>"


class Thinking:
    """Passes each piece on to `observe`, as "reasoning" or as "text"."""

    def __init__(self, observe: Callable[[str, Any], None]) -> None:
        self._observe = observe
        self._place = "before"  # then perhaps "inside" and "after" the tags, and then "answer"
        self._held = ""

    def report(self, piece: str) -> None:
        self._held += piece
        if self._place == "before":
            start = self._held.lstrip()
            if start.startswith(_OPEN):
                self._held = start.removeprefix(_OPEN)
                self._place = "inside"
            elif not _OPEN.startswith(start):
                self._place = "answer"

        if self._place == "inside":
            thought, closed, rest = self._held.partition(_CLOSE)
            if closed:
                self._place = "after"
            else:
                rest = thought[-len(_CLOSE) :]
                thought = thought.removesuffix(rest)
            self._held = rest
            self._send("reasoning", thought)

        if self._place == "after":
            self._held = self._held.lstrip()
            if self._held:
                self._place = "answer"

        if self._place == "answer":
            self.finish()

    def finish(self) -> None:
        self._send("reasoning" if self._place == "inside" else "text", self._held)
        self._held = ""

    def _send(self, kind: str, text: str) -> None:
        if text:
            self._observe(kind, text)
