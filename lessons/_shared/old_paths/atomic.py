import sys

from lessons._shared import atomic

sys.modules[__name__] = atomic
