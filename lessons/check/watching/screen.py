"""A page that is redrawn in place, and the keys that the learner presses."""

import contextlib
import os
import shutil
import sys
import textwrap
import time

from lessons._shared.terminal import paint
from lessons.check.running.report import styled

ENTER = "\n"
_PAUSE = 0.05  # seconds: the longest wait for a key


class Screen(contextlib.ExitStack):
    """With no terminal, it prints each new page as plain text, and reads no keys."""

    def __init__(self) -> None:
        super().__init__()
        self.is_terminal = sys.stdin.isatty() and sys.stdout.isatty()
        self._page = ""
        self._drawn = ""
        self._top = 0  # the first row that is shown, of a page that is too tall
        if self.is_terminal and sys.platform != "win32":
            import termios
            import tty

            settings = termios.tcgetattr(sys.stdin)
            self.callback(termios.tcsetattr, sys.stdin, termios.TCSAFLUSH, settings)
            tty.setcbreak(sys.stdin)  # a key arrives at once, with no Enter
        if self.is_terminal:
            print("\n" * shutil.get_terminal_size().lines)  # what was there scrolls out of the way
            self.callback(print)

    def show(self, heading: str, page: str, keys: str, from_end: bool = False) -> str:
        """Draw a page, and return the key that is pressed in the next moment, if any."""
        if page != self._page:
            self._top = sys.maxsize if from_end else 0
            if not self.is_terminal:
                # Of a page that has grown, print only the new rows.
                is_longer = page.startswith(f"{self._page}\n")
                print(page[len(self._page) + 1 :] if is_longer else f"\n{page}", flush=True)
        self._page = page
        if not self.is_terminal:
            time.sleep(_PAUSE)
            return ENTER  # nobody can press it, so go on wherever that is allowed

        columns, lines = shutil.get_terminal_size()
        rows = [row for line in page.splitlines() for row in _wrapped(line, columns)]
        height = max(lines - 4, 1)
        last_top = max(len(rows) - height, 0)
        self._top = min(self._top, last_top)
        if last_top:
            keys = f"[space] scroll  {keys}"
        body = map(styled, rows[self._top : self._top + height])
        self._draw([heading, "", *body, "", paint(f"{keys}  [q] quit", "2", sys.stdout)])

        key = _read_key()
        if key == "q":
            raise KeyboardInterrupt
        if key == " ":
            self._top = 0 if self._top == last_top else self._top + height
        return key

    def _draw(self, rows: list[str]) -> None:
        text = "".join(f"\n\x1b[K{row}" for row in rows).removeprefix("\n")  # K clears a row
        if text != self._drawn:
            print(f"\x1b[H{text}\x1b[J", end="", flush=True)  # H goes home, and J clears the rest
        self._drawn = text


def _wrapped(line: str, columns: int) -> list[str]:
    return textwrap.wrap(line, columns, break_on_hyphens=False) or [""]


def _read_key() -> str:
    if sys.platform == "win32":
        import msvcrt

        time.sleep(_PAUSE)
        key = msvcrt.getwch() if msvcrt.kbhit() else ""
    else:
        import select

        is_ready = select.select([sys.stdin], [], [], _PAUSE)[0]
        key = os.read(sys.stdin.fileno(), 32).decode(errors="replace") if is_ready else ""
    return key.replace("\r", ENTER).lower()
