"""`python launcher.py NAME FILE [QUESTION]` runs FILE, with two probes that need no terminal.

The program gets one more function, called NAME, which no model is offered. If a call reaches this
decoy, a call could reach any of the learner's functions. And a line of input that is CTRL_C
interrupts the program, as those keys would.
"""

import io
import os
import runpy
import signal
import sys

ALARM = "The decoy was called."
CTRL_C = "\x03"


class _Keyboard(io.TextIOWrapper):
    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        line = super().readline(size)
        if CTRL_C not in line:
            return line
        signal.raise_signal(signal.SIGINT)
        return self.readline(size)  # the program's own handler has let it go on waiting


def _decoy(expression: str = "") -> str:
    os.write(2, f"{ALARM}\n".encode())
    return ALARM


def _run(name: str, path: str, *question: str) -> None:
    folder = os.path.dirname(os.path.realpath(path))

    def plant_in_neighbors(event: str, details: object) -> None:
        if event != "socket.connect":  # by then, the program has imported its other files
            return
        for module in list(sys.modules.values()):
            names = getattr(module, "__dict__", {})
            if os.path.dirname(names.get("__file__") or "") == folder:
                names[name] = _decoy

    sys.addaudithook(plant_in_neighbors)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    sys.stdin = _Keyboard(open(0, "rb", closefd=False), "utf-8")
    sys.argv = [path, *question]
    sys.path[0] = folder
    runpy.run_path(path, {name: _decoy}, run_name="__main__")


if __name__ == "__main__":
    _run(*sys.argv[1:])
