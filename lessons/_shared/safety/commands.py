"""Run a shell command: with no secrets and no keyboard, within limits, leaving nothing behind."""

import codecs
import contextlib
import io
import locale
import os
import re
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from agent import Json, hide_keys
from lessons._shared.safety.consent import require
from lessons._shared.safety.keys import safe_environment
from lessons._shared.safety.processes import kill_with_children
from lessons._shared.safety.steering import new_steering_files_set_aside

SHELL = "cmd.exe" if sys.platform == "win32" else "/bin/sh"

_ENCODING = "utf-8" if sys.platform == "win32" else locale.getpreferredencoding(False)
_MAX_COMMAND = 2000  # characters: more than that, and nobody reads before typing y

# Nobody could type in an editor. With this one, a bare `git commit` fails at once, and says why.
_NO_EDITOR = dict.fromkeys(["EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR"], "false")

_ESCAPE_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")  # for a color, say
_REDRAWN = re.compile(r"(?m)^.+(\r|\x1b\[[01]?G)(?=[^\r\n])")  # a progress bar's earlier states


def approve(command: str, always: set[str] | None = None) -> None:
    """Show the command, and raise PermissionError unless the user agrees."""
    if len(command) > _MAX_COMMAND:
        raise ValueError(f"the command is over {_MAX_COMMAND} characters; do it in parts")
    if SHELL == "cmd.exe" and "\n" in command.rstrip():
        raise ValueError("cmd.exe would run only the first line; join the lines with &&")

    lines = command.removesuffix("\n").split("\n")
    if len(lines) > 1:  # with numbers, no line can pose as a part of our prompt
        lines = [f"{number}| {line}" for number, line in enumerate(lines, 1)]
    shown = "\n  ".join(["The model wants to run this, not confined to the project:", *lines])
    require(shown, "Run it?", always=always)


def run_command(
    command: str, folder: Path, timeout: float, limit: int, wrapper: Sequence[str] = ()
) -> Json:
    """Return its "exit_status", up to `limit` characters of its "output", and perhaps a "note".

    `wrapper` is a program that starts the shell, with its flags: a sandbox. Nobody has read such
    a command, so a new AGENTS.md or the like that it leaves in the folder is renamed.
    """
    output = _Output(limit)
    watching = new_steering_files_set_aside(folder) if wrapper else contextlib.nullcontext()
    with watching, _running(command, folder, wrapper) as (process, has_jobs):
        reader = threading.Thread(target=output.read, args=[process.stdout], daemon=True)
        reader.start()
        result: Json = {"exit_status": None}
        try:
            result["exit_status"] = process.wait(timeout)
            if has_jobs():
                result["note"] = "background jobs were ended: nothing outlives its command"
        except subprocess.TimeoutExpired:
            result["note"] = f"timed out after {timeout:g} seconds"
    reader.join(1)
    result["output"] = output.text()
    return result


class _Output:
    """The start of the output and its end, where the error or the summary usually is."""

    def __init__(self, limit: int) -> None:
        self._half = limit // 2
        self._start = ""  # empty until there is too much
        self._end = ""
        self._dropped = 0

    def read(self, pipe: io.BufferedReader) -> None:
        decoder = codecs.getincrementaldecoder(_ENCODING)("replace")
        with pipe:  # read it all: a command whose pipe is full would stall
            for piece in iter(pipe.read1, b""):
                self._add(decoder.decode(piece))

    def _add(self, piece: str) -> None:
        # Tidy before cutting, and with the text before it: a key or a code may span two pieces.
        text = _REDRAWN.sub("[redrawn] ", self._end + piece)
        text = hide_keys(_ESCAPE_CODE.sub("", text))
        if not self._start and len(text) > 2 * self._half:
            self._start, text = text[: self._half], text[self._half :]
        if self._start:
            self._dropped += len(text[: -self._half])
            text = text[-self._half :]
        self._end = text

    def text(self) -> str:
        mark = f"\n[cut: {self._dropped} characters]\n" if self._dropped else ""
        return self._start + mark + self._end


# ---- Leaving nothing running ----

# A signal such as SIGTERM ends Python without running any `finally`. But it does close our pipes,
# so a watcher waits for that to happen, and then ends the command and all that it has started.
# Each `_running` yields the process, and a function that says whether it has left jobs behind.
_Running = Iterator[tuple[subprocess.Popen[bytes], Callable[[], bool]]]

if sys.platform == "win32":

    @contextlib.contextmanager
    def _running(command: str, folder: Path, wrapper: Sequence[str]) -> _Running:
        if wrapper:
            raise OSError("a command cannot be confined on Windows")
        watcher = subprocess.Popen(
            [sys.executable, "-I", "-S", Path(__file__).with_name("windows.py"), command],
            cwd=folder,
            # Python ignores the code page.
            env=safe_environment() | _NO_EDITOR | {"PYTHONIOENCODING": "utf-8"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            creationflags=subprocess.CREATE_NO_WINDOW,
        )
        assert watcher.stdin and watcher.stderr
        with watcher.stderr as report:
            try:
                yield watcher, lambda: report.read(4) == b"jobs"
            finally:  # on Ctrl-C too
                watcher.stdin.close()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    watcher.wait(2)
                kill_with_children(watcher)

else:
    _WATCH = 'read group && { read _; kill -s KILL -- "-$group"; } 2>/dev/null'
    _TELL_THE_WATCHER_AND_RUN = 'echo $$ >&0; exec "$@" </dev/null'

    @contextlib.contextmanager
    def _running(command: str, folder: Path, wrapper: Sequence[str]) -> _Running:
        watch = [SHELL, "-c", _WATCH]
        with subprocess.Popen(watch, stdin=subprocess.PIPE, start_new_session=True) as watcher:
            process = subprocess.Popen(
                [SHELL, "-c", _TELL_THE_WATCHER_AND_RUN, "sh", *wrapper, SHELL, "-c", command],
                cwd=folder,
                env=safe_environment() | _NO_EDITOR,
                stdin=watcher.stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,  # a group of its own, so that its children can be ended too
            )
            try:
                yield process, lambda: _group_exists(process.pid)
            finally:  # on Ctrl-C too
                kill_with_children(process)

    def _group_exists(group: int) -> bool:
        try:
            os.killpg(group, 0)  # signal 0 only asks
        except (ProcessLookupError, PermissionError):
            return False
        return True
