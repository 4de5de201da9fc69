"""Know which line numbers are out of date. A part of the workspace lesson.

Problem: one reply says "split line 1 in two, and replace line 3". After the first edit, line 3
         is another line, and the second edit destroys it.
Idea:    for each file, remember from where on the lines have moved. Refuse those numbers until
         the model has read them again.
"""

import math
from dataclasses import dataclass, field
from pathlib import Path

from lessons.workspace.lines import _same_at_start


@dataclass
class _File:
    data: bytes  # as the tools last saw it
    moved_from: float = math.inf  # this line's number is out of date, and all that follow...
    read_again: set[int] = field(default_factory=set)  # ...except these
    on_the_way: set[int] = field(default_factory=set)  # read, but the model has no result yet

    def move(self, number: int) -> None:
        self.moved_from = min(self.moved_from, number)
        self.read_again.intersection_update(range(number))
        self.on_the_way.intersection_update(range(number))


class _Numbering:
    def __init__(self) -> None:
        self._files: dict[Path, _File] = {}
        self._knows_replies = False

    def check(self, path: Path, data: bytes, numbers: range) -> None:
        """Raise ValueError if one of these numbers may no longer mean what the model thinks."""
        file = self.look(path, data)
        for number in numbers:
            if number >= file.moved_from and number not in file.read_again:
                raise ValueError(
                    f"line {number} has moved or changed since you read it, so nothing was "
                    "written; use replace_text, or read the lines again and edit in a later reply"
                )

    def look(self, path: Path, data: bytes) -> _File:
        """Catch up with any change that was not an edit of ours, such as the user's."""
        file = self._files.setdefault(path, _File(data))
        if data != file.data:
            unchanged = _same_at_start(file.data.splitlines(), data.splitlines())
            file.move(unchanged + 1)
            file.data = data
        return file

    def note_edit(self, path: Path, before: bytes, after: bytes, start_line: int) -> None:
        file = self.look(path, before)
        if len(after.splitlines()) != len(before.splitlines()):
            file.move(start_line)
        file.data = after

    def note_read(self, path: Path, numbers: range) -> None:
        file = self._files.get(path)
        if file is None:  # it is too large to edit
            return
        if self._knows_replies:
            file.on_the_way.update(numbers)
        else:
            file.read_again.update(numbers)

    def begin_reply(self) -> None:
        """The model writes all of a reply's calls at once. Only now has it seen the last reads."""
        self._knows_replies = True
        for file in self._files.values():
            file.read_again.update(file.on_the_way)
            file.on_the_way.clear()
