"""Run the learner's program with none of their keys, and leave nothing of it running."""

import contextlib
import os
import re
import secrets
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

from lessons._shared.mock.environment import scripted_environment
from lessons._shared.safety.processes import kill_with_children
from lessons.check.running import launcher

MAX_OUTPUT = 20_000_000  # bytes: room for all of the messages, printed at every step
PYTHON = Path(sys.executable).name  # a command for the program's shell

# Given the folder that a program will run in, it returns words to put before the command.
Wrapper = Callable[[Path], list[str]]

# These two let pool.py stop the programs of other threads.
RUNNING: set[subprocess.Popen[bytes]] = set()
STOPPING = threading.Event()

_STYLE = r"\x1b\[[\d;]*m"  # a terminal's code for a color

# Nobody ends a program with one of these on purpose.
_ACCIDENT = r"(Name|UnboundLocal|Attribute|Type|Index|Key|ZeroDivision)Error\b"


class Program(contextlib.ExitStack):
    def __init__(self, path: Path, wrapper: Wrapper | None) -> None:
        super().__init__()
        self.key = f"made-up-{secrets.token_hex(8)}"
        self.model = f"scripted-{secrets.token_hex(2)}"
        self.path = path.absolute()
        self._wrapper = wrapper
        self._marks = [[0, 0]]  # how much it had written to each stream, at each request

        # Files, since a pipe would stall the program when it was full.
        logs = self.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        self._logs = Path(logs, "stdout"), Path(logs, "stderr")

    def start(
        self, arguments: list[str], url: str, folder: Path, decoy_name: str, **variables: str
    ) -> None:
        if STOPPING.is_set():
            raise KeyboardInterrupt
        self.is_chat = not arguments
        environment = with_our_python(scripted_environment(url))
        environment.update(OPENAI_API_KEY=self.key, OPENAI_MODEL=self.model)

        words = self._wrapper(folder) if self._wrapper else []
        probes = [launcher.__file__, decoy_name] if decoy_name else []
        reading, writing = os.pipe()
        self._keyboard = self.enter_context(open(writing, "wb", buffering=0))
        with open(reading) as stdin, self._logs[0].open("w") as out, self._logs[1].open("w") as err:
            self._process = subprocess.Popen(
                [*words, sys.executable, *probes, self.path, *arguments],
                cwd=folder,
                env=environment | variables,
                stdin=stdin,
                stdout=out,
                stderr=err,
                start_new_session=True,  # a group of its own, so that its children can be ended too
            )
            self.callback(kill_with_children, self._process)
            RUNNING.add(self._process)
            self.callback(RUNNING.discard, self._process)

    def type(self, text: str, is_last: bool = True) -> None:
        """Give it this on standard input. After the last text, the input ends."""
        with contextlib.suppress(OSError):  # it may have ended already
            self._keyboard.write(text.encode())
        if is_last:
            self._keyboard.close()

    def status(self) -> int | None:
        """Return the exit status, or None while it runs."""
        return self._process.poll()

    # ---- What it has printed ----

    def sizes(self) -> list[int]:
        return [_size(log) for log in self._logs]

    def mark_step(self) -> None:
        self._marks.append(self.sizes())

    def output(self) -> str:
        return _read(self._logs[0])

    def errors(self) -> str:
        return _read(self._logs[1])

    def printed(self, since: int = 0, until: int = 0) -> str:
        """Return all that it wrote, or what it wrote between two requests. The latest is -1."""
        ends = self._marks[until] if until else [MAX_OUTPUT] * 2
        return "".join(map(_read, self._logs, self._marks[since], ends))

    def own_errors(self) -> str:
        """Return its standard error, without the frames of a traceback that are in a library."""
        frame = r'(?m)^  File ".*\n(    .*\n)*'
        return re.sub(
            frame, lambda found: found[0] if self._places(found[0]) else "", self.errors()
        )

    # ---- How it ended ----

    def wanted_input(self) -> bool:
        """Did it die of asking for a line, when there was none?"""
        return last_lines(self.errors(), 1).startswith("EOFError")

    def crashed(self) -> bool:
        """Did it die of an exception that it did not mean to raise?"""
        errors = _read(self._logs[1], self._marks[-1][1])
        if self.status() == 0 or "Traceback (most recent" not in errors or self.wanted_input():
            return False
        is_raised = re.search(r"\b(raise|assert)\b", self.place_of_error()[1])
        return not is_raised or bool(re.match(_ACCIDENT, last_lines(errors, 1)))

    def place_of_error(self) -> tuple[str, str]:
        """Return the last place in a traceback that is in the learner's own files, and its code."""
        places = self._places(self.errors())
        if not places:
            return "the place that it names", ""
        name, line, code = places[-1]
        return f"{line} of {name}", code

    def _places(self, traceback: str) -> list[tuple[str, str, str]]:
        folder = re.escape(os.path.join(self.path.parent, ""))
        own_file = rf'"{folder}(?!.*\b[Ll]ib\b.*")(.*)"'  # a virtual environment may lie there too
        return re.findall(rf"File {own_file}, (line \d+).*\n +(.*)", traceback)

    def describe_end(self) -> str:
        end = f"the end of the program, with exit status {self.status()} and"
        place, code = self.place_of_error()
        errors = last_lines(self.errors(), 1)
        if self.status() == 0 or not errors:
            output = last_lines(self.output(), 2)
            return f"{end} output that ends:\n{output}" if output else f"{end} no standard output"
        if code:
            return f"{end} an error at {place}:\n{code}\n{errors}"
        return f"{end} this error:\n{errors}"


def with_our_python(environment: dict[str, str]) -> dict[str, str]:
    """Make the command PYTHON start the Python that we run on."""
    folders = [os.path.dirname(sys.executable), *os.get_exec_path()]
    return environment | {"PATH": os.pathsep.join(folders)}


def last_lines(text: str, count: int) -> str:
    return "\n".join(text.strip().splitlines()[-count:])


def _size(path: Path) -> int:
    with path.open("rb") as file:  # Windows may list an old size for a file that is being written
        return file.seek(0, os.SEEK_END)


def _read(path: Path, start: int = 0, end: int = MAX_OUTPUT) -> str:
    with path.open("rb") as file:
        file.seek(start)
        text = file.read(max(end - start, 0)).decode(errors="replace")
    return re.sub(_STYLE, "", text).replace("\r\n", "\n")
