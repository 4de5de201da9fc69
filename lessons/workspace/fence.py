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
from collections.abc import Iterable
from pathlib import Path

from lessons.workspace.patterns import _folded, _has_wildcard, _is_bare, _Pattern, _plain_name

_PRIVATE = re.compile(r"\.git|\.envrc|.*\.env|\.env[._~-].*")


class Fence:
    """The root and the allowed places, less the denied ones. Relative paths start at the root."""

    def __init__(self, root: Path, allow: Iterable[str] = (), deny: Iterable[str] = ()) -> None:
        deny = list(deny)
        self.root = Path(os.path.realpath(root))
        self._allowed = [self.root] + [self._resolve(path) for path in allow]
        # A file can really be called [id].js, so a pattern counts as a plain path too.
        self._denied = {path: self._resolve(path) for path in deny}
        patterns = [path for path in deny if _has_wildcard(path) or _is_bare(path)]
        self._patterns = {path: _Pattern(self.root, path) for path in patterns}

        # In a folder that is open, only such a name can be closed.
        names = [re.escape(place.name.casefold()) for place in self._denied.values()]
        names += [fnmatch.translate(pattern.last_name) for pattern in self._patterns.values()]
        self._names_to_check = [_PRIVATE, *map(re.compile, names)]

    def check(self, path: str) -> Path:
        """Return where the path really leads, or raise PermissionError."""
        real = self._resolve(path)
        if not any(real.is_relative_to(place) for place in self._allowed):
            raise PermissionError(f"{path} is outside the workspace")

        # A link called key.pem or .env is closed too, whatever its target is called.
        written = self.root / path
        if self._is_denied(real) or self._is_denied(Path(os.path.normpath(written))):
            raise PermissionError(f"{path} is denied by --deny")
        if real not in self._allowed:
            if self._is_private(real) or self._is_private(written):
                raise PermissionError(f"{path} is denied: .env files and .git are private")
        return real

    def _real_if_open(self, path: str) -> Path | None:
        try:
            return self.check(path)
        except PermissionError:
            return None

    def _may_close(self, name: str) -> bool:
        """A quick look at a name, not a link, in an open folder. If not, `check` would open it."""
        spellings = {name.casefold(), _plain_name(name.casefold())}
        return any(rule.fullmatch(each) for rule in self._names_to_check for each in spellings)

    def _resolve(self, path: str) -> Path:
        real = os.path.realpath(self.root / path)  # follows a dangling link too
        if os.path.realpath(real) != real:  # at a loop of links it gives up, leaving links behind
            raise PermissionError(f"{path} goes through a loop of links")
        return Path(real)

    def _is_denied(self, path: Path) -> bool:
        for place in self._denied.values():
            if _folded(path).is_relative_to(_folded(place)):
                return True
        return any(pattern.matches(path) for pattern in self._patterns.values())

    def _is_private(self, path: Path) -> bool:
        # Look only below the nearest allowed place, so that --allow .git opens it.
        places = [place for place in self._allowed if path.is_relative_to(place)]
        if not places:
            return False
        nearest = max(places, key=lambda place: len(place.parts))
        for name in _folded(path.relative_to(nearest)).parts:
            if _PRIVATE.fullmatch(name) or _PRIVATE.fullmatch(_plain_name(name)):
                return True
        return False

    def _missing_places(self) -> list[Path]:
        missing = [place for place in self._allowed if not os.path.exists(place)]
        for path, place in self._denied.items():
            readings = [place]
            if _has_wildcard(path):
                readings = self._patterns[path].folders
            elif _is_bare(path) and not os.path.exists(place):
                readings += itertools.islice(self.root.rglob(Path(path).name), 1)
            if not any(os.path.exists(reading) for reading in readings):
                missing.append(readings[0])
        return missing
