"""Turn a write into a diff that is safe to print. A part of the workspace lesson."""

import difflib
import io
from collections.abc import Iterator
from typing import Any

import agent
from lessons._shared.safety.consent import visible
from lessons.workspace.lines import same_at_start

_MAX_WIDTH = 400  # characters in a row
_WINDOW = 500  # lines that are compared at a time


def make_diff(name: str, before: bytes | None, after: bytes, max_rows: int) -> tuple[str, bool]:
    """Return the diff, and whether any of it was cut."""
    rows = [f"--- {'(no file)' if before is None else name}", f"+++ {name}"]
    before = before or b""
    if _is_all_crlf(before) != _is_all_crlf(after):
        rows.append("\\ The line endings change, to or from CRLF")
    rows += _hunks(_text_lines(before), _text_lines(after))

    whole = [visible(row) for row in rows[:max_rows]]
    shown = [agent.cut(row, _MAX_WIDTH) for row in whole]
    if len(rows) > max_rows:
        shown.append(f"[cut: {len(rows) - max_rows} more lines]")
    return "\n".join(shown), shown != whole


def _text_lines(data: bytes) -> list[str]:
    """Only LF ends a line, as for a shell. A stray CR stays in the line, where it will show."""
    if _is_all_crlf(data):
        data = data.replace(b"\r\n", b"\n")
    return [line.decode(errors="backslashreplace") for line in io.BytesIO(data)]


def _is_all_crlf(data: bytes) -> bool:
    return 0 < data.count(b"\r\n") == data.count(b"\n")


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    for hunk in _Matcher(None, old, new).get_grouped_opcodes():
        _, old_start, _, new_start, _ = hunk[0]
        _, _, old_stop, _, new_stop = hunk[-1]
        yield f"@@ -{_span(old_start, old_stop)} +{_span(new_start, new_stop)} @@"
        for kind, old_start, old_stop, new_start, new_stop in hunk:
            if kind == "equal":
                yield from _rows(" ", old[old_start:old_stop])
            else:
                yield from _rows("-", old[old_start:old_stop])
                yield from _rows("+", new[new_start:new_stop])


def _span(start: int, stop: int) -> str:
    return f"{min(start + 1, stop)},{stop - start}"


def _rows(sign: str, lines: list[str]) -> Iterator[str]:
    for line in lines:
        yield sign + line.removesuffix("\n")
        if not line.endswith("\n"):
            yield "\\ No newline at end of file"


class _Matcher(difflib.SequenceMatcher[str]):
    """difflib's time grows with the square of a file's length. So show it a window at a time."""

    a: list[str]  # difflib's names for the old lines and the new
    b: list[str]

    def get_matching_blocks(self) -> list[Any]:
        head = same_at_start(self.a, self.b)
        tail = same_at_start(self.a[head:][::-1], self.b[head:][::-1])
        old = self.a[: len(self.a) - tail]
        new = self.b[: len(self.b) - tail]

        blocks = [(0, 0, head)]
        a = b = head
        while a < len(old) and b < len(new):
            window = difflib.SequenceMatcher(None, old[a : a + _WINDOW], new[b : b + _WINDOW])
            *found, _ = window.get_matching_blocks()  # the last only marks the end
            for i, j, size in found:
                _add_block(blocks, a + i, b + j, size)
            i, j, size = found[-1] if found else (0, 0, _WINDOW)
            a += i + size
            b += j + size
        _add_block(blocks, len(old), len(new), tail)
        return blocks


def _add_block(blocks: list[tuple[int, int, int]], a: int, b: int, size: int) -> None:
    """A block says that `size` lines are the same, from the old line `a` and the new line `b`."""
    last_a, last_b, last_size = blocks[-1]
    if (last_a + last_size, last_b + last_size) == (a, b):  # one run of lines, across two windows
        blocks[-1] = (last_a, last_b, last_size + size)
    else:
        blocks.append((a, b, size))
