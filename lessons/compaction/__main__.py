import argparse
import sys
from collections.abc import Callable
from typing import Any

import agent
from lessons import chat, scene
from lessons.compaction import Compactor, add_flags


def _run(first: str, ask: Callable[..., Any], args: argparse.Namespace) -> int:
    return chat.converse(first, Compactor(ask, args.budget), args)


parser = argparse.ArgumentParser(description="Chat, sending less than is kept.")
chat.add_flags(parser)
add_flags(parser)
sys.exit(agent.main(run=_run, parser=parser, needs_question=False, demo=scene("compaction")))
