"""Read what the user types.

On a terminal, prompt_toolkit gives editing and recall, and takes a paste as one question.
Without that library, or on a pipe, each line is a question.
"""

import contextlib
import io
import itertools
import sys
from collections.abc import Callable, Iterator
from typing import Any

from lessons._shared.terminal import tell

_MOST_SPARE_ANSWERS = 100  # in a row; then the chat ends


def read_lines(first: str) -> Iterator[str]:
    """Yield `first`, if there is one, and then each question until the input ends."""
    read = _reader()
    line = first
    while True:
        if "\n" in line.strip():
            yield line  # pasted code keeps its indent
        elif line.strip():
            yield line.strip()
        try:
            line = read()
        except EOFError:
            return


def _reader() -> Callable[[], str]:
    if isinstance(sys.stdin, io.TextIOWrapper):  # run_agent refuses a line that was not UTF-8
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="surrogateescape")
    if not sys.stdin.isatty():
        return _read_piped
    if sys.stderr.isatty():
        # The library may be missing. On Windows it also refuses to start under `> log.txt`.
        with contextlib.suppress(Exception):
            return _editor()
    return _read_typed


def _read_piped() -> str:
    """A lone y or n was meant for an approval. And `yes |` sends them forever."""
    for count, line in enumerate(itertools.islice(sys.stdin, _MOST_SPARE_ANSWERS)):
        if line.strip().lower() not in ("y", "n"):
            return line
        if count == 0:
            tell("A lone y or n on a pipe is not sent as a question. To say that, write yes or no.")
    raise EOFError


def _read_typed() -> str:
    print("you> ", end="", file=sys.stderr, flush=True)
    line = sys.stdin.readline()
    if not line:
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


def with_piped_text(question: str) -> str:
    """Read all of a pipe into the question. None of it is then left to answer an approval."""
    if sys.stdin.isatty():
        return question
    data = sys.stdin.buffer.read(500_000)  # enough for run_agent to tell that it is too long
    piped = data.decode("utf-8-sig", "surrogateescape")
    return "\n\n".join(filter(None, [question, piped]))
