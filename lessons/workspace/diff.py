"""Turn a write into a diff that is safe to print. A part of the workspace lesson."""

import difflib
import re
import unicodedata

import agent
from lessons.workspace.lines import _same_at_start

_CONTEXT = 3  # unchanged lines on each side of a change
_MAX_WIDTH = 400  # characters in a row


def _diff(name: str, before: bytes | None, after: bytes, max_rows: int) -> tuple[str, bool]:
    """Return the diff, and whether any of it was cut."""
    if before == after:
        return f"No change to {_visible(name)}", False

    rows = [f"--- {'(no file)' if before is None else name}", f"+++ {name}"]
    if before and (b"\r\n" in before) != (b"\r\n" in after):
        rows.append("\\ The line endings change, to or from CRLF")
    rows += _changed_rows(before or b"", after)

    shown = [_visible(row) for row in rows[:max_rows]]
    is_cut = len(rows) > max_rows or any(len(row) > _MAX_WIDTH for row in shown)
    shown = [agent.cut(row, _MAX_WIDTH) for row in shown]
    if len(rows) > max_rows:
        shown.append(f"[cut: {len(rows) - max_rows} more lines]")
    return "\n".join(shown), is_cut


def _changed_rows(before: bytes, after: bytes) -> list[str]:
    old = _text_lines(before)
    new = _text_lines(after)

    # difflib can take minutes over a long file, so leave out the ends that are alike.
    head = max(_same_at_start(old, new) - _CONTEXT, 0)
    old, new = old[head:], new[head:]
    tail = max(_same_at_start(old[::-1], new[::-1]) - _CONTEXT, 0)
    old, new = old[: len(old) - tail], new[: len(new) - tail]

    rows = []
    diff = list(difflib.unified_diff(old, new, n=_CONTEXT))
    for row in diff[2:]:  # the first two are for the names
        if row.startswith("@@"):  # its line numbers must count the lines that were left out
            row = re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + head), row)
        rows.append(row.rstrip("\r\n"))
        if not row.endswith(("\r", "\n")):
            rows.append("\\ No newline at end of file")
    return rows


def _text_lines(data: bytes) -> list[str]:
    return [line.decode(errors="backslashreplace") for line in data.splitlines(keepends=True)]


def _visible(row: str) -> str:
    """Spell out escape codes, line breaks, and the characters that take up no room."""
    row = agent.printable(row).replace("\n", "\\n")
    unseen = [char for char in set(row) if unicodedata.category(char) in ("Cf", "Zl", "Zp")]
    return row.translate({ord(char): f"\\u{ord(char):04x}" for char in unseen})
