"""Put the lessons together: a streaming chat that works on your files.

Problem: each lesson adds one thing, and a real assistant needs them all at once.
Idea:    they combine, because each is passed into the same loop at a seam of its own.
Try:     python -m lessons.assistant --quiet --root my-project --max-steps 30
         then "Review the error handling". With these flags it can read, and change nothing.
Watch:   how little there is below. Then leave out --quiet: the trace is still run_agent's.
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import agent
from lessons import chat, compaction, workspace
from lessons.parallel import run_parallel
from lessons.streaming import stream_agent
from lessons.streaming.printer import Printer


def _run(first: str, ask: Callable[..., Any], args: argparse.Namespace) -> int:
    workspace.register(args)  # which tools there are
    ask = compaction.Compactor(ask, args.budget)  # what is sent
    answer = partial(stream_agent, observe=Printer(), run_calls=run_parallel)  # how a turn runs
    return chat.converse(first, ask, args, answer)  # whose `messages` list it is


def main() -> int:
    parser = argparse.ArgumentParser(description="A streaming chat that works on your files.")
    for lesson in (chat, compaction, workspace):
        lesson.add_flags(parser)
    return agent.main(run=_run, parser=parser, needs_question=False)


if __name__ == "__main__":
    sys.exit(main())
