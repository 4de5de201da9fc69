"""One further idea per entry, each built on agent.py. README.md gives the reading order."""

import importlib.util
import os
import sys
from collections.abc import Callable
from pathlib import Path

# Lets `lessons.history` and its kin be imported by their short names too.
__path__.append(os.path.join(os.path.dirname(__file__), "_shared", "old_paths"))


def scene(name: str) -> Callable[[], None]:
    """Return a lesson's --demo. Its script is _scenes/NAME.py, which is read only if it plays."""

    def play() -> None:
        from lessons._scenes import perform

        perform(name)

    return play


def _refuse_another_agent() -> None:
    """Python looks for `agent` in the current folder first. A student's file must not run there."""
    spec = None if "agent" in sys.modules else importlib.util.find_spec("agent")
    if spec and not (spec.origin and b"def run_program(" in Path(spec.origin).read_bytes()):
        place = spec.origin or "the folder named agent"
        print(f"Error: {place} hides mini-agent's own agent.py. Rename it.", file=sys.stderr)
        sys.exit(2)


_refuse_another_agent()
