"""Know what the model has seen of a file as it is now. A part of the workspace lesson.

Problem: the model works from what it once read. If that was a part of the file, or you have saved
         since, its write erases the rest. If its own edit has moved the lines, its next edit
         destroys the wrong one.
Idea:    keep a fingerprint of each file, and the spans of it that the model has read. Refuse
         whatever reaches beyond those, until the model has read again.
"""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import agent
from lessons.workspace.lines import END, Span

_WHOLE: Span = ((1, 1), END)


def fingerprint_of(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


@dataclass
class _File:
    fingerprint: bytes  # as the tools last saw it
    is_known: bool  # False if it may hold text that the model has not seen
    spans: list[Span]  # what it has read, under numbers that are still good

    def covers(self, span: Span) -> bool:
        reached, goal = span
        for start, stop in sorted(self.spans):
            if start <= reached < stop:
                reached = stop
        return reached >= goal


class Seen:
    def __init__(self) -> None:
        self._knows_replies = False
        self._files: dict[Path, _File] = {}
        self._on_the_way: list[tuple[Path, bytes, Span, str]] = []

    def check_whole(self, path: Path, data: bytes) -> None:
        """Raise ValueError if to replace this file could erase what the model has not seen."""
        if data and not self._look(path, fingerprint_of(data)).is_known:
            raise ValueError(
                "you have not read all of this file, or it has changed since, so nothing was "
                "written; use replace_text, or read it to the end and write in a later reply"
            )

    def check_lines(self, path: Path, data: bytes, first: int, last: int) -> None:
        """Raise ValueError if one of these numbers may not mean what the model thinks."""
        if not self._look(path, fingerprint_of(data)).covers(((first, 1), (last + 1, 1))):
            raise ValueError(
                "one of those lines has moved or changed, or you have not read it, so nothing was "
                "written; use replace_text, or read the lines and edit in a later reply"
            )

    def forget(self) -> None:
        self._files.clear()

    def note_write(self, path: Path, data: bytes) -> None:
        fingerprint = fingerprint_of(data)
        self._files.setdefault(path, _File(fingerprint, True, [_WHOLE]))
        self._look(path, fingerprint).is_known = True

    def note_edit(self, path: Path, before: bytes, after: bytes, start_line: int) -> None:
        file = self._look(path, fingerprint_of(before))
        if len(after.splitlines()) != len(before.splitlines()):
            moved = (start_line, 1)  # this line's number is out of date, and all that follow
            file.spans = [(start, min(stop, moved)) for start, stop in file.spans]
        file.fingerprint = fingerprint_of(after)

    def note_read(self, path: Path, fingerprint: bytes, span: Span, text: str) -> None:
        self._on_the_way.append((path, fingerprint, span, text))
        if not self._knows_replies:
            self._deliver()

    def begin_reply(self, sent: list[object] | None) -> None:
        """The model writes all of a reply's calls at once. Only now has it seen the last reads.

        If we know the contents that it was `sent`, a read counts only if it is there, and whole.
        """
        self._knows_replies = True
        self._deliver(sent)

    def _deliver(self, sent: list[object] | None = None) -> None:
        reads, self._on_the_way = self._on_the_way, []
        for path, fingerprint, span, text in reads:
            if sent is None or agent.as_text({"ok": True, "result": text}) in sent:
                file = self._look(path, fingerprint)
                file.spans.append(span)
                if file.covers(_WHOLE):
                    file.is_known = True

    def _look(self, path: Path, fingerprint: bytes) -> _File:
        """Catch up with any change that was not an edit of ours, such as the user's."""
        if path not in self._files or self._files[path].fingerprint != fingerprint:
            self._files[path] = _File(fingerprint, False, [])
        return self._files[path]
