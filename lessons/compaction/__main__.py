import argparse
import sys

import agent
from agent import Ask
from lessons import chat, demo_of
from lessons.compaction import Compactor, add_flags


def _run(first: str, ask: Ask, args: argparse.Namespace) -> int:
    return chat.converse(first, Compactor(ask, args.budget), args)


parser = argparse.ArgumentParser(description="Chat, sending less than is kept.")
chat.add_flags(parser)
add_flags(parser)
sys.exit(agent.main(run=_run, parser=parser, needs_question=False, demo=demo_of("compaction")))
