"""Keep a long conversation within the model's context.

Problem: every request carries the whole conversation, until it costs too much or does not fit.
Idea:    what is sent need not be what is kept. Past a budget, have the model summarise the older
         turns, and send that in their place. The `messages` list itself is never changed.
Try:     python -m lessons.compaction --budget 1500        then ask five or six questions
Watch:   for "Compacted" in the trace. /history still shows every message.
"""

import argparse
import json
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import agent
from agent import AgentError, Json
from lessons import chat

_BUDGET = 60_000
_REQUEST = (
    "Summarise the conversation so far, briefly, for your own later use. Keep the facts, numbers, "
    "names, file paths, URLs, decisions and open tasks. Reply with the summary alone."
)


class Compactor:
    """A way to ask that wraps another. The budget is in characters of JSON."""

    def __init__(self, ask: Callable[..., Any], budget: int = _BUDGET) -> None:
        if budget < 1:
            raise AgentError("--budget must be 1 or more.", 2)
        self._ask, self._budget = ask, budget
        self._covered: list[Json] = []  # the older messages that the summary stands for
        self._summary: list[Json] = []  # no message, or one
        self._failed_on: Json | None = None  # after a failure, wait for the next question

    def __call__(self, messages: list[Json], **options: Any) -> Any:
        system = messages[:1] if messages[0]["role"] == "system" else []
        rest = messages[len(system) :]
        if rest[: len(self._covered)] != self._covered:  # the chat was reset
            self._covered, self._summary = [], []
        turns = _turns(rest[len(self._covered) :])
        if _size([system, self._summary, turns]) > self._budget:
            self._shrink(system, turns)
        view = system + self._summary + rest[len(self._covered) :]
        if self._summary:
            agent.trace(f"Compacted: these {len(view)} messages are sent instead", view)
        return self._ask(view, **options)

    def _shrink(self, system: list[Json], turns: list[list[Json]]) -> None:
        question = turns[-1][0]
        # Go down to half the budget, so that the next turn does not need a summary too.
        older = []
        while len(turns) > 1 and _size([system, turns]) > self._budget / 2:
            older.append(turns.pop(0))
        while older and question is not self._failed_on:
            batch = older.pop(0)  # a resumed chat may be too long to summarise in one request
            while older and _size([batch, older[0]]) <= self._budget:
                batch = batch + older.pop(0)
            try:
                self._summary = self._summarise(system, self._summary + batch)
                self._covered += batch
            except AgentError as error:
                print(f"No summary, so those turns are sent in full. {error}", file=sys.stderr)
                self._failed_on = question

    def _summarise(self, system: list[Json], older: list[Json]) -> list[Json]:
        # The one loop serves here too: it refuses a summary that is empty or cut short.
        text = agent.run_agent(
            _REQUEST,
            messages=system + older,
            ask=partial(self._ask, tools=[]),
            run_calls=_refuse_calls,
        )
        # Not a system message: it may repeat what a web page said, and must not gain authority.
        return [{"role": "user", "content": f"[Summary of the earlier conversation]\n{text}"}]


def _refuse_calls(calls: list[Json]) -> list[str]:
    raise AgentError("The model called a tool instead of writing one.")


def _turns(messages: list[Json]) -> list[list[Json]]:
    """Split before each question. That is never between a call and its result."""
    starts = [i for i, message in enumerate(messages) if i == 0 or message["role"] == "user"]
    return [messages[i:j] for i, j in zip(starts, [*starts[1:], None], strict=True)]


def _size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False))


def add_flags(parser: argparse.ArgumentParser) -> None:
    about = "summarise older turns past this many characters (%(default)s)"
    parser.add_argument("--budget", metavar="N", type=int, default=_BUDGET, help=about)


def _run(first: str, ask: Callable[..., Any], args: argparse.Namespace) -> int:
    return chat.converse(first, Compactor(ask, args.budget), args)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Chat, summarising the older turns.")
    chat.add_flags(parser)
    add_flags(parser)
    sys.exit(agent.main(run=_run, parser=parser, needs_question=False))
