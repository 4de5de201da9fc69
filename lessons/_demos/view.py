"""View: a coding run, first as text and then as a web page."""

from agent import Json
from lessons._demos import coder

NOTICE = """
The text above shows what the tools did. The page shows what the model was sent, with a bar for each
step. Each bar holds all of the one before it, since the model remembers nothing.

Go through the steps with the arrow keys. A failing test is red, and an edit is a diff.
"""

played: Json = {}  # the run's messages and tools, for the page


def play() -> None:
    played.update(coder.play())
