"""Tell the <think>…</think> that some models start with from the answer that follows it.

A tag may be split over several pieces, so text that could be part of one waits for the next piece.

Some templates write <think> into the prompt, and the reply has only the closing tag. By the time
that comes, the thoughts have been passed on as text. But we know better at that model's next reply.
"""

import re
from collections.abc import Callable
from typing import Any

_OPEN = "<think>"
_CLOSE = re.compile("</think>")
_LONE_CLOSE = re.compile(r"</think>\r?\n")
_TAIL = len("</think>\r")

_start_inside: set[str] = set()  # the models that have sent a lone closing tag


class Thinking:
    """Passes each piece on to `observe`, as "reasoning" or as "text"."""

    def __init__(self, observe: Callable[[str, Any], None]) -> None:
        self._observe = observe
        self._place = "before"  # then perhaps "inside" and "after" the tags, and then "answer"
        self._close = _CLOSE
        self._model = ""
        self._pieces: list[str] = []
        self._held = ""

    def report(self, piece: str, model: str = "") -> None:
        self._model = model
        self._pieces.append(piece)
        self._held += piece
        if self._place == "before":
            self._look_at_the_start()

        if self._place == "inside":
            closed = self._close.search(self._held)
            if closed:
                self._pass_on("reasoning", closed.start())
                self._held = self._held.removeprefix(closed[0])
                self._place = "after"
            else:
                self._pass_on("reasoning", -_TAIL)

        if self._place == "after":
            self._held = self._held.lstrip()
            if self._held:
                self._place = "answer"

        if self._place == "answer":
            self._pass_on("text")

    def finish(self) -> None:
        self._pass_on("reasoning" if self._place == "inside" else "text")

        whole = "".join(self._pieces)
        if self._place == "inside" and self._close is _LONE_CLOSE:  # it was the answer after all
            _start_inside.discard(self._model)
            self._observe("text", whole)
        elif self._model and _has_lone_close(whole):
            _start_inside.add(self._model)

    def _look_at_the_start(self) -> None:
        start = self._held.lstrip()
        if start.startswith(_OPEN):
            self._held = start.removeprefix(_OPEN)
            self._place = "inside"
        elif _OPEN.startswith(start):
            return  # too early to tell
        elif self._model in _start_inside:
            self._close = _LONE_CLOSE
            self._place = "inside"
        else:
            self._place = "answer"

    def _pass_on(self, kind: str, end: int | None = None) -> None:
        text = self._held[:end]
        self._held = self._held.removeprefix(text)
        if text:
            self._observe(kind, text)


def _has_lone_close(text: str) -> bool:
    before, *after = _LONE_CLOSE.split(text, maxsplit=1)
    is_quoted = _OPEN in before or before.count("```") % 2 == 1
    return bool(after) and not is_quoted
