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
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):  # all gone already
            os.killpg(process.pid, signal.SIGKILL)
    if process.stdin:
        process.stdin.close()
    process.wait()
