"""Draw what `python -m lessons.coder --demo` prints on a terminal, as docs/coder.svg.

Run it from the top of a clone: python -m docs.draw_demo
"""

import contextlib
import html
import io
import os
import re
from pathlib import Path
from unittest import mock

from lessons import demo_of

_COMMAND = "$ python -m lessons.coder --demo"
_ROW = 18  # pixels
_COLUMN = 8.5
_MARGIN = 20
_STYLES = {  # by a terminal's code for each
    "1": ' fill="#ffffff" font-weight="bold"',
    "2": ' fill="#8b949e"',
    "31": ' fill="#ff7b72"',
    "32": ' fill="#56d364"',
    "1;36": ' fill="#56d4dd" font-weight="bold"',
}
_STYLE_CODE = re.compile(r"\x1b\[([\d;]+)m")


class _Terminal(io.StringIO):
    def isatty(self) -> bool:
        return True


def _demo_rows() -> list[str]:
    terminal = _Terminal()
    with mock.patch.dict(os.environ, NO_COLOR="", TERM=""), contextlib.redirect_stdout(terminal):
        demo_of("coder")()
    return [_COMMAND, *terminal.getvalue().splitlines()]


def _as_spans(row: str) -> str:
    first, *rest = _STYLE_CODE.split(row)  # after the first text, a code and its text take turns
    spans = [html.escape(first, quote=False)]
    for code, text in zip(rest[::2], rest[1::2], strict=True):
        if text:
            spans.append(f"<tspan{_STYLES.get(code, '')}>{html.escape(text, quote=False)}</tspan>")
    return "".join(spans)


def draw() -> str:
    rows = _demo_rows()
    columns = max(len(_STYLE_CODE.sub("", row)) for row in rows)
    width = round(columns * _COLUMN) + 2 * _MARGIN
    height = len(rows) * _ROW + 2 * _MARGIN
    size = f'width="{width}" height="{height}"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {width} {height}">',
        f"<title>{_COMMAND}</title>",
        f'<rect {size} rx="8" fill="#0d1117"/>',
        '<g fill="#c9d1d9" font-family="Menlo, Consolas, monospace" font-size="14">',
    ]
    for number, row in enumerate(rows):
        place = f'x="{_MARGIN}" y="{_MARGIN + 13 + number * _ROW}"'
        lines.append(f'<text {place} xml:space="preserve">{_as_spans(row)}</text>')
    return "\n".join([*lines, "</g>", "</svg>", ""])


if __name__ == "__main__":
    Path(__file__).with_name("coder.svg").write_text(draw(), "utf-8", newline="\n")
