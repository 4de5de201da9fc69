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
            elif not _OPEN.startswith(start):  # if it does, it is too early to tell
                self._place = "answer"

        if self._place == "inside":
            if _CLOSE in self._held:
                self._pass_on("reasoning", self._held.index(_CLOSE))
                self._held = self._held.removeprefix(_CLOSE)
                self._place = "after"
            else:
                self._pass_on("reasoning", -len(_CLOSE))

        if self._place == "after":
            self._held = self._held.lstrip()
            if self._held:
                self._place = "answer"

        if self._place == "answer":
            self._pass_on("text")

    def finish(self) -> None:
        self._pass_on("reasoning" if self._place == "inside" else "text")

    def _pass_on(self, kind: str, end: int | None = None) -> None:
        text = self._held[:end]
        self._held = self._held.removeprefix(text)
        if text:
            self._observe(kind, text)
