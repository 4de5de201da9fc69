import sys

from lessons.workspace import files

sys.modules[__name__] = files
