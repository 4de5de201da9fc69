"""Turn a write into a diff that is safe to print. A part of the workspace lesson."""

import difflib
import io
from collections.abc import Iterator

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

    shown = [visible(row) for row in rows[:max_rows]]
    is_cut = len(rows) > max_rows or any(len(row) > _MAX_WIDTH for row in shown)
    shown = [agent.cut(row, _MAX_WIDTH) for row in shown]
    if len(rows) > max_rows:
        shown.append(f"[cut: {len(rows) - max_rows} more lines]")
    return "\n".join(shown), is_cut


def _text_lines(data: bytes) -> list[str]:
    """Only LF ends a line, as for a shell. A stray CR stays in the line, where it will show."""
    if _is_all_crlf(data):
        data = data.replace(b"\r\n", b"\n")
    return [line.decode(errors="backslashreplace") for line in io.BytesIO(data)]


def _is_all_crlf(data: bytes) -> bool:
    return 0 < data.count(b"\r\n") == data.count(b"\n")


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    for hunk in _Matcher(old, new).get_grouped_opcodes():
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
    if stop - start == 1:
        return str(stop)
    return f"{min(start + 1, stop)},{stop - start}"


def _rows(sign: str, lines: list[str]) -> Iterator[str]:
    for line in lines:
        yield sign + line.removesuffix("\n")
        if not line.endswith("\n"):
            yield "\\ No newline at end of file"


class _Matcher(difflib.SequenceMatcher[str]):
    """difflib's time grows with the square of a file's length. So show it a window at a time."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__()
        self._old = old
        self._new = new

    def get_matching_blocks(self) -> list[difflib.Match]:
        head = same_at_start(self._old, self._new)
        tail = same_at_start(self._old[head:][::-1], self._new[head:][::-1])
        old = self._old[: len(self._old) - tail]
        new = self._new[: len(self._new) - tail]

        blocks = [difflib.Match(0, 0, head)]
        a = b = head
        while a < len(old) and b < len(new):
            window = difflib.SequenceMatcher(None, old[a : a + _WINDOW], new[b : b + _WINDOW])
            *found, _ = window.get_matching_blocks()  # the last only marks the end
            for i, j, size in found:
                _add_block(blocks, difflib.Match(a + i, b + j, size))
            i, j, size = found[-1] if found else (0, 0, _WINDOW)
            a += i + size
            b += j + size
        _add_block(blocks, difflib.Match(len(old), len(new), tail))
        return blocks


def _add_block(blocks: list[difflib.Match], block: difflib.Match) -> None:
    a, b, size = blocks[-1]
    if (a + size, b + size) == (block.a, block.b):  # one run of lines, across two windows
        blocks[-1] = difflib.Match(a, b, size + block.size)
    else:
        blocks.append(block)
