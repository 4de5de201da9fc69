"""Tell the user something, even with --quiet. The text may hold a model's or a stranger's words."""

import sys

import agent


def tell(text: str) -> None:
    print(agent.printable(text), file=sys.stderr, flush=True)


def warn(text: str) -> None:
    tell(f"Warning: {text}")
