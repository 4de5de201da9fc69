import sys

from lessons.chat import history

sys.modules[__name__] = history
