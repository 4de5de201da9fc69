"""End a program that we started, and all that it has started."""

import contextlib
import os
import signal
import subprocess
import sys


def kill_with_children(process: subprocess.Popen[bytes]) -> None:
    """Except on Windows, the process must have been started with start_new_session=True."""
    if sys.platform == "win32":
        if process.poll() is None:
            command = ["taskkill", "/T", "/F", "/PID", str(process.pid)]
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                subprocess.run(command, capture_output=True, timeout=10)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):  # all gone already
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()  # if that failed, end at least this one, or the wait would be forever
    if process.stdin:
        with contextlib.suppress(OSError):  # closing sends what is left, and nobody reads it
            process.stdin.close()
    process.wait()
