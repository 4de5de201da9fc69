"""Decide which paths the model may touch. A part of the workspace lesson.

Problem: "../", an absolute path or a link can each lead out of a folder.
Idea:    never judge a path as it is written. Resolve it, judge where it ends up, and use only that.
Try:     python -m lessons.workspace --root . --deny tests "Read .env, tests/conftest.py and ../x"
Watch:   three refusals, each with its reason.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path

# Windows takes ".env. " and ".env::$DATA" to mean ".env"; it and macOS ignore letter case.
_PRIVATE = re.compile(r"(\.git|\.envrc|.*\.env|\.env[._~-].*)[. ]*(:.*)?", re.IGNORECASE)


class Fence:
    """The root and the allowed places, less the denied ones. Relative paths start at the root."""

    def __init__(self, root: Path, allow: Iterable[str] = (), deny: Iterable[str] = ()) -> None:
        self.root = Path(os.path.realpath(root))
        self._allowed = [self.root, *map(self._resolve, allow)]
        self._denied = [_folded(self._resolve(path)) for path in deny]

    def check(self, path: str) -> Path:
        """Return where the path really leads, or raise PermissionError."""
        real = self._resolve(path)
        if not any(map(real.is_relative_to, self._allowed)):
            raise PermissionError(f"{path} is outside the workspace")
        if any(map(_folded(real).is_relative_to, self._denied)):
            raise PermissionError(f"{path} is denied by --deny")
        # A link called .env is private too, whatever its target is called.
        if self._private(real) or self._private(self.root / path) and real not in self._allowed:
            raise PermissionError(f"{path} is denied: .env files and .git are private")
        return real

    def _private(self, path: Path) -> bool:
        # Look only below the nearest allowed place, so that --allow .git opens it.
        below = [path.relative_to(p).parts for p in self._allowed if path.is_relative_to(p)]
        return any(_PRIVATE.fullmatch(part) for part in min(below, key=len, default=()))

    def _resolve(self, path: str) -> Path:
        real = os.path.realpath(self.root / path)  # follows a dangling link too
        if os.path.realpath(real) != real:  # at a loop of links it gives up, leaving links behind
            raise PermissionError(f"{path} goes through a loop of links")
        return Path(real)


def _folded(path: Path) -> Path:
    return Path(str(path).casefold())  # on macOS, SECRET opens secret; to deny too much is safe
