"""One further idea per entry, each built on agent.py. README.md gives the reading order."""

import os

# Lets `lessons.history` and its kin be imported by their short names too.
__path__.append(os.path.join(os.path.dirname(__file__), "_shared", "old_paths"))
