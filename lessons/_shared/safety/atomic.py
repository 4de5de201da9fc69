"""Replace a file all at once."""

import contextlib
import glob
import os
import shutil
import sys
import zlib
from functools import partial
from pathlib import Path


def write_atomically(path: Path, data: bytes, *, private: bool = False) -> None:
    """Write beside the file, then rename: a crash leaves the old file or the new, never half.

    A file that exists keeps its owner and mode. With `private`, a new one is for its owner alone.
    """
    path = Path(os.path.realpath(path))  # write through a link, and keep the link
    exists = path.exists()
    if exists and not (path.is_file() and os.access(path, os.W_OK)):
        raise PermissionError(f"{path} is read-only, or not a file")  # a rename would not care

    temporary = path.with_name(f"{_start_of_copy(path)}{os.urandom(4).hex()}.tmp")
    mode = 0o600 if private or exists else 0o666
    try:
        with open(temporary, "xb", opener=partial(os.open, mode=mode)) as file:
            if exists:
                _copy_owner(path, file.fileno())
                shutil.copymode(path, temporary)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def remove_unfinished_copies(path: Path) -> None:
    """A kill during a save leaves its copy. Call this only while nobody else can be saving."""
    path = Path(os.path.realpath(path))
    for copy in path.parent.glob(f"{glob.escape(_start_of_copy(path))}{'[0-9a-f]' * 8}.tmp"):
        copy.unlink()


def _start_of_copy(path: Path) -> str:
    """A copy is visible, and named after its file. A long name is truncated, to leave room."""
    return f"{path.name[:40]}.saving-{zlib.crc32(os.fsencode(path.name)):08x}"


def _copy_owner(path: Path, descriptor: int) -> None:
    if sys.platform != "win32":
        old = path.stat()
        with contextlib.suppress(OSError):  # any member of the group may do the first
            os.fchown(descriptor, -1, old.st_gid)
            os.fchown(descriptor, old.st_uid, -1)  # only root may give a file away
