"""A tool that runs commands, each with your consent. A part of the workspace lesson.

Problem: a command can do anything you can, and no list of bad words will catch them all.
Idea:    a person reads each command first. AN APPROVED COMMAND IS NOT CONFINED: it starts in the
         root, but --deny and --allow-host mean nothing to it, and it can read your .env.
Try:     python -m lessons.workspace --root . --shell "Which Python version is installed?"
Watch:   the y/N question. Answer no, and see what the model is told.
"""

import io
import locale
import os
import re
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

import agent
from agent import Json
from lessons._shared.consent import agrees
from lessons._shared.processes import kill_with_children

SHELL = "cmd.exe" if sys.platform == "win32" else "/bin/sh"

_MAX_COMMAND = 2000  # characters: more than that, and nobody reads before typing y
_MAX_OUTPUT = 20_000  # bytes
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)


class Shell:
    def __init__(self, root: Path, timeout: float) -> None:
        self._root = root
        self._timeout = timeout

    def run_command(self, command: str) -> Json:
        """Run a shell command in the workspace, if the user agrees. It cannot read any input."""
        if len(command) > _MAX_COMMAND:
            raise ValueError(f"the command is over {_MAX_COMMAND} characters; do it in parts")
        # With !r, no line break or escape code can hide a part of the command.
        what = f"The model wants to run this, not confined to the workspace:\n  {command!r}"
        if not agrees(what, "Run it?"):
            raise PermissionError("the user declined this command")

        process = _start(command, self._root)
        output = _Output()
        reader = threading.Thread(target=output.read, args=[process.stdout], daemon=True)
        try:
            reader.start()
            result: Json = {"exit_status": process.wait(self._timeout)}
        except subprocess.TimeoutExpired:
            result = {"exit_status": None, "note": f"timed out after {self._timeout:g} seconds"}
        finally:  # on Ctrl-C too
            kill_with_children(process)
        reader.join(1)
        result["output"] = output.text()
        return result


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
        data = self._kept.copy()
        if self._dropped:
            mark = f"\n[cut: {self._dropped} bytes]\n".encode()
            data = data[: self._HALF] + mark + data[self._HALF :]
        return data.decode(locale.getpreferredencoding(False), "replace")


# ---- Leaving nothing running ----

# A signal such as SIGTERM ends Python without running any `finally`. But it does close our pipes,
# so a watcher waits beside the command for that to happen, and then ends the whole group.
_WITH_WATCHER = """
exec 3<&0 </dev/null                              # move our pipe to 3; the command gets no input
( (read _ <&3; kill -KILL 0) >/dev/null 2>&1 & )  # the watcher
exec /bin/sh -c "$1" 3<&-                         # the command
"""


def _start(command: str, folder: Path) -> subprocess.Popen[bytes]:
    options: dict[str, Any] = {
        "cwd": folder,
        "env": _environment(),
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
    }
    if sys.platform == "win32":
        return subprocess.Popen(command, shell=True, stdin=subprocess.DEVNULL, **options)
    return subprocess.Popen(
        ["/bin/sh", "-c", _WITH_WATCHER, "sh", command],
        stdin=subprocess.PIPE,
        start_new_session=True,  # a group of its own, so that its children can be ended too
        **options,
    )
