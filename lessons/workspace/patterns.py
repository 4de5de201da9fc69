"""Match paths against a pattern, much as .gitignore does. A part of the workspace lesson.

The search has a library for this. The fence cannot: it must hold where none is installed.
"""

import os
from fnmatch import fnmatchcase
from pathlib import Path

from lessons._shared.project import plain_name
from lessons.workspace.lines import _same_at_start


class _Pattern:
    """A folder to start from, and the names below it: keys/*/*.pem is keys, then * and *.pem."""

    def __init__(self, root: Path, text: str) -> None:
        text = text.strip("'")  # cmd.exe hands over single quotes as they are
        text = text.replace(os.sep, "/").rstrip("/")
        if _is_bare(text):  # a bare *.pem is for any depth
            text = f"**/{text}"

        folder = Path(text)
        while _has_wildcard(str(folder)):
            folder = folder.parent
        self._names = _folded(Path(text).relative_to(folder)).parts
        self.last_name = _folded(Path(text)).name

        self._anywhere = text.startswith("**/")  # in a place added by --allow, too

        # /keys/*.pem is a full path to a shell, and starts at the root to git. Deny both.
        readings = [root / folder, root / folder.as_posix().lstrip("/")]
        self.folders = [Path(os.path.realpath(reading)) for reading in readings]

    def matches(self, path: Path) -> bool:
        """Does it match this path, or a folder that the path is in?"""
        names = _folded(path).parts
        for folder in self.folders:
            start = _folded(folder).parts
            shared = _same_at_start(start, names)
            is_inside = shared == len(start)
            if (is_inside or self._anywhere) and _match(self._names, names[shared:]):
                return True
        return False


def _match(patterns: tuple[str, ...], names: tuple[str, ...]) -> bool:
    if not patterns:
        return True
    pattern, rest = patterns[0], patterns[1:]
    if pattern == "**":  # any number of folders, or none
        return any(_match(rest, names[skip:]) for skip in range(len(names) + 1))
    if not names:
        return False
    fits = fnmatchcase(names[0], pattern) or fnmatchcase(plain_name(names[0]), pattern)
    return fits and _match(rest, names[1:])


def _is_bare(text: str) -> bool:
    """Is it only a name, with no folder before it?"""
    name = text.replace(os.sep, "/").rstrip("/")
    return "/" not in name and name not in ("", ".", "..")


def _has_wildcard(text: str) -> bool:
    return any(sign in text for sign in "*?[")


def _folded(path: Path) -> Path:
    return Path(str(path).casefold())  # on macOS, SECRET opens secret; to deny too much is safe
