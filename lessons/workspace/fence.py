"""Decide which paths the model may touch. A part of the workspace lesson.

Problem: "../", an absolute path or a link can each lead out of a folder.
Idea:    never judge a path as it is written. Resolve it, judge where it ends up, and use only that.
Try:     python -m lessons.workspace --root . --deny "*.toml" "Read .env, pyproject.toml and ../x"
Watch:   three refusals, each with its reason.
"""

import fnmatch
import itertools
import os
import re
from collections.abc import Sequence
from pathlib import Path

from lessons._shared.safety.project import inside, is_closed, plain_name, real_path
from lessons.workspace.patterns import Pattern, folded, has_wildcard, is_bare


class Fence:
    """The root and the allowed places, less the denied ones. Relative paths start at the root."""

    def __init__(self, root: Path, allow: Sequence[str] = (), deny: Sequence[str] = ()) -> None:
        self.root = Path(os.path.realpath(root))
        self._allowed = [real_path(self.root / path) for path in allow]
        # A file can really be called [id].js, so a pattern counts as a plain path too.
        self._denied = {path: real_path(self.root / path) for path in deny}
        patterns = [path for path in deny if has_wildcard(path) or is_bare(path)]
        self._patterns = {path: Pattern(self.root, path) for path in patterns}

        # In a folder that is open, only such a name can be denied.
        names = [re.escape(place.name.casefold()) for place in self._denied.values()]
        names += [fnmatch.translate(pattern.last_name) for pattern in self._patterns.values()]
        self._suspect = re.compile("|".join(names)).fullmatch

    def check(self, path: str) -> Path:
        """Return where the path really leads, or raise PermissionError."""
        real = inside(path, self.root, self._allowed)
        if self.denies(self.root / path):
            raise PermissionError(f"{path} is denied by --deny")
        return real

    def opens(self, entry: os.DirEntry[str]) -> bool:
        """Judge an entry of an open folder. `check` is slow, so go by the name where we can."""
        name = entry.name.casefold()
        may_be_denied = self._suspect(name) or self._suspect(plain_name(name))
        if entry.is_symlink() or is_closed(name) or may_be_denied:
            try:
                return os.path.exists(self.check(entry.path))  # a link may lead nowhere
            except PermissionError:
                return False
        return True

    def denies(self, path: Path) -> bool:
        """Does --deny close this path, as it is written or where it leads?"""
        for each in map(Path, {os.path.abspath(path), os.path.realpath(path)}):
            if any(folded(each).is_relative_to(folded(place)) for place in self._denied.values()):
                return True
            if any(pattern.matches(each) for pattern in self._patterns.values()):
                return True
        return False

    def check_denied_places(self) -> None:
        """A mistyped --deny would protect nothing."""
        for path, place in self._denied.items():
            readings = [place]
            if has_wildcard(path):
                readings = self._patterns[path].folders
            elif is_bare(path) and not os.path.exists(place):
                readings += itertools.islice(self.root.rglob(Path(path).name), 1)
            if not any(os.path.exists(reading) for reading in readings):
                advice = "Relative paths start at the root"
                raise ValueError(f"--deny {path}: there is no {readings[0]}. {advice}")
