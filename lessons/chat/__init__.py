"""Hold a conversation.

Problem: each run of agent.py starts from nothing, so "now double that" means nothing to it.
Idea:    the `messages` list is the only memory there is. Pass the same list to every turn, and
         save it to pick up again tomorrow.
Try:     python -m lessons.chat --demo        (no key)
         python -m lessons.chat --history chat.json      then "What is 6 * 7?", "Now double that"
Watch:   the second turn sends the whole first turn again. Press Ctrl-C in a turn: the chat goes on.

Read short.py: it holds the idea. The catch is that one bad message now spoils every later turn.
After Ctrl-C, say, a call may have no result. The rest deals with that: history.py
keeps the list valid, and refusals.py gets past a result that the provider will not take.
"""

import argparse
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import agent
from agent import AgentError, Ask, Json
from lessons._shared.safety.consent import ask_before_searches, failing_if_unanswered
from lessons._shared.safety.lock import locked
from lessons._shared.tables import temporary_tools
from lessons._shared.terminal import show_answer, tell
from lessons._shared.wire.pairing import calls_and_results
from lessons.chat import commands, history
from lessons.chat.going_on import goes_on
from lessons.chat.prompt import read_lines
from lessons.chat.refusals import getting_past_refusals

_STEP_CAP = 3  # the exit status of a turn that ran out of steps
_NOTHING_PRIVATE = {"calculate", "get_current_time", "web_search"}


def print_answer(question: str, **options: Any) -> None:
    show_answer(agent.run_agent(question, **options))


@failing_if_unanswered()
def converse(
    first: str,
    ask: Ask,
    args: argparse.Namespace,
    answer: Callable[..., object] = print_answer,
    *,
    undo: Callable[[], str] | None = None,
    default_system: str | None = None,
    lines: Iterable[str] | None = None,
) -> int:
    """Chat until the input ends, and return the last turn's status: on a pipe, the first failure's.

    `first` is a question to start with, or "". `answer` takes the arguments of `run_agent`, and
    shows the answer. `undo` is for tools that write files: it takes that back, and says so.
    `default_system` is the prompt if --system never gave one. `lines` stand in for typing.
    """
    if args.demo and args.history:
        raise AgentError("The demo is scripted and keeps no history. Leave out --history.", 2)
    ask = getting_past_refusals(ask)
    if lines is None:
        lines = [first] if args.demo else read_lines(first)
    status = earlier_failure = 0

    with (
        locked(args.history, "Leave that one first, or give --history another name."),
        temporary_tools(),
    ):
        messages = history.resume(args.history, args.system, default_system)  # it saves itself
        _say_what_was_resumed(messages)
        called = {call["function"]["name"] for call, _ in calls_and_results(messages)}
        if called - _NOTHING_PRIVATE:  # an earlier run may have read your files
            ask_before_searches()

        for line in lines:
            if line == "/exit":
                break
            try:
                if commands.is_command(line):
                    commands.obey(line, messages, undo)
                    continue
                is_new = not goes_on(messages[-1], {"role": "user", "content": line})
                if is_new and status != 130 and not sys.stdin.isatty():  # nobody saw the error
                    earlier_failure = earlier_failure or status

                # The whole lesson: every turn gets the same list.
                with history.turn(messages):
                    answer(line, messages=messages, ask=ask, max_steps=args.max_steps)
                status = 0
            except AgentError as error:
                tell(f"Error: {error}")
                status = error.status
                if status == _STEP_CAP:
                    tell('Or type "continue", to go on from here.')
            except KeyboardInterrupt:
                tell("\nStopped. The chat goes on.")
                status = 130
    return earlier_failure or status


def _say_what_was_resumed(messages: list[Json]) -> None:
    questions = [index for index, message in enumerate(messages) if message["role"] == "user"]
    if questions:
        tell(
            f"Resumed {len(messages)} messages, {len(questions)} of them yours. The last exchange:"
        )
        is_answered = messages[-1]["role"] == "assistant"
        answer = agent.text_of(messages[-1]) if is_answered else "(The turn was not finished.)"
        tell(f"you> {agent.cut(agent.text_of(messages[questions[-1]]))}\n{agent.cut(answer)}\n")


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--system", metavar="TEXT", help="use this system prompt")
    parser.add_argument("--history", metavar="FILE", type=Path, help="resume from and save here")
