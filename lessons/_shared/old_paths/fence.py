import sys

from lessons.workspace import fence

sys.modules[__name__] = fence
