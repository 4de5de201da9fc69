"""Match paths against a pattern of --deny. A part of the workspace lesson."""

import os
from pathlib import Path

from lessons._shared.safety.ignored import HOW_TO_GET_IT, can_read_patterns, read_patterns
from lessons._shared.safety.project import plain_name
from lessons.workspace.lines import same_at_start


class Pattern:
    """A folder to start from, and the names below it: keys/*/*.pem is keys, then * and *.pem."""

    def __init__(self, root: Path, text: str) -> None:
        if not can_read_patterns():
            raise ValueError(f"--deny {text} is a pattern, which needs: {HOW_TO_GET_IT}")
        text = text.strip("'")  # cmd.exe hands over single quotes as they are
        text = text.replace(os.sep, "/").rstrip("/")
        if is_bare(text):  # a bare *.pem is for any depth
            text = f"**/{text}"

        folder = Path(text)
        while has_wildcard(str(folder)):
            folder = folder.parent
        self._spec = read_patterns(["/" + folded(Path(text).relative_to(folder)).as_posix()])
        self.last_name = folded(Path(text)).name

        self._anywhere = text.startswith("**/")  # in a place added by --allow, too

        # /keys/*.pem is a full path to a shell, and starts at the root to git. Deny both.
        readings = [root / folder, root / folder.as_posix().lstrip("/")]
        self.folders = [Path(os.path.realpath(reading)) for reading in readings]

    def matches(self, path: Path) -> bool:
        """Does it match this path, or a folder that the path is in?"""
        names = folded(path).parts
        for folder in self.folders:
            start = folded(folder).parts
            shared = same_at_start(start, names)
            is_inside = shared == len(start)
            below = names[shared:]
            spellings = ["/".join(below), "/".join(map(plain_name, below))]
            if (is_inside or self._anywhere) and any(map(self._spec.match_file, spellings)):
                return True
        return False


def is_bare(text: str) -> bool:
    """Is it only a name, with no folder before it?"""
    name = text.replace(os.sep, "/").rstrip("/")
    return "/" not in name and name not in ("", ".", "..")


def has_wildcard(text: str) -> bool:
    return any(sign in text for sign in "*?[")


def folded(path: Path) -> Path:
    return Path(str(path).casefold())  # on macOS, SECRET opens secret; denying both is safe
