"""Run the learner's program with none of their keys, and leave nothing of it running."""

import contextlib
import os
import re
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from lessons._shared.environment import scripted_environment
from lessons._shared.processes import kill_with_children
from lessons.check import decoy

MAX_OUTPUT = 20_000_000  # bytes: room for all of the messages, printed at every step
PYTHON = Path(sys.executable).name  # a command for the program's shell

# Given the folder that a program will run in, it returns words to put before the command.
Wrapper = Callable[[Path], list[str]]

_STYLE = r"\x1b\[[\d;]*m"  # a terminal's code for a colour

# Nobody ends a program with one of these on purpose.
_ACCIDENT = r"(?m)^(Name|UnboundLocal|Attribute|Type|Index|Key|ZeroDivision)Error\b"


class Program(contextlib.ExitStack):
    def __init__(
        self,
        path: Path,
        question: str,
        url: str,
        decoy_name: str = "",
        folder: Path | None = None,
        wrapper: Wrapper | None = None,
    ) -> None:
        """It runs in `folder`, or else in its own."""
        super().__init__()
        self.key = f"made-up-{secrets.token_hex(8)}"
        self.model = f"scripted-{secrets.token_hex(2)}"
        self._path = path.absolute()
        self._marks = [(0, 0)]  # how much it had written to each stream, at each request

        environment = scripted_environment(url)
        environment.update(OPENAI_API_KEY=self.key, OPENAI_MODEL=self.model)
        folders = [os.path.dirname(sys.executable), *os.get_exec_path()]
        environment["PATH"] = os.pathsep.join(folders)

        # Files, since a pipe would stall the program when it was full.
        logs = self.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        self._stdout = Path(logs, "stdout")
        self._stderr = Path(logs, "stderr")
        reading, writing = os.pipe()
        self._keyboard = self.enter_context(open(writing, "wb", buffering=0))

        folder = folder or self._path.parent
        words = wrapper(folder) if wrapper else []
        launcher = [decoy.__file__, decoy_name] if decoy_name else []
        with open(reading) as stdin, self._stdout.open("w") as out, self._stderr.open("w") as err:
            self._process = subprocess.Popen(
                [*words, sys.executable, *launcher, self._path, question],
                cwd=folder,
                env=environment,
                stdin=stdin,
                stdout=out,
                stderr=err,
                start_new_session=True,  # a group of its own, so that its children can be ended too
            )
            self.callback(kill_with_children, self._process)

    def type(self, text: str) -> None:
        """Give it this on standard input, which then ends."""
        with self._keyboard, contextlib.suppress(OSError):  # it may have ended already
            self._keyboard.write(text.encode())

    def status(self) -> int | None:
        """Return the exit status, or None while it runs."""
        return self._process.poll()

    def output_size(self) -> int:
        return sum(self._sizes())

    def mark_step(self) -> None:
        self._marks.append(self._sizes())

    def _sizes(self) -> tuple[int, int]:
        return _size(self._stdout), _size(self._stderr)

    def since_last_request(self) -> str:
        out, error = self._marks[-1]
        return _read(self._stdout, out) + _read(self._stderr, error)

    def last_two_steps(self) -> tuple[str, str]:
        """Return all that it wrote between its last two requests, and all that it wrote after."""
        (out_start, error_start), (out_end, error_end) = self._marks[-2:]
        out = _read(self._stdout, out_start, out_end)
        errors = _read(self._stderr, error_start, error_end)
        return out + errors, self.since_last_request()

    def called_decoy(self) -> bool:
        return decoy.ALARM in _read(self._stderr)

    def output(self) -> str:
        return _read(self._stdout)

    def wanted_input(self) -> bool:
        """Did it die of asking for a line, when there was none?"""
        return "\nEOFError" in self._last_frame()

    def crashed(self) -> bool:
        """Did it die of an exception that it did not mean to raise?"""
        frame = self._last_frame()
        if not frame or self.wanted_input():
            return False
        return bool(re.search(_ACCIDENT, frame)) or not re.search(r"\b(raise|assert)\b", frame)

    def _last_frame(self) -> str:
        errors = _read(self._stderr, self._marks[-1][1])
        if self.status() == 0 or "Traceback (most recent call last)" not in errors:
            return ""
        return errors.rpartition('  File "')[2]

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


def _size(path: Path) -> int:
    with path.open("rb") as file:  # Windows may list an old size for a file that is being written
        return file.seek(0, os.SEEK_END)


def _read(path: Path, start: int = 0, end: int = MAX_OUTPUT) -> str:
    with path.open("rb") as file:
        file.seek(start)
        text = file.read(max(end - start, 0)).decode(errors="replace")
    return re.sub(_STYLE, "", text).replace("\r\n", "\n")
