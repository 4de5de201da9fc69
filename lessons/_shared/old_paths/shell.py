import sys

from lessons.workspace import shell

sys.modules[__name__] = shell
