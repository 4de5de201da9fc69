"""A tool that runs commands, each with your consent. A part of the workspace lesson.

Problem: a command can do anything you can, and no list of bad words will catch them all.
Idea:    a person reads each command first. AN APPROVED COMMAND IS NOT CONFINED: it starts in the
         root, but --deny and --allow-host mean nothing to it, and it can read your .env.
Try:     python -m lessons.workspace --root . --shell "Which Python version is installed?"
Watch:   the y/N question. Answer "no, use uv", and see what the model is told.
"""

import contextlib
import io
import locale
import os
import re
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

import agent
from agent import Json
from lessons._shared.consent import require
from lessons._shared.processes import kill_with_children
from lessons.workspace.cuts import _key_at_end, _key_at_start

SHELL = "cmd.exe" if sys.platform == "win32" else "/bin/sh"

_ENCODING = "utf-8" if sys.platform == "win32" else locale.getpreferredencoding(False)
_MAX_COMMAND = 2000  # characters: more than that, and nobody reads before typing y
_MAX_OUTPUT = 20_000  # bytes
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)


class Shell:
    def __init__(self, root: Path, timeout: float) -> None:
        self._root = root
        self._timeout = timeout
        self._always: set[str] = set()

    def run_command(self, command: str) -> Json:
        if len(command) > _MAX_COMMAND:
            raise ValueError(f"the command is over {_MAX_COMMAND} characters; do it in parts")
        if SHELL == "cmd.exe" and "\n" in command.rstrip():
            raise ValueError("cmd.exe would run only the first line; join the lines with &&")
        require(_describe(command), "Run it?", always=self._always)

        output = _Output()
        with _running(command, self._root) as (process, has_jobs):
            reader = threading.Thread(target=output.read, args=[process.stdout], daemon=True)
            reader.start()
            result: Json = {"exit_status": None}
            try:
                result["exit_status"] = process.wait(self._timeout)
                if has_jobs():
                    result["note"] = "background jobs were ended: nothing outlives its command"
            except subprocess.TimeoutExpired:
                result["note"] = f"timed out after {self._timeout:g} seconds"
        reader.join(1)
        result["output"] = output.text()
        return result

    run_command.__doc__ = (
        f"Run a {SHELL} command in the workspace, if the user agrees. "
        "It cannot read any input, and its background jobs end with it."
    )


def _describe(command: str) -> str:
    lines = command.removesuffix("\n").split("\n")
    if len(lines) > 1:  # with numbers, no line can pass for a word of ours
        lines = [f"{number}| {line}" for number, line in enumerate(lines, 1)]
    return "\n  ".join(["The model wants to run this, not confined to the workspace:", *lines])


def _environment() -> dict[str, str]:
    variables = {}
    for name, value in os.environ.items():
        is_secret = _SECRET_NAME.search(name) or "[API key]" in agent.printable(value)
        # A cloned project's .env could set BASH_ENV, and so run code that you were never shown.
        is_from_env_file = agent.set_by_env_file(name)
        if not is_secret and not is_from_env_file:
            variables[name] = value
    return variables


class _Output:
    """The start of the output and its end, where the error or the summary usually is."""

    _HALF = _MAX_OUTPUT // 2

    def __init__(self) -> None:
        self._kept = bytearray()
        self._dropped = 0

    def read(self, pipe: io.BufferedReader) -> None:
        with pipe:  # read it all: a command whose pipe is full would stall
            for piece in iter(pipe.read1, b""):
                self._kept += piece
                extra = max(len(self._kept) - _MAX_OUTPUT, 0)
                del self._kept[self._HALF : self._HALF + extra]
                self._dropped += extra

    def text(self) -> str:
        if not self._dropped:
            return self._kept.decode(_ENCODING, "replace")
        start = self._kept[: self._HALF].decode(_ENCODING, "replace")
        end = self._kept[self._HALF :].decode(_ENCODING, "replace")
        before = _key_at_end(start)
        after = _key_at_start(end)
        mark = f"\n[cut: {before + self._dropped + after} bytes]\n"
        return start[: len(start) - before] + mark + end[after:]


# ---- Leaving nothing running ----

# A signal such as SIGTERM ends Python without running any `finally`. But it does close our pipes,
# so a watcher waits for that to happen, and then ends the command and all that it has started.
# Each `_running` yields the process, and a function that says whether it has left jobs behind.
_Running = Iterator[tuple[subprocess.Popen[bytes], Callable[[], bool]]]

if sys.platform == "win32":

    @contextlib.contextmanager
    def _running(command: str, folder: Path) -> _Running:
        watcher = subprocess.Popen(
            [sys.executable, "-I", "-S", Path(__file__).with_name("windows.py"), command],
            cwd=folder,
            env=_environment() | {"PYTHONIOENCODING": "utf-8"},  # Python ignores the code page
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
    _TELL_THE_WATCHER_AND_RUN = f'echo $$ >&0; exec {SHELL} -c "$1" </dev/null'

    @contextlib.contextmanager
    def _running(command: str, folder: Path) -> _Running:
        watch = [SHELL, "-c", _WATCH]
        with subprocess.Popen(watch, stdin=subprocess.PIPE, start_new_session=True) as watcher:
            process = subprocess.Popen(
                [SHELL, "-c", _TELL_THE_WATCHER_AND_RUN, "sh", command],
                cwd=folder,
                env=_environment(),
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
