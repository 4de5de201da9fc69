"""Ask git what it holds: which files it could bring back, and whether it would give a secret away.

A command may have written the repository's settings. So use only requests that start no other
program, and the system's own git.
"""

import functools
import hashlib
import os
import re
import subprocess
from collections.abc import Callable
from pathlib import Path

from lessons._shared.safety import project

_PASSWORD = re.compile(r"https?://[^/\s]+@|(extraheader|password|token)=")


def _git(folder: Path, request: str) -> str | None:
    """Return what git prints, or None if it fails or is not installed."""
    words = ["env", "git", "-c", "core.fsmonitor=", *request.split()]
    variables = {"PATH": os.defpath, "GIT_ALLOW_PROTOCOL": "none"}
    done = subprocess.run(words, cwd=folder, env=variables, capture_output=True)
    return None if done.returncode else os.fsdecode(done.stdout)


@functools.cache  # a long history is slow to list. `changed` differs after a commit or an add.
def _contents(folder: Path, changed: float) -> list[str | None]:
    named = "rev-list --objects --all --reflog --indexed-objects"
    every = "cat-file --batch-all-objects --batch-check --unordered"
    return [_git(folder, request) for request in (named, every, "config --list --local --includes")]


def holds_a_secret(git: Path, closed: list[Path], is_closed: Callable[[Path], bool]) -> bool:
    """Was a closed file ever committed or added here, or is there a password in the settings?"""
    named, every, settings = _contents(git.parent, git.stat().st_mtime)
    if named is None or every is None or settings is None:  # we cannot tell
        return True
    for path in {Path(line.partition(" ")[2]) for line in named.split("\n")}:
        if any(map(project.is_closed, path.parts)) or is_closed(git.parent / path):
            return True

    # After `git add .` and `git reset`, a file's bytes are still there, under no name.
    digests = [_digest(file) for file in closed if file.is_file() and os.access(file, os.R_OK)]
    is_nameless = any(digest in every and digest not in named for digest in digests)
    return is_nameless or bool(_PASSWORD.search(settings))


def not_in_git(folder: Path, files: list[Path]) -> list[Path]:
    """Return the files that `git restore` could not bring back as they are now."""
    rows = re.findall(r"\d+ (\w+) \d\t([^\0]+)", _git(folder, "ls-files --stage -z") or "")
    known = {folder / name: digest for digest, name in rows}
    return [file for file in files if file not in known or known[file] != _digest(file)]


def _digest(file: Path) -> str:
    """Return git's name for these bytes."""
    with file.open("rb") as opened:
        data = opened.read(100_000_000)  # a larger file just gets a name that git does not know
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()
