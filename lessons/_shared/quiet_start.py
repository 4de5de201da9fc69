"""Import this first, and Ctrl-C ends a lesson with no traceback while it is still loading.

`agent.main` sees to that once it runs. A program that only imports a lesson is left as it is.
"""

import os
import sys


def _a_lesson_is_starting() -> bool:
    if sys.argv[0] == "-m":  # so it is while Python imports the package that -m names
        module = sys.orig_argv[-len(sys.argv)]
        return module.removeprefix("-m").startswith("lessons.")
    return os.path.basename(sys.argv[0]).startswith("mini-assistant")


def _report(kind: type[BaseException], error: BaseException, traceback: object) -> None:
    if kind is not KeyboardInterrupt:
        _usual(kind, error, error.__traceback__)


_usual = sys.excepthook
if sys.argv and _a_lesson_is_starting():
    sys.excepthook = _report
