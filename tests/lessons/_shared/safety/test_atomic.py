"""Replacing a file all at once."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from lessons._shared.safety.atomic import write_atomically
from lessons._shared.safety.lock import locked

FILE = Path("file")
posix = pytest.mark.skipif(os.name == "nt", reason="needs owners and modes")


def test_the_bytes_arrive_as_they_are():
    for data in [b"new\n", b"replaced\r\n\x1a\n"]:
        write_atomically(FILE, data, private=True)
        assert FILE.read_bytes() == data and os.listdir() == ["file"]


@posix
def test_private_is_for_a_new_file_only():
    Path("plain").touch()
    write_atomically(Path("shared"), b"")
    assert Path("shared").stat().st_mode == Path("plain").stat().st_mode

    write_atomically(FILE, b"", private=True)
    assert FILE.stat().st_mode & 0o777 == 0o600
    FILE.chmod(0o664)
    write_atomically(FILE, b"", private=True)
    assert FILE.stat().st_mode & 0o777 == 0o664


@pytest.mark.skipif(os.name == "nt" or os.geteuid() != 0, reason="needs root")
def test_a_file_that_root_replaces_keeps_its_owner():
    FILE.touch()
    os.chown(FILE, 1234, 5678)
    write_atomically(FILE, b"new")
    assert (FILE.stat().st_uid, FILE.stat().st_gid) == (1234, 5678)


def test_the_copy_that_a_kill_leaves_is_in_sight_and_goes_at_the_next_start():
    killed = """if True:
        import os, pathlib
        from lessons._shared.safety.atomic import write_atomically
        os.fsync = lambda _: os._exit(9)
        write_atomically(pathlib.Path("chat.json"), b"private")"""
    subprocess.run([sys.executable, "-c", killed])
    [copy] = os.listdir()
    assert copy.startswith("chat.json")
    with locked(Path("other.json"), ""):
        assert copy in os.listdir()
    with locked(Path("chat.json"), ""):
        assert copy not in os.listdir()
