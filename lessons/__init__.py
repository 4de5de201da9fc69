"""One further idea per file, each built on agent.py. README.md gives the reading order."""
