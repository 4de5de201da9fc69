"""Run the learner's program with none of their keys, and leave nothing of it running."""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import IO

from lessons._shared.environment import scripted_environment
from lessons._shared.processes import kill_with_children
from lessons.check import decoy

MAX_OUTPUT = 20_000_000  # bytes: room for all of the messages, printed at every step

_STYLE = r"\x1b\[[\d;]*m"  # a terminal's code for a colour


class Program(contextlib.ExitStack):
    def __init__(self, path: Path, question: str, url: str, decoy_name: str = "") -> None:
        super().__init__()
        self._path = path.absolute()
        self._marks = [(0, 0)]  # how much it had written to each stream, at each request
        launcher = [decoy.__file__, decoy_name] if decoy_name else []
        # Files, since a pipe would stall the program when it was full.
        self._stdout = self.enter_context(tempfile.TemporaryFile())
        self._stderr = self.enter_context(tempfile.TemporaryFile())
        self._process = subprocess.Popen(
            [sys.executable, *launcher, self._path, question],
            cwd=self._path.parent,
            env=scripted_environment(url),
            stdin=subprocess.DEVNULL,
            stdout=self._stdout,
            stderr=self._stderr,
            start_new_session=True,  # a group of its own, so that its children can be ended too
        )
        self.callback(kill_with_children, self._process)

    def status(self) -> int | None:
        """Return the exit status, or None while it runs."""
        return self._process.poll()

    def output_size(self) -> int:
        return _size(self._stdout) + _size(self._stderr)

    def mark_step(self) -> None:
        self._marks.append((_size(self._stdout), _size(self._stderr)))

    # Read only after it has ended: it writes at the same position in the file that we read at.

    def last_two_steps(self) -> tuple[str, str]:
        """Return all that it wrote between its last two requests, and all that it wrote after."""
        (out_start, error_start), (out_end, error_end) = self._marks[-2:]
        before = _read(self._stdout, out_start, out_end) + _read(
            self._stderr, error_start, error_end
        )
        after = _read(self._stdout, out_end) + _read(self._stderr, error_end)
        return before, after

    def called_decoy(self) -> bool:
        return decoy.ALARM in _read(self._stderr)

    def output(self) -> str:
        return _read(self._stdout)

    def describe_output(self) -> str:
        last_lines = self.output().strip().splitlines()[-3:]
        if not last_lines:
            return "nothing on standard output"
        return "\n".join(["output that ends:", *last_lines])

    def describe_end(self) -> str:
        end = f"the end of the program, with exit status {self.status()} and"
        errors = _read(self._stderr).strip()
        if self.status() == 0 or not errors:
            return f"{end} {self.describe_output()}"

        # Of a traceback, show the last place that is in the learner's own file, and the cause.
        places = re.findall(rf'File "{re.escape(str(self._path))}", (line \d+).*\n +(.*)', errors)
        if places:
            line, code = places[-1]
            return f"{end} an error at {line}:\n{code}\n{errors.splitlines()[-1]}"
        return "\n".join([f"{end} this error:", *errors.splitlines()[-3:]])


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _read(file: IO[bytes], start: int = 0, end: int = MAX_OUTPUT) -> str:
    file.seek(start)
    text = file.read(max(end - start, 0)).decode(errors="replace")
    return re.sub(_STYLE, "", text)
