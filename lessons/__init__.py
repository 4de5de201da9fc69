"""One further idea per entry, each built on agent.py. README.md gives the reading order."""

import os
from collections.abc import Callable

# Lets `lessons.history` and its kin be imported by their short names too.
__path__.append(os.path.join(os.path.dirname(__file__), "_shared", "old_paths"))


def scene(name: str) -> Callable[[], None]:
    """Return a lesson's --demo. Its script is _scenes/NAME.py, which is read only if it plays."""

    def play() -> None:
        from lessons._scenes import perform

        perform(name)

    return play
