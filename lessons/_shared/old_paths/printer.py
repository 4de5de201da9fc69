import sys

from lessons.streaming import printer

sys.modules[__name__] = printer
