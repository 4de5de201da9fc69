import sys

from lessons.workspace import web

sys.modules[__name__] = web
