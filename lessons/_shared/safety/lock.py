"""Keep a second program off a history or a recording: each would save over the other.

The lock is on a file beside it, since every save replaces it with a new file. The system
lets go of the lock when this process ends, so a kill does not leave it locked.
"""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from agent import AgentError
from lessons._shared.json_file import cannot_save
from lessons._shared.safety.atomic import remove_unfinished_copies


@contextlib.contextmanager
def locked(path: Path | None, advice: str) -> Iterator[None]:
    with contextlib.ExitStack() as at_the_end:
        try:
            if path:
                _lock(f"{os.path.realpath(path)}.lock", at_the_end)
                remove_unfinished_copies(path)
        except (BlockingIOError, FileExistsError):
            raise AgentError(f"Another run is using {path}. {advice}", 2) from None
        except OSError as error:
            raise cannot_save(Path(str(path)), error) from None
        yield


def _lock(name: str, at_the_end: contextlib.ExitStack) -> None:
    if sys.platform == "win32":  # there, a temporary file is deleted when it is closed
        file = os.open(name, os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
        at_the_end.callback(os.close, file)
    else:
        import fcntl

        file = os.open(name, os.O_CREAT | os.O_RDWR, 0o666)
        at_the_end.callback(os.close, file)
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.fstat(file).st_nlink == 0:  # its last owner deleted it just now
            _lock(name, at_the_end)
        else:
            at_the_end.callback(Path(name).unlink, missing_ok=True)
