"""Run a server, and when it ends, end whatever it has left running. Windows needs no such help.

The SDK starts this in a process group of its own. It ends that group only if the server hangs.
"""

import os
import signal
import subprocess
import sys

if __name__ == "__main__" and sys.platform != "win32":
    signal.signal(signal.SIGTERM, lambda *_: None)  # that is for the server; wait for it
    try:
        subprocess.run(sys.argv[1:])
    except OSError as error:
        advice = f'Is {sys.argv[1]!r} installed? Put its arguments in "args".'
        print(f"{error.strerror}. {advice}", file=sys.stderr, flush=True)
    os.killpg(os.getpid(), signal.SIGKILL)
