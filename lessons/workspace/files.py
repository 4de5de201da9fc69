"""Tools that list, read and change files. A part of the workspace lesson.

Problem: a file can be larger than the context window, or than memory, and an edit can ruin it.
Idea:    read in bounded pieces and mark the cut; change only what is named; refuse when in doubt.
Try:     python -m lessons.workspace --root . "What does run_agent in agent.py do?"
Watch:   the mark at the end of a long result, and the model asking for the lines after it.
"""

import codecs
import heapq
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from lessons._shared.safety.editing import replace_once
from lessons._shared.safety.project import MAX_BYTES, read_exactly
from lessons.workspace.changes import Changes
from lessons.workspace.fence import Fence
from lessons.workspace.lines import in_the_style_of, read_lines, splice
from lessons.workspace.numbering import fingerprint_of

_MAX_ENTRIES = 500


class Files:
    """Each public method is a tool, and its docstring is what the model reads."""

    def __init__(self, fence: Fence, changes: Changes | None = None) -> None:
        self._fence = fence
        self._changes = changes or Changes()
        self._seen = self._changes.seen

    def list_dir(self, path: str = ".") -> list[str]:
        """List a folder; "." is the workspace. The names of folders end in a slash."""
        folder = self._fence.check(path)
        names = heapq.nsmallest(_MAX_ENTRIES + 1, self._names(folder))
        if len(names) > _MAX_ENTRIES:
            names[-1] = f"[cut: only the first {_MAX_ENTRIES} names are shown]"
        return names

    def read_file(
        self,
        path: str,
        start_line: int = 1,
        end_line: int | None = None,
        start_column: int = 1,
    ) -> str:
        """Read a text file, or some of its lines. Each line is shown after its number and "|".

        Args:
            start_column: Where in start_line to begin. Only for a line that was cut.
        """
        end = math.inf if end_line is None else end_line
        if not 1 <= start_line <= end or start_column < 1:
            raise ValueError("lines and columns count from 1; end_line cannot be before start_line")
        real = self._file(path)
        can_change = real.stat().st_size <= MAX_BYTES
        fingerprint = fingerprint_of(real.read_bytes() if can_change else b"")
        try:
            with real.open(encoding="utf-8-sig") as file:
                text, stop = read_lines(file, start_line, start_column, end)
        except UnicodeDecodeError:
            raise ValueError(f"{path} is not UTF-8 text; the user can save it as UTF-8") from None
        self._seen.note_read(real, fingerprint, ((start_line, start_column), stop), text)
        return text

    def write_file(self, path: str, content: str) -> str:
        """Create a text file and its folders, or replace a file that you have read whole."""
        real = self._fence.check(path)
        data = content.encode()
        if real.exists():
            old = read_exactly(self._file(path))
            self._seen.check_whole(real, old)
            data = in_the_style_of(old, data)
        self._write(real, path, data)
        self._seen.note_write(real, data)
        return f"wrote {len(data)} bytes to {path}"

    def replace_text(self, path: str, old: str, new: str) -> str:
        """Replace a piece of text in a file. Prefer this to edit_file.

        Args:
            old: The exact text, without line numbers. It must be in the file just once.
            new: The text to put in its place.
        """
        if not old:
            raise ValueError("old is empty; give the text to replace")
        real, bom, body = self._load(path)
        changed, line = replace_once(body, old, new)
        self._write(real, path, bom + changed)
        self._seen.note_edit(real, bom + body, bom + changed, line)
        return f"replaced the text at line {line} of {path}"

    def edit_file(
        self,
        path: str,
        start_line: int,
        content: str,
        end_line: int | None = None,
        mode: Literal["replace", "insert"] = "replace",
    ) -> str:
        """Replace some lines of a text file, or insert lines before start_line.

        Lines that an edit has moved must be read again, so edit from the bottom up.

        Args:
            start_line: Counts from 1. To append, insert before the line after the last.
            content: The new lines, without numbers. Empty content deletes.
            end_line: The last line to replace; start_line, if left out. Not for inserting.
        """
        if mode == "insert" and end_line is not None:
            raise ValueError("to insert, leave out end_line")
        if end_line is None:
            end_line = start_line
        real, bom, body = self._load(path)
        lines = body.splitlines(keepends=True)

        stop = start_line - 1 if mode == "insert" else end_line  # an insert removes no line
        if not 1 <= start_line <= end_line or stop > len(lines):
            raise ValueError(f"those lines are not in {path}, which has {len(lines)}")
        self._seen.check_lines(real, bom + body, start_line, end_line)

        splice(lines, start_line - 1, stop, content.encode().splitlines())
        changed = b"".join(lines)
        self._write(real, path, bom + changed)
        self._seen.note_edit(real, bom + body, bom + changed, start_line)
        return f"{path} now has {len(lines)} lines"

    def _write(self, real: Path, path: str, data: bytes) -> None:
        """The user is shown the file that really changes, whatever the model has called it."""
        root = self._fence.root
        name = (real.relative_to(root) if real.is_relative_to(root) else real).as_posix()
        if real != Path(os.path.normpath(root / path)):
            name += f" (through the link {path})"
        self._changes.write(real, name, data)

    def _load(self, path: str) -> tuple[Path, bytes, bytes]:
        """Return where a text file is, its byte order mark if it has one, and the rest of it."""
        real = self._file(path)
        data = read_exactly(real)
        bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        return real, bom, data.removeprefix(bom)

    def _file(self, path: str) -> Path:
        real = self._fence.check(path)
        if not real.is_file():  # reading a pipe would never end
            raise FileNotFoundError(f"{path} is not a file; list_dir shows what there is")
        return real

    def _names(self, folder: Path) -> Iterator[str]:
        with os.scandir(folder) as entries:
            for entry in filter(self._fence.opens, entries):  # what is closed is not shown
                yield f"{entry.name}/" if os.path.isdir(entry) else entry.name
