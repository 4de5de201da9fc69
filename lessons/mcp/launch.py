"""Stand between the SDK and a server: `python launch.py COMMAND ARGUMENT ...`.

The SDK would read one line forever, and would leave running what a server has started. So this
passes on lines up to a limit, and ends with the server's whole process group. (On Windows, the SDK
sees to that.) It runs as a script, without the project or any library on its path.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading
from typing import Any

MAX_BYTES = 32_000_000
TOO_LONG = f"it sent a message of over {MAX_BYTES} bytes, which is the limit"


def _run(command: list[str]) -> None:
    program = command[0]
    if sys.platform == "win32":  # where npx is really npx.cmd
        program = shutil.which(program) or program
    try:
        server = subprocess.Popen([program, *command[1:]], stdout=subprocess.PIPE)
    except OSError as error:
        advice = f'Is {command[0]!r} installed? Put its arguments in "args".'
        print(f"{error.strerror}. {advice}", file=sys.stderr, flush=True)
        return

    passing = threading.Thread(target=_pass_on_lines, args=[server.stdout], daemon=True)
    passing.start()
    server.wait()
    passing.join(1)  # for its last line; what it has left running may keep the pipe open


def _pass_on_lines(output: Any) -> None:
    with contextlib.suppress(OSError):  # the agent has gone
        for line in iter(lambda: output.readline(MAX_BYTES + 1), b""):
            if len(line) > MAX_BYTES:
                print(f"\nStopped: {TOO_LONG}.", file=sys.stderr, flush=True)
                _end()
            sys.stdout.buffer.write(line)
            sys.stdout.buffer.flush()


def _end() -> None:
    if sys.platform != "win32":
        os.killpg(os.getpid(), signal.SIGKILL)  # the SDK has given us a group of our own
    os._exit(0)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: None)  # that is for the server; wait for it
    _run(sys.argv[1:])
    _end()
