"""List the files below a folder, inside the fence. A part of the workspace lesson."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pathspec import GitIgnoreSpec

from lessons.workspace.fence import Fence


class _GitIgnore(NamedTuple):
    folder: str
    for_files: GitIgnoreSpec
    for_folders: GitIgnoreSpec


_Rules = list[_GitIgnore]  # the deepest first


def _walk(fence: Fence, start: Path) -> Iterator[tuple[str, _Rules]]:
    """Yield each file, with the rules over it. They are slow, so ask _is_ignored last of all."""
    rules: _Rules = []
    for folder in reversed(start.parents):
        if folder.is_relative_to(fence.root):
            rules = _rules_in(str(folder)) + rules

    if start.is_file():
        yield str(start), []
    elif _is_ignored(f"{start}{os.sep}", rules):  # it was asked for by name
        yield from _below(fence, str(start), [])
    else:
        yield from _below(fence, str(start), rules)


def _below(fence: Fence, folder: str, rules: _Rules) -> Iterator[tuple[str, _Rules]]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        yield folder + os.sep, rules  # whoever opens it learns what is wrong
        return

    rules = _rules_in(folder) + rules
    for entry in entries:
        is_link = entry.is_symlink()
        needs_check = is_link or fence._may_close(entry.name)  # the full check is slow
        if needs_check and not fence._real_if_open(entry.path):
            continue

        is_file = os.path.isfile(entry) if is_link else entry.is_file()
        if is_file:  # not a pipe: to read that would never end
            yield entry.path, rules
        elif _is_plain_folder(entry.path) and not _is_ignored(entry.path + os.sep, rules):
            yield from _below(fence, entry.path, rules)


def _is_plain_folder(path: str) -> bool:
    """A link to a folder, or a Windows junction, could lead out, or round in a circle."""
    return os.path.isdir(path) and os.path.realpath(path) == path


def _is_ignored(path: str, rules: _Rules) -> bool:
    """A folder's path must end in a separator."""
    for folder, for_files, for_folders in rules:
        spec = for_folders if path.endswith(os.sep) else for_files
        verdict = spec.check_file(path.removeprefix(folder).removesuffix(os.sep)).include
        if verdict is not None:
            return verdict
    return False


def _rules_in(folder: str) -> _Rules:
    file = os.path.join(folder, ".gitignore")
    if os.path.islink(file) or not os.path.isfile(file) or not os.access(file, os.R_OK):
        return []
    lines = Path(file).read_text("utf-8-sig", "replace").splitlines()
    # The library cannot tell a folder from a file, and a line that ends in / is only for folders.
    for_files = _compile([line for line in lines if not line.rstrip().endswith("/")])
    for_folders = _compile([line.rstrip().removesuffix("/") for line in lines])
    return [_GitIgnore(os.path.join(folder, ""), for_files, for_folders)]


def _compile(lines: list[str]) -> GitIgnoreSpec:
    patterns: list[Any] = []
    for line in lines:
        with contextlib.suppress(ValueError, re.error):  # git passes over a broken line too
            patterns += GitIgnoreSpec.from_lines([line]).patterns
    return GitIgnoreSpec(patterns)
