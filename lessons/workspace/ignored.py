"""Say what the .gitignore files leave out of a search. A part of the workspace lesson."""

import contextlib
import functools
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec

_Test = Callable[[str], bool]


def _ignoring(top: Path) -> _Test:
    """Return a test of a full path, by the .gitignore files from `top` down."""

    rules_in = functools.cache(_rules_in)

    def is_ignored(path: str) -> bool:
        is_folder = os.path.isdir(path)
        for folder in Path(path).parents:  # the deepest file wins
            if not folder.is_relative_to(top):
                break
            spec = rules_in(folder, is_folder)
            verdict = spec.check_file(Path(path).relative_to(folder)).include
            if verdict is not None:
                return verdict
        return False

    return is_ignored


def _rules_in(folder: Path, for_folders: bool) -> GitIgnoreSpec:
    file = folder / ".gitignore"
    if os.path.islink(file) or not os.path.isfile(file) or not os.access(file, os.R_OK):
        return GitIgnoreSpec([])

    patterns: list[Any] = []
    for line in file.read_text("utf-8-sig", "replace").splitlines():
        # The library cannot tell a folder from a file, and a line that ends in / is for folders.
        if for_folders:
            line = line.rstrip().removesuffix("/")
        if not line.rstrip().endswith("/"):
            with contextlib.suppress(ValueError, re.error):  # git passes over a broken line too
                patterns += GitIgnoreSpec.from_lines([line]).patterns
    return GitIgnoreSpec(patterns)
