"""The guards on a project's files: which are closed, and how to find, read and save the others."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from lessons._shared.atomic import write_atomically
from lessons._shared.keys import STAND_IN

MAX_BYTES = 5_000_000  # in a file that is read whole

_CLOSED = re.compile(r"\.git|\.envrc|.*\.env|\.env[._~-].*")
_LIBRARY_FOLDERS = {"node_modules", "site-packages", ".venv", "venv"}
_LIBRARY_SIGNS = ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"]  # in a folder of any name


def is_closed(name: str) -> bool:
    """Is this the name of a .env file, or of .git? Those hold keys, and hooks that git runs."""
    name = name.casefold()
    on_windows = name.partition(":")[0].rstrip(". ")  # there, ".env. " and ".env::$DATA" are .env
    return bool(_CLOSED.fullmatch(name) or _CLOSED.fullmatch(on_windows))


def inside(path: str | Path, root: Path = Path()) -> Path:
    """Return where the path really leads. Raise if that is outside the root, or is closed."""
    root = root.resolve()
    real = Path(os.path.realpath(root / path))  # follows each ".." and each link
    is_loop = Path(os.path.realpath(real)) != real  # at a loop it gives up, leaving links behind
    if is_loop or not real.is_relative_to(root):
        raise PermissionError(f"{path} is outside the project")
    if any(map(is_closed, [Path(path).name, *real.relative_to(root).parts])):
        raise PermissionError(f"{path} is closed: .env files and .git are private")
    return real


def walk(
    folder: str | Path, skipped: list[str], wanted: Callable[[os.DirEntry[str]], bool] | None = None
) -> Iterator[str]:
    """Yield the full path of each file below the folder. Note in `skipped` what is passed over.

    Closed names are left out with no note, and no link is followed. With `wanted`, that function
    alone says which entries are open, and it may let in a link to a file.
    """
    top = os.path.realpath(folder)

    def skip(path: str, why: object) -> None:
        skipped.append(f"{Path(path).relative_to(top).as_posix()} ({why})")

    def below(folder: str) -> Iterator[str]:
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            return skip(folder, error.strerror)

        for entry in entries:
            is_open = wanted(entry) if wanted else not is_closed(entry.name)
            if not is_open or entry.name == "__pycache__":
                continue
            if entry.is_file(follow_symlinks=bool(wanted)):  # not a pipe, which would never end
                yield entry.path
            elif entry.is_symlink() or os.path.realpath(entry) != entry.path:  # or a junction
                skip(entry.path, "a link")
            elif _is_library(entry):
                skip(entry.path, "libraries or a cache")
            elif entry.name.startswith(".") and not wanted:  # such as .ssh
                skip(entry.path, "hidden")
            elif entry.is_dir():
                yield from below(entry.path)

    return below(top)


def _is_library(folder: os.DirEntry[str]) -> bool:
    signs = [os.path.join(folder, name) for name in _LIBRARY_SIGNS]
    return folder.name in _LIBRARY_FOLDERS or any(map(os.path.exists, signs))


def read_text(path: str | Path) -> str:
    """Return a file's text, with plain line endings, and without the mark that Notepad may add."""
    if os.path.getsize(path) > MAX_BYTES:
        raise ValueError(f"it is over {MAX_BYTES} bytes; split it")
    try:
        text = Path(path).read_text("utf-8-sig")
        if "\0" not in text:  # as in UTF-16
            return text
    except UnicodeDecodeError:
        pass
    raise ValueError("it is not UTF-8 text; the user can save it as UTF-8")


def import_nothing_from_here() -> None:
    """`python -m` imports from the current folder first. Take that off Python's list of places."""
    sys.path[:] = [folder for folder in sys.path if Path(folder).resolve() != Path.cwd()]


def check_stand_in(before: bytes, after: bytes) -> None:
    """The model reads a stand-in where a file has the key. To write that back would lose it."""
    if after.count(STAND_IN.encode()) > before.count(STAND_IN.encode()):
        raise ValueError(f"{STAND_IN} only stands for a hidden key; edit the text around it")


def save(path: Path, data: bytes) -> None:
    """Write the whole file or nothing, and make any missing folders."""
    if STAND_IN.encode() in data:
        check_stand_in(path.read_bytes() if path.is_file() else b"", data)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, data)
