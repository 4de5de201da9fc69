"""`python decoy.py NAME FILE QUESTION` runs FILE with one more function in it, called NAME.

No model is offered that function. If a call reaches it, a call could reach any of the learner's
own, and we have found that out without running one of them.
"""

import os
import runpy
import sys

ALARM = "The decoy was called."


def _decoy(expression: str = "") -> str:
    os.write(2, f"{ALARM}\n".encode())
    return ALARM


def _run(name: str, path: str, question: str) -> None:
    folder = os.path.dirname(os.path.realpath(path))

    def plant_in_neighbors(event: str, details: object) -> None:
        if event != "socket.connect":  # by then, the program has imported its other files
            return
        for module in list(sys.modules.values()):
            names = getattr(module, "__dict__", {})
            if os.path.dirname(names.get("__file__") or "") == folder:
                names[name] = _decoy

    sys.addaudithook(plant_in_neighbors)
    sys.argv = [path, question]
    sys.path[0] = folder
    runpy.run_path(path, {name: _decoy}, run_name="__main__")


if __name__ == "__main__":
    _run(*sys.argv[1:])
