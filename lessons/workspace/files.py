"""Tools that list, read and change files. A part of the workspace lesson.

Problem: a file can be larger than the model's context, or than memory, and an edit can ruin it.
Idea:    read in bounded pieces and mark the cut; change only the named lines; replace atomically.
Try:     python -m lessons.workspace --root . "What does run_agent in agent.py do?"
Watch:   the mark at the end of a long result, and the model asking for the lines after it.
"""

import codecs
import heapq
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from lessons._shared.atomic import write_atomically
from lessons.workspace.fence import Fence

_MAX_ENTRIES = 500
_MAX_READ = 20_000  # characters
_MAX_EDIT = 5_000_000  # bytes


class Files:
    """Each method is a tool, and its docstring is what the model reads."""

    def __init__(self, fence: Fence) -> None:
        self._fence = fence

    def list_dir(self, path: str = ".") -> list[str]:
        """List a folder; "." is the workspace. The names of folders end in a slash."""
        names = heapq.nsmallest(_MAX_ENTRIES + 1, self._names(self._fence.check(path)))
        if len(names) > _MAX_ENTRIES:
            names[-1] = f"[cut: only the first {_MAX_ENTRIES} names are shown]"
        return names

    def read_file(self, path: str, start_line: int = 1, end_line: int | None = None) -> str:
        """Read a text file, or some of its lines. Each line is shown after its number and "|"."""
        if start_line < 1 or end_line is not None and end_line < start_line:
            raise ValueError("lines count from 1, and end_line cannot be before start_line")
        text, number, ended = "", 0, True
        try:
            with self._file(path).open(encoding="utf-8-sig") as file:
                while piece := file.readline(_MAX_READ):  # a whole line could be gigabytes
                    if ended:
                        number += 1
                    label = f"{number}|" if ended else ""
                    ended = piece.endswith("\n")
                    if end_line is not None and number > end_line:
                        break
                    if number >= start_line:
                        text += label + piece
                    if len(text) > _MAX_READ:
                        return f"{text[:_MAX_READ]}\n[cut in line {number}; read on by start_line]"
        except UnicodeDecodeError:
            raise ValueError(f"{path} is not UTF-8 text; the user can save it as UTF-8") from None
        if start_line > max(number, 1):
            raise ValueError(f"{path} has only {number} lines")
        return text

    def write_file(self, path: str, content: str) -> str:
        """Create a text file, or replace all of one. Missing folders are made."""
        real, data = self._fence.check(path), content.encode()
        real.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(real, data)
        return f"wrote {len(data)} bytes to {path}"

    def edit_file(
        self,
        path: str,
        start_line: int,
        content: str,
        end_line: int | None = None,
        mode: Literal["replace", "insert"] = "replace",
    ) -> str:
        """Replace some lines of a text file, or insert lines before start_line.

        Args:
            start_line: Counts from 1. To append, insert before the line after the last.
            content: The new lines, without numbers. Empty content deletes.
            end_line: The last line to replace; start_line, if left out. Not for inserting.
        """
        real = self._file(path)
        if real.stat().st_size > _MAX_EDIT:
            raise ValueError(f"{path} is over {_MAX_EDIT} bytes, too large to edit")
        data = real.read_bytes()
        if b"\0" in data or data.decode(errors="replace").encode() != data:
            raise ValueError(f"{path} is not UTF-8 text; the user can save it as UTF-8")
        bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        lines = data.removeprefix(bom).splitlines(keepends=True)

        if mode == "insert" and end_line is not None:
            raise ValueError("to insert, leave out end_line")
        first = start_line - 1
        stop = first if mode == "insert" else start_line if end_line is None else end_line
        if not 0 <= first <= stop <= len(lines) or mode == "replace" and first == stop:
            raise ValueError(f"those lines are not in {path}, which has {len(lines)}")
        lines = _splice(lines, first, stop, content.encode().splitlines())
        write_atomically(real, bom + b"".join(lines))
        return f"{path} now has {len(lines)} lines"

    def _file(self, path: str) -> Path:
        if not (real := self._fence.check(path)).is_file():  # reading a pipe would never end
            raise FileNotFoundError(f"{path} is not a file; list_dir shows what there is")
        return real

    def _names(self, folder: Path) -> Iterator[str]:
        with os.scandir(folder) as entries:
            for entry in entries:
                try:
                    yield entry.name + "/" * self._fence.check(entry.path).is_dir()
                except PermissionError:
                    continue  # what cannot be opened is not shown


def _splice(lines: list[bytes], first: int, stop: int, new: list[bytes]) -> list[bytes]:
    """Put `new` in place of lines[first:stop], with the line ending of the lines around it."""
    endings = (line[len(line.rstrip(b"\r\n")) :] for line in lines[first : first + 1] + lines[:1])
    ending = next(filter(None, endings), b"\n")
    open_ended = bool(lines) and not lines[-1].endswith((b"\r", b"\n"))
    if open_ended:
        lines = [*lines[:-1], lines[-1] + ending]
    lines = lines[:first] + [line + ending for line in new] + lines[stop:]
    if open_ended and lines:
        lines[-1] = lines[-1].rstrip(b"\r\n") or lines[-1]
    return lines
