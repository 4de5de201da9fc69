"""Keep a long conversation within the context window: the limit on the tokens of one request.

Problem: every request carries the whole conversation, until it costs too much or does not fit.
Idea:    send less than you keep. Past a budget, send stubs (just the start) of old results, or a
         summary in place of old messages. The `messages` list itself is never changed. Compact
         rarely, and free a lot of room each time, since a changed prefix defeats prompt caching.
Try:     python -m lessons.compaction --demo               (no key)
         python -m lessons.compaction --budget 3000        then ask five or six questions
Watch:   for "Compacted". /history still shows every message.

    kept:  system, turn 1, turn 2, turn 3, turn 4
    sent:  system, a summary,      turn 3, turn 4

Read short.py, which is the idea on one page. The rest is for real use: view.py builds what is
sent, choices.py decides what to leave out, summary.py asks for a summary, and compactor.py
remembers all that from one request to the next.
"""

import argparse

from lessons.compaction.compactor import BUDGET, Compactor

__all__ = ["Compactor", "add_flags"]


def add_flags(parser: argparse.ArgumentParser) -> None:
    about = "send at most about this many characters (%(default)s)"
    parser.add_argument("--budget", metavar="N", type=int, default=BUDGET, help=about)
