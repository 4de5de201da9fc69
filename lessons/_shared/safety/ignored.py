"""Read patterns as git does: in .gitignore files, in --deny, and in a search's glob."""

import contextlib
import functools
import importlib.util
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

HOW_TO_GET_IT = "python -m pip install pathspec"
_FOLDER, _FILE = "\x01", "\x02"


def can_read_patterns() -> bool:
    return importlib.util.find_spec("pathspec") is not None


def read_patterns(lines: Iterable[str]) -> Any:
    """Return a pathspec.GitIgnoreSpec. As git does, pass over a line that is no pattern."""
    from pathspec import GitIgnoreSpec

    spec = GitIgnoreSpec([])
    for line in lines:
        with contextlib.suppress(ValueError, re.error):
            spec += GitIgnoreSpec.from_lines([line])
    return spec


def ignoring(top: Path) -> Callable[[str], bool]:
    """Return a test of a full path, by the .gitignore files from `top` down.

    What they name may be secret. So without pathspec, the test raises at the first such file.
    """

    @functools.cache
    def patterns_in(folder: Path) -> Any:
        file = folder / ".gitignore"
        if not os.path.isfile(file) or not os.access(file, os.R_OK):
            return None
        if not can_read_patterns():
            problem = "A project with a .gitignore cannot be searched or listed without pathspec."
            raise ImportError(f"{problem} Tell the user to run: {HOW_TO_GET_IT}")
        return read_patterns(map(_marked, file.read_text("utf-8-sig", "replace").splitlines()))

    def is_ignored(path: str) -> bool:
        mark = _FOLDER if os.path.isdir(path) else _FILE
        names = Path(path).relative_to(top).parts
        for depth in reversed(range(len(names))):  # the deepest file wins
            patterns = patterns_in(top.joinpath(*names[:depth]))
            if patterns:
                verdict = patterns.check_file("/".join(names[depth:]) + mark).include
                if verdict is not None:
                    return bool(verdict)
        return False

    return is_ignored


def _marked(line: str) -> str:
    """To pathspec, "!*/" also brings back the files in a folder. To git, only the folder itself.

    So each pattern and each path gets a mark at its end, and nothing below a match is a match.
    """
    line = re.sub(r"(?<!\\) +$", "", line)
    pattern = re.sub(r"(^!?|/)\*\*$", r"\1**/*", line.removesuffix("/"))
    return pattern + (_FOLDER if line.endswith("/") else f"[{_FOLDER}{_FILE}]")
