"""Puppet: play the model, and see how little it is told."""

import contextlib
import io
import textwrap
from unittest import mock

import agent
from lessons.puppet import ask_person

NOTICE = """
Each request holds everything again, and nothing else: a model has no memory, and never sees your
Python. All that it can do is write text, which the loop reads as a call or as the answer.

The loop noticed the missing brace, and wrapped the broken text in JSON that a server will
accept. It did not notice the lie: a reply with no call ends the loop, and is what the user sees.
To play the model yourself, run python -m lessons.puppet "What is 6 * 7?"
"""

_TYPED = """\
calculate {"expression": "6 * 7"
calculate {"expression": "6 * 7"}
It is 41.
"""


def play() -> None:
    print("Without --demo, you type what follows each model> yourself.")
    messages = [{"role": "system", "content": "Use the tools when they help."}]
    screen = io.StringIO()
    with mock.patch("sys.stdin", io.StringIO(_TYPED)), contextlib.redirect_stdout(screen):
        agent.run_agent("What is 6 * 7?", ask=ask_person, messages=messages, tools=["calculate"])

    for line in screen.getvalue().splitlines():
        line = line.replace(agent.ALLOWED_MATH, "...")  # to fit the screen
        print(textwrap.fill(line, 99, subsequent_indent=" " * 6))
