"""Say what the .gitignore files leave out of a search. A page may use it: it needs no extra."""

import functools
import os
from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path


def ignoring(top: Path) -> Callable[[str], bool]:
    """Return a test of a full path, by the .gitignore files from `top` down."""

    @functools.cache
    def lines_in(folder: Path) -> list[str]:
        file = folder / ".gitignore"
        is_readable = os.path.isfile(file) and os.access(file, os.R_OK)
        return file.read_text("utf-8-sig", "replace").splitlines() if is_readable else []

    def is_ignored(path: str) -> bool:
        is_folder = os.path.isdir(path)
        names = Path(path).relative_to(top).parts
        for depth in reversed(range(len(names))):  # the deepest file wins, and its last line
            below = "/" + "/".join(names[depth:])
            for line in reversed(lines_in(top.joinpath(*names[:depth]))):
                if _fits(line.removeprefix("!").rstrip(), below, is_folder):
                    return not line.startswith("!")
        return False

    return is_ignored


def _fits(line: str, path: str, is_folder: bool) -> bool:
    pattern = line.removesuffix("/")
    if pattern != line and not is_folder:
        return False
    if "/" not in pattern:  # a bare name is for any depth
        return fnmatchcase(path.rpartition("/")[2], pattern)
    pattern = "/" + pattern.removeprefix("/")
    if "**" in pattern:  # any number of folders, or none
        return fnmatchcase(path, pattern) or fnmatchcase(path, pattern.replace("/**/", "/"))
    return path.count("/") == pattern.count("/") and fnmatchcase(path, pattern)
