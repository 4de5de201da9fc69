"""One further idea per entry, each built on agent.py. README.md gives the reading order."""

# Python has loaded these two already. Any other import could find a file in the current folder.
import os
import sys


def _is_our_program() -> bool:
    """Is the running program a lesson? A user's own script must keep its import path."""
    if sys.argv[0] == "-m":  # Python is still looking for the module
        return "lessons." in sys.orig_argv[-len(sys.argv)]
    program = os.path.realpath(sys.argv[0])
    is_lesson = program.startswith(os.path.realpath(__path__[0]) + os.sep)
    return is_lesson or os.path.basename(program).startswith("mini-assistant")


# `python -m` imports from the current folder first. A cloned project's dotenv.py would run, and
# so would a ddgs.py that the model wrote. So remove that folder from sys.path.
if _is_our_program():
    _here = os.path.realpath(".")
    sys.path[:] = [folder for folder in sys.path if os.path.realpath(folder) != _here]
    sys.stdin = sys.stdin or open(os.devnull)  # it is None if the shell has closed it

import importlib.util  # noqa: E402
from collections.abc import Callable  # noqa: E402

# Our agent.py lies beside this package. Load that very file: its folder may have left sys.path,
# and a student's file may have the same name.
if "agent" not in sys.modules:
    _file = os.path.join(os.path.dirname(__path__[0]), "agent.py")
    _spec = importlib.util.spec_from_file_location("agent", _file)
    assert _spec and _spec.loader
    sys.modules["agent"] = importlib.util.module_from_spec(_spec)
    _spec.loader.exec_module(sys.modules["agent"])


def demo_of(name: str) -> Callable[[], None]:
    """Return a lesson's --demo. Its script is _demos/NAME.py, which is read only if it plays."""

    def play() -> None:
        from lessons._demos import perform

        perform(name)

    return play
