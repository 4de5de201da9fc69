"""Replace a piece of a file, and leave every other byte as it was.

The model only ever sees "\\n". A file may end its lines with "\\r\\n", and an edit must keep that.
"""

import re

from agent import hide_keys
from lessons._shared.safety.keys import PLACEHOLDER

_ANY_ENDING = rb"(?:\r\n|\r(?!\n)|(?<!\r)\n)"  # never half of a CRLF


def replace_once(data: bytes, old: str, new: str) -> tuple[bytes, int]:
    """Replace the only `old`. Return the result, and the number of the line where `old` began."""
    if old == new:
        raise ValueError("old and new are the same, so nothing would change")
    if PLACEHOLDER in old and PLACEHOLDER.encode() not in data:
        raise ValueError(f"{PLACEHOLDER} only stands for a hidden key; edit the text around it")

    # First look in the text as the model sees it, so that no match can lie inside a key.
    _find_once(hide_keys(data.decode()).encode(), hide_keys(old))
    found = _find_once(data, old)

    number = _line_of(found)
    ending = ending_near(data.splitlines(keepends=True), number - 1)
    middle = re.sub(_ANY_ENDING, ending, new.encode())
    return data[: found.start()] + middle + data[found.end() :], number


def _find_once(data: bytes, old: str) -> re.Match[bytes]:
    """A model cannot point at a place, so it quotes it. The quote must fit exactly one."""
    old_lines = re.split(_ANY_ENDING, old.encode())
    pattern = re.compile(_ANY_ENDING.join(map(re.escape, old_lines)))
    found = pattern.search(data)
    if not found:
        raise ValueError(
            "old is not in the file. Read it, and copy old exactly, without line numbers. "
            "If that fails, quote a single line"
        )
    again = pattern.search(data, found.start() + 1)  # a second match may overlap the first
    if again:
        raise ValueError(
            f"old matches more than once, first in lines {_line_of(found)} and {_line_of(again)}; "
            "include more of the text around it"
        )
    return found


def _line_of(found: re.Match[bytes]) -> int:
    return len(found.string[: found.start() + 1].splitlines())


def ending_near(lines: list[bytes], index: int) -> bytes:
    for line in lines[index : index + 1] + lines[:1]:
        if ending_of(line):
            return ending_of(line)
    return b"\n"


def ending_of(line: bytes) -> bytes:
    return line.removeprefix(line.rstrip(b"\r\n"))
