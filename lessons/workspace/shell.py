"""A tool that runs commands, each with your consent. A part of the workspace lesson.

Problem: a command can do anything you can, and no list of bad words will catch them all.
Idea:    a person reads each command first. AN APPROVED COMMAND IS NOT CONFINED: it starts in the
         root, but --deny and --allow-host mean nothing to it, and it can read your .env.
Try:     python -m lessons.workspace --root . --shell "Which Python version is installed?"
Watch:   the y/N question. Answer "no, use uv", and see what the model is told.
"""

from collections.abc import Callable
from pathlib import Path

from agent import Json
from lessons._shared.safety import commands
from lessons._shared.safety.commands import SHELL as SHELL

_MAX_OUTPUT = 20_000  # characters


class Shell:
    """With a `wrapper`, which returns a sandbox's command line, the user is not asked."""

    def __init__(
        self,
        root: Path,
        timeout: float,
        *,
        wrapper: Callable[[], list[str]] = list,
        on_run: Callable[[], None] = lambda: None,
    ) -> None:
        self._root = root
        self._timeout = timeout
        self._wrapper = wrapper
        self._always: set[str] = set()
        self._on_run = on_run

    def run_command(self, command: str) -> Json:
        sandbox = self._wrapper()
        if not sandbox:
            commands.approve(command, self._always)
        self._on_run()
        return commands.run_command(command, self._root, self._timeout, _MAX_OUTPUT, sandbox)

    run_command.__doc__ = (
        f"Run a {SHELL} command in the workspace. "
        "It cannot read any input, and its background jobs end with it."
    )
