"""Hold a conversation.

Problem: each run of agent.py starts from nothing, so "now double that" means nothing to it.
Idea:    the `messages` list is the only memory there is. Pass the same list to every turn, and
         save it to pick up again tomorrow.
Try:     python -m lessons.chat --history chat.json      then "What is 6 * 7?", "Now double that"
Watch:   the second turn sends the whole first turn again. Press Ctrl-C in a turn: the chat goes on.

In short:

    messages = []
    while True:
        print(agent.run_agent(input("you> "), messages=messages))

The catch is that one bad message now spoils every later turn: after Ctrl-C, say, a call may have
no result. The rest deals with that, and can wait. history.py keeps the list valid and on disk,
refusals.py gets past a result that the provider will not take, and prompt.py reads input.
"""

import argparse
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import agent
from agent import AgentError, Json
from lessons.chat import history
from lessons.chat.lock import locked
from lessons.chat.prompt import read_lines
from lessons.chat.refusals import getting_past_refusals

_HELP = """\
Type a question, and press Enter. Ctrl-C stops a turn.
  /exit      leave; so does Ctrl-D (on Windows, perhaps Ctrl-Z and Enter)
  /history   show the messages so far
  /reset     forget them, in the history file too; the system prompt stays"""
_UNDO_HELP = "  /undo      put back the files that the last turn with writes changed"


def print_answer(question: str, **options: Any) -> None:
    agent.show_answer(agent.run_agent(question, **options))


def converse(
    first: str,
    ask: Callable[..., Any],
    args: argparse.Namespace,
    answer: Callable[..., object] = print_answer,
    *,
    undo: Callable[[], str] | None = None,
) -> int:
    """Chat until the input ends, and return the exit status of the last turn.

    `first` is a question to start with, or "". `answer` takes the arguments of `run_agent`, and
    shows the answer. `undo` is for tools that write files: it takes that back, and says so.
    """
    if args.demo and args.history:
        raise AgentError("The demo is scripted and keeps no history. Leave out --history.", 2)
    ask = getting_past_refusals(ask)
    lines = [first] if args.demo else read_lines(first)
    status = 0

    with locked(args.history):
        messages = history.resume(args.history, args.system)  # a list that can also save itself
        for line in lines:
            if line == "/exit":
                break
            try:
                if re.fullmatch(r"/\w+", line):
                    _obey(line, messages, undo)
                    continue
                # The whole lesson: every turn gets the same list.
                with history.turn(messages):
                    answer(line, messages=messages, ask=ask, max_steps=args.max_steps)
                status = 0
            except AgentError as error:
                print(f"Error: {error}", file=sys.stderr)
                status = error.status
            except KeyboardInterrupt:
                print("\nStopped. The chat goes on.", file=sys.stderr)
                status = 130
    return status


def _obey(command: str, messages: history.Saved, undo: Callable[[], str] | None) -> None:
    if command == "/history":
        for message in messages:
            _show(agent.as_text(message))
    elif command == "/reset":
        del messages[1:]
        messages.save()
    elif command == "/undo" and undo:
        report = undo()
        _show(report or "There is nothing to undo.")
        if report:  # or the model would go on believing in its changes
            note: Json = {"role": "user", "content": f"[The user ran /undo]\n{report}"}
            messages.append(note)
            messages.save()
    elif command == "/help":
        _show(f"{_HELP}\n{_UNDO_HELP}" if undo else _HELP)
    else:
        _show(f"No command {command}. Try /help.")


def _show(text: str) -> None:
    print(agent.printable_answer(text))


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--system", metavar="TEXT", help="use this system prompt")
    parser.add_argument("--history", metavar="FILE", type=Path, help="resume from and save here")


def _main() -> int:
    parser = argparse.ArgumentParser(description="Chat. Type /help for the commands.")
    add_flags(parser)
    return agent.main(run=converse, parser=parser, needs_question=False)
