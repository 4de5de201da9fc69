"""Hold a conversation.

Problem: each run of agent.py starts from nothing, so "now double that" means nothing to it.
Idea:    the `messages` list is the only memory there is. Pass the same list to every turn, and
         save it to pick up again tomorrow (history.py).
Try:     python -m lessons.chat --history chat.json      then "What is 6 * 7?", "Now double that"
Watch:   the second turn sends the whole first turn again. Press Ctrl-C in a turn: the chat goes on.
"""

import argparse
import io
import json
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import agent
from agent import AgentError, Json
from lessons.chat import history

_HELP = """\
Type one question on each line.
  /history   show the messages so far
  /reset     forget them, in the history file too; the system prompt stays
  /help      show this
Ctrl-C stops a turn. To leave, press Ctrl-D (on Windows, Ctrl-Z and Enter)."""


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--system", metavar="TEXT", help="use this system prompt")
    parser.add_argument("--history", metavar="FILE", type=Path, help="resume from and save here")


def print_answer(question: str, **options: Any) -> None:
    print(agent.printable(agent.run_agent(question, **options)))


def converse(
    first: str,
    ask: Callable[..., Any],
    args: argparse.Namespace,
    answer: Callable[..., object] = print_answer,
) -> int:
    """Chat until the input ends, and return the exit status of the last turn.

    `answer` takes the arguments of `run_agent`, and shows the answer.
    """
    if args.demo and args.history:
        raise AgentError("The demo is scripted and keeps no history. Leave out --history.", 2)
    messages = _begin(args.history, args.system)
    status = 0
    for line in [first] if args.demo else _lines(first):
        if line == "/history":
            for message in messages:
                print(agent.printable(json.dumps(message, ensure_ascii=False)))
            continue
        if line != "/reset" and re.fullmatch(r"/\w+", line):
            print(_HELP if line == "/help" else agent.printable(f"No command {line}. Try /help."))
            continue
        try:
            status = 0
            _turn(line, messages, answer, ask, args)
        except AgentError as error:
            print(f"Error: {error}", file=sys.stderr)
            status = error.status
        except KeyboardInterrupt:
            print("\nStopped. The chat goes on.", file=sys.stderr)
            status = 130
    return status


def _turn(
    line: str,
    messages: list[Json],
    answer: Callable[..., object],
    ask: Callable[..., Any],
    args: argparse.Namespace,
) -> None:
    before = len(messages)
    try:
        if line == "/reset":
            del messages[1:]
        else:
            answer(line, messages=messages, ask=ask, max_steps=args.max_steps)
    finally:  # however the turn ended, leave a history that the next one can send
        if len(messages) > before:
            history.repair(messages)
        if args.history:
            history.save(args.history, messages)


def _begin(path: Path | None, system: str | None) -> list[Json]:
    messages = history.load(path) if path else []
    if not messages or messages[0]["role"] != "system":
        messages.insert(0, {"role": "system", "content": agent.SYSTEM_PROMPT})
    if system is not None:
        messages[0]["content"] = system
    if path and not path.exists():
        history.save(path, messages)  # if it cannot be written, say so before a turn is paid for
    return messages


def _lines(first: str) -> Iterator[str]:
    if isinstance(sys.stdin, io.TextIOWrapper):  # run_agent refuses a line that was not UTF-8
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="surrogateescape")
    line = first or "\n"
    while line:
        if line.strip():
            yield line.strip()
        if sys.stdin.isatty():
            print("you> ", end="", file=sys.stderr, flush=True)
        line = sys.stdin.readline()
    if sys.stdin.isatty():
        print(file=sys.stderr)  # Ctrl-D leaves the cursor after the prompt


def main() -> int:
    parser = argparse.ArgumentParser(description="Chat, one question a line. Type /help for more.")
    add_flags(parser)
    return agent.main(run=converse, parser=parser, needs_question=False)
