"""Tools that find files, and lines in them. A part of the workspace lesson.

Problem: a model that can only list and read spends its steps and tokens on looking around.
Idea:    let it search. Bound the time and the result, and say what was left out: a model takes
         "no match" for a fact.
Try:     python -m lessons.workspace --root . "Where is read_reply called?"
Watch:   one call in the place of many reads.
"""

import math
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import regex  # like re, but a match can be given a time limit

import agent
from lessons._shared.safety.ignored import ignoring, read_patterns
from lessons._shared.safety.keys import PLACEHOLDER
from lessons._shared.safety.project import BinaryFile, read_text, walk
from lessons.workspace.fence import Fence

_MAX_ROWS = 200
_MAX_RESULT = 20_000  # characters
_MAX_WIDTH = 200  # characters of a line
_SECONDS = 30  # for a search
_SECONDS_A_FILE = 2
_Test = Callable[[str], bool]


class Search:
    """Each public method is a tool. They keep no state, so several may run at once."""

    def __init__(self, fence: Fence) -> None:
        self._fence = fence

    def search_files(self, pattern: str, path: str = ".", glob: str = "") -> str:
        """Find the lines that match, as path:number:line. Skips binary and .gitignored files.

        Args:
            pattern: A Python regular expression, for one line. Start with (?i) to ignore case.
            path: The folder or file to search.
            glob: Only files like this, such as *.py
        """
        skipped: list[str] = []
        return _bounded(self._matches(_Pattern(pattern), path, glob, skipped), skipped)

    def find_files(self, glob: str) -> str:
        """Find files by name. Skips what .gitignore names.

        Args:
            glob: Such as *.py, which is for any depth, or src/**/test_*.py
        """
        skipped: list[str] = []
        files = self._files(".", glob, skipped)
        names = (self._name(file) for file, is_ignored in files if not is_ignored(file))
        return _bounded(names, skipped)

    def _matches(
        self, pattern: "_Pattern", path: str, glob: str, skipped: list[str]
    ) -> Iterator[str]:
        keys = agent.secret_keys()
        for file, is_ignored in self._files(path, glob, skipped):
            try:
                text = read_text(file)
            except BinaryFile:
                continue
            except (OSError, ValueError) as error:
                if not is_ignored(file):
                    skipped.append(f"{self._name(file)} ({getattr(error, 'strerror', error)})")
                continue
            for key in keys:
                text = text.replace(key, PLACEHOLDER)  # or patterns could spell a key out
            if pattern.may_be_in(text) and not is_ignored(file):
                for row in pattern.rows(text):
                    yield f"{self._name(file)}:{row}"

    def _files(self, path: str, glob: str, skipped: list[str]) -> Iterator[tuple[str, _Test]]:
        """Yield each file, and the test of whether it is ignored. That is slow, so ask it last."""
        start = self._fence.check(path)
        if not (start.is_dir() or start.is_file()):
            raise FileNotFoundError(f"{path} is not a file or folder; list_dir shows what there is")
        wanted = _compile_glob(self._name(glob))
        deadline = time.monotonic() + _SECONDS

        is_ignored = ignoring(self._fence.root)
        if not start.is_relative_to(self._fence.root) or is_ignored(str(start)):
            is_ignored = ignoring(start)  # it was asked for by name

        def may_enter(entry: os.DirEntry[str]) -> bool:
            return self._fence.opens(entry) and not (entry.is_dir() and is_ignored(entry.path))

        for file in walk(start, skipped, may_enter) if start.is_dir() else [str(start)]:
            if time.monotonic() > deadline:
                raise TimeoutError
            # A model may write the glob from the root, or from `path`.
            names = {self._name(file), _relative(file, start)}
            if any(wanted.search(name, timeout=_SECONDS_A_FILE) for name in names):
                yield file, is_ignored

    def _name(self, file: str) -> str:
        return _relative(file, self._fence.root)


def _relative(path: str, folder: Path) -> str:
    start = str(folder).replace(os.sep, "/").removesuffix("/")
    return path.replace(os.sep, "/").removeprefix(f"{start}/")


class _Pattern:
    """Line by line is slow. So search a whole text first: most files have no match at all."""

    def __init__(self, text: str) -> None:
        # The library writes a repeat out in full, so (a{9999}){9999} would fill the memory.
        of_groups = [int(count) or 1 for count in regex.findall(r"\)\s*\{(\d+)", text)]
        of_others = [int(count) for count in regex.findall(r"(?<!\))\{(\d+)", text)]
        if math.prod(of_groups) * max([1, *of_others]) > 100_000:
            raise ValueError("the pattern repeats a part over 100000 times; use + or *")
        try:
            self._exact = regex.compile(text, regex.MULTILINE)
        except regex.error as error:
            raise ValueError(f"bad pattern: {error}; put \\ before a plain ( [ * + or ?") from None

        minds_other_lines = regex.search(r"\(\?<?!|\\[AZz]", text)
        self._rough = regex.compile("") if minds_other_lines else self._exact

    def may_be_in(self, text: str) -> bool:
        return bool(self._rough.search(text, timeout=_SECONDS_A_FILE))

    def rows(self, text: str) -> Iterator[str]:
        deadline = time.monotonic() + _SECONDS_A_FILE
        for number, line in enumerate(text.removesuffix("\n").split("\n"), 1):
            found = self._exact.search(line, timeout=max(deadline - time.monotonic(), 0))
            if found and found.start() < _MAX_WIDTH:
                yield f"{number}:{agent.cut(line, _MAX_WIDTH)}"
            elif found:
                yield f"{number}:[a long line; read it from start_column={found.start() + 1}]"


def _compile_glob(glob: str) -> regex.Pattern[str]:
    if glob.startswith(("!", "#", "../")) or glob.count("{") > 3:
        raise ValueError("give a glob for the files that you want in the workspace, such as *.py")
    glob = regex.sub(r"^\./", "/", glob)  # how a .gitignore says "at the top"
    spec = read_patterns(_without_braces(glob))
    parts = [each.regex.pattern for each in spec.patterns if each.regex]
    return regex.compile("|".join(parts))


def _without_braces(glob: str) -> list[str]:
    """*.{js,ts} is *.js and *.ts."""
    found = regex.fullmatch(r"(.*)\{([^{}]*,[^{}]*)\}(.*)", glob)
    if not found:
        return [glob]
    start, choices, end = found.groups()
    return [each for choice in choices.split(",") for each in _without_braces(start + choice + end)]


def _bounded(rows: Iterator[str], skipped: list[str]) -> str:
    kept: list[str] = []
    size = 0
    try:
        for row in rows:
            size += len(row) + 1
            if len(kept) == _MAX_ROWS or size > _MAX_RESULT:
                kept.append(f"[cut: there are more than these {len(kept)}; narrow the search]")
                break
            kept.append(row)
    except TimeoutError:
        kept.append("[stopped: it took too long; use a simpler pattern, or search fewer files]")

    result = "\n".join(kept) or "[no match]"
    if skipped:
        result += f"\n[not searched: {agent.cut(', '.join(skipped))}]"
    return result
