"""Read and change lines, whatever they end with. A part of the workspace lesson.

The model only ever sees "\\n". A file may end its lines with "\\r\\n", and an edit must keep that.
"""

import codecs
import math
import re
from collections.abc import Iterator, Sequence
from typing import TextIO

from lessons._shared.safety.editing import ending_near, ending_of
from lessons._shared.safety.keys import key_at_end, key_at_start

_MAX_READ = 20_000  # characters

_Place = tuple[float, int]  # a line and a column
Span = tuple[_Place, _Place]  # from the one, up to the other
END: _Place = (math.inf, 1)


def read_lines(file: TextIO, start: int, start_column: int, end: float) -> tuple[str, _Place]:
    """Return numbered lines, up to the limit, and the place where they stop."""
    text = ""
    number = 0
    for number, column, piece in _pieces(file):
        if number < start:
            continue
        if number > end:
            return text, (number, 1)

        if number == start and column < start_column:
            too_short = column + len(piece) <= start_column
            if too_short and piece.endswith("\n"):
                break
            if too_short:
                continue
            piece = piece[start_column - column :]
            column = start_column
            part_of_key = key_at_start(piece)
            if part_of_key > 3:  # a shorter match may be a coincidence
                piece = "*" * part_of_key + piece[part_of_key:]

        if column == 1 or not text:
            text += f"{number}|"
        room = max(_MAX_READ - len(text), 0)
        text += piece[:room]
        if len(piece) > room:
            part_of_key = min(key_at_end(text), column + room - 1)
            text = text[: len(text) - part_of_key]
            column += room - part_of_key
            place = f"start_line={number}, start_column={column}"
            return f"{text}\n[cut in line {number}; read on with {place}]", (number, column)

    if start > max(number, 1):
        raise ValueError(f"the file has only {number} lines")
    if start_column > 1 and not text:
        raise ValueError(f"line {start} ends before column {start_column}")
    return text, END


def _pieces(file: TextIO) -> Iterator[tuple[int, int, str]]:
    """Yield a line's number, a column, and the text there: a whole line could be gigabytes."""
    number = 1
    column = 1
    for piece in iter(lambda: file.readline(_MAX_READ), ""):
        yield number, column, piece
        column += len(piece)
        if piece.endswith("\n"):
            number += 1
            column = 1


def splice(lines: list[bytes], first: int, stop: int, new: list[bytes]) -> None:
    """Put `new` in place of lines[first:stop], with the line ending of the lines around it."""
    ending = ending_near(lines, first)

    # If the last line has no ending, add one, and remove it afterward.
    lent = bool(lines) and not ending_of(lines[-1])
    if lent:
        lines[-1] += ending
    lines[first:stop] = [line + ending for line in new]
    if lent and lines:
        lines[-1] = lines[-1].rstrip(b"\r\n") or lines[-1]  # an empty line is only its ending


def in_the_style_of(old: bytes, new: bytes) -> bytes:
    """Give a file's new text the two things that the model cannot see in the old: CRLF, a BOM."""
    if 2 * old.count(b"\r\n") > old.count(b"\n"):
        new = re.sub(rb"\r?\n", b"\r\n", new)
    if old.startswith(codecs.BOM_UTF8):
        new = codecs.BOM_UTF8 + new.removeprefix(codecs.BOM_UTF8)
    return new


def same_at_start(one: Sequence[object], other: Sequence[object]) -> int:
    """Count the items before the first difference."""
    count = 0
    for a, b in zip(one, other, strict=False):
        if a != b:
            break
        count += 1
    return count
