"""Read what the user types.

On a terminal, prompt_toolkit gives editing and recall, and takes a paste as one question.
Without that library, or on a pipe, each line is a question.
"""

import importlib.util
import io
import sys
from collections.abc import Callable, Iterator
from typing import Any

import agent


def read_lines(first: str) -> Iterator[str]:
    """Yield `first`, if there is one, and then each question until the input ends."""
    if isinstance(sys.stdin, io.TextIOWrapper):  # run_agent refuses a line that was not UTF-8
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="surrogateescape")
    on_terminal = sys.stdin.isatty() and sys.stderr.isatty()
    can_edit = on_terminal and importlib.util.find_spec("prompt_toolkit")
    read = _editor() if can_edit else _read_plainly

    line = first
    while True:
        if line.strip():
            yield agent._trim(line)
        try:
            line = read()
        except EOFError:
            return


def _read_plainly() -> str:
    if sys.stdin.isatty():
        print("you> ", end="", file=sys.stderr, flush=True)
    line = sys.stdin.readline()
    if not line:
        if sys.stdin.isatty():
            print(file=sys.stderr)  # Ctrl-D leaves the cursor after the prompt
        raise EOFError
    return line


def _editor() -> Callable[[], str]:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.output import create_output

    session: Any = PromptSession("you> ", output=create_output(sys.stderr))

    def read() -> str:
        try:
            return str(session.prompt())
        except KeyboardInterrupt:
            if session.default_buffer.text:  # Ctrl-C drops a half-typed line
                return ""
            raise  # and on an empty one, it leaves

    return read
