"""Know whether the model has seen a file as it is now. A part of the workspace lesson.

Problem: the model works from what it once read. If you have saved the file since, its write erases
         your work. If its own edit has moved the lines, its next edit destroys the wrong one.
Idea:    keep a fingerprint of each file, and from where on its lines have moved. Refuse whatever
         rests on an old reading, until the model has read again.
"""

import hashlib
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from agent import Json
from lessons.workspace.lines import _same_at_start


class _Fingerprint(NamedTuple):
    digest: bytes
    first_lines: list[bytes]  # a change further down leaves their numbers good


def _fingerprint(data: bytes) -> _Fingerprint:
    first_lines = data[:2000].splitlines()[:-1]  # the last may be half a line
    return _Fingerprint(hashlib.sha256(data).digest(), first_lines)


@dataclass
class _File:
    fingerprint: _Fingerprint  # as the tools last saw it
    is_known: bool  # False if it may hold work that the model has not seen
    moved_from: float  # this line's number is out of date, and all that follow...
    read_again: set[int] = field(default_factory=set)  # ...except these

    def move(self, number: int) -> None:
        self.moved_from = min(self.moved_from, number)
        self.read_again = {each for each in self.read_again if each < number}


class _Seen:
    def __init__(self) -> None:
        self._resumed = False  # if so, the model has read things that we have no record of
        self._knows_replies = False  # if not, the caller may be a program, which never reads
        self._files: dict[Path, _File] = {}
        self._on_the_way: list[tuple[Path, _Fingerprint, range]] = []

    def check_whole(self, path: Path, data: bytes) -> None:
        """Raise ValueError if to replace this file could erase what the model has not seen."""
        if not self._look(path, _fingerprint(data)).is_known:
            raise ValueError(
                "the file may have changed since you read it, so nothing was written; "
                "read it again, and write in a later reply"
            )

    def check_lines(self, path: Path, data: bytes, numbers: range) -> None:
        """Raise ValueError if one of these numbers may not mean what the model thinks."""
        file = self._look(path, _fingerprint(data))
        for number in numbers:
            if number >= file.moved_from and number not in file.read_again:
                raise ValueError(
                    f"line {number} has moved or changed, or you have not read it, so nothing was "
                    "written; use replace_text, or read the lines and edit in a later reply"
                )

    def note_history(self, messages: list[Json]) -> None:
        if not self._knows_replies:  # so any call in there is from before this run
            self._resumed = any(message.get("tool_calls") for message in messages)

    def note_write(self, path: Path, data: bytes) -> None:
        fingerprint = _fingerprint(data)
        self._files.setdefault(path, _File(fingerprint, is_known=True, moved_from=math.inf))
        self._look(path, fingerprint).is_known = True

    def note_edit(self, path: Path, before: bytes, after: bytes, start_line: int) -> None:
        file = self._look(path, _fingerprint(before))
        if len(after.splitlines()) != len(before.splitlines()):
            file.move(start_line)
        file.fingerprint = _fingerprint(after)

    def note_read(self, path: Path, fingerprint: _Fingerprint, numbers: range) -> None:
        self._on_the_way.append((path, fingerprint, numbers))
        if not self._knows_replies:
            self._deliver()

    def begin_reply(self) -> None:
        """The model writes all of a reply's calls at once. Only now has it seen the last reads."""
        self._knows_replies = True
        self._deliver()

    def _deliver(self) -> None:
        reads, self._on_the_way = self._on_the_way, []
        for path, fingerprint, numbers in reads:
            file = self._look(path, fingerprint)
            file.is_known = True
            file.read_again.update(numbers)

    def _look(self, path: Path, fingerprint: _Fingerprint) -> _File:
        """Catch up with any change that was not an edit of ours, such as the user's."""
        if path not in self._files:
            moved_from = 1 if self._knows_replies or self._resumed else math.inf
            self._files[path] = _File(fingerprint, not self._resumed, moved_from)

        file = self._files[path]
        if fingerprint != file.fingerprint:
            file.move(_same_at_start(file.fingerprint.first_lines, fingerprint.first_lines) + 1)
            file.is_known = False
            file.fingerprint = fingerprint
        return file
