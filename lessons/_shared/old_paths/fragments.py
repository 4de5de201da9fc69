import sys

from lessons.streaming import fragments

sys.modules[__name__] = fragments
