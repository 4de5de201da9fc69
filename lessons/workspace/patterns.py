"""Match paths against a pattern, much as .gitignore does. A part of the workspace lesson."""

import os
import re
from fnmatch import fnmatchcase
from pathlib import Path

from lessons.workspace.lines import _same_at_start


class _Pattern:
    """A folder to start from, and the names below it: keys/*/*.pem is keys, then * and *.pem."""

    def __init__(self, root: Path, text: str) -> None:
        text = text.strip("'")  # cmd.exe hands over single quotes as they are
        text = text.replace(os.sep, "/").rstrip("/")
        if "/" not in text:  # a bare *.pem is for any depth
            text = f"**/{text}"

        folder = Path(text)
        while _has_wildcard(str(folder)):
            folder = folder.parent
        self._names = _folded(Path(text).relative_to(folder)).parts

        # /keys/*.pem is a full path if it can be. If not, the slash means the root, as in git.
        if text.startswith("/") and (folder == Path("/") or not folder.exists()):
            folder = folder.relative_to("/")
        self.folder = Path(os.path.realpath(root / folder))
        self._anywhere = text.startswith("**/")  # in a place added by --allow, too

    def matches(self, path: Path) -> bool:
        """Does it match this path, or a folder that the path is in?"""
        folder = _folded(self.folder).parts
        names = _folded(path).parts
        shared = _same_at_start(folder, names)
        if shared < len(folder) and not self._anywhere:
            return False
        return _match(self._names, names[shared:])


def _match(patterns: tuple[str, ...], names: tuple[str, ...]) -> bool:
    if not patterns:
        return True
    pattern, rest = patterns[0], patterns[1:]
    if pattern == "**":  # any number of folders, or none
        return any(_match(rest, names[skip:]) for skip in range(len(names) + 1))
    if not names:
        return False
    fits = fnmatchcase(names[0], pattern) or fnmatchcase(_plain_name(names[0]), pattern)
    return fits and _match(rest, names[1:])


def _has_wildcard(text: str) -> bool:
    return any(sign in text for sign in "*?[")


def _folded(path: Path) -> Path:
    return Path(str(path).casefold())  # on macOS, SECRET opens secret; to deny too much is safe


def _plain_name(name: str) -> str:
    """Windows takes ".ENV", ".env. " and ".env::$DATA" all to mean ".env"."""
    return re.sub(r":.*", "", name).rstrip(". ").casefold()
