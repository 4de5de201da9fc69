"""A tool that runs commands, each with your consent. A part of the workspace lesson.

Problem: a command can do anything you can, and no list of bad words will catch them all.
Idea:    a person reads each command first. AN APPROVED COMMAND IS NOT CONFINED: it starts in the
         root, but --deny and --allow-host mean nothing to it, and it can read your .env.
Try:     python -m lessons.workspace --root . --shell "Which Python version is installed?"
Watch:   the y/N question. Answer no, and see what the model is told.
"""

import contextlib
import io
import locale
import os
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import agent
from agent import Json

_MAX_COMMAND = 2000  # characters: more than that, and nobody reads before typing y
_MAX_OUTPUT = 20_000  # bytes


class Shell:
    def __init__(self, root: Path, timeout: float) -> None:
        self._root, self._timeout = root, timeout

    def run_command(self, command: str) -> Json:
        """Run a shell command in the workspace, if the user agrees. It cannot read any input."""
        _approve(command)
        process = subprocess.Popen(
            command,
            shell=True,
            cwd=self._root,
            env=_environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # a group of its own, so that its children can be ended too
        )
        output = bytearray()
        reader = threading.Thread(target=_drain, args=(process.stdout, output), daemon=True)
        try:
            reader.start()
            result: Json = {"exit_status": process.wait(self._timeout)}
        except subprocess.TimeoutExpired:
            result = {"exit_status": None, "note": f"timed out after {self._timeout:g} seconds"}
        finally:  # on Ctrl-C too
            _end(process)
        reader.join(1)
        text = output[:_MAX_OUTPUT].decode(locale.getpreferredencoding(False), "replace")
        mark = f"\n[cut after {_MAX_OUTPUT} bytes]" if len(output) > _MAX_OUTPUT else ""
        return result | {"output": text + mark}


def _approve(command: str) -> None:
    if len(command) > _MAX_COMMAND:
        raise ValueError(f"the command is over {_MAX_COMMAND} characters; do it in parts")
    shown = agent.printable(repr(command))  # repr, so that no line break or escape hides a part
    question = f"The model wants to run this, not confined to the workspace:\n  {shown}\n"
    print(f"{question}Run it? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise PermissionError("the user declined this command")


def _environment() -> dict[str, str]:
    secret = re.compile("KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)
    return {
        name: value
        for name, value in os.environ.items()
        if not secret.search(name) and "[API key]" not in agent.printable(value)
    }


def _drain(pipe: io.BufferedReader, output: bytearray) -> None:
    """Keep the start and throw the rest away: a command whose pipe is full would stall."""
    with pipe:
        while piece := pipe.read1(65536):
            output += piece[: _MAX_OUTPUT + 1 - len(output)]


def _end(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        if process.poll() is None:
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):  # all gone already
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
