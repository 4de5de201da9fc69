"""Keep a long conversation within the model's context: the most that it can read at once.

Problem: every request carries the whole conversation, until it costs too much or does not fit.
Idea:    what is sent need not be what is kept. Past a budget, have the model summarise the older
         turns, and send that in their place. If one turn is too long by itself, shorten its
         oldest results. The `messages` list itself is never changed.
Try:     python -m lessons.compaction --budget 1500        then ask five or six questions
Watch:   for "Compacted" in the trace. /history still shows every message.

A turn is one question, and all that follows it up to the next question.

    kept:  system, turn 1, turn 2, turn 3, turn 4
    sent:  system, a summary,      turn 3, turn 4
"""

import argparse
import json
import sys
from collections.abc import Callable, Iterator
from typing import Any

import agent
from agent import AgentError, Json
from lessons import chat
from lessons._shared.sendable import sendable
from lessons._shared.watch import watched

_BUDGET = 60_000
_STUB = 100  # the characters of a result that always stay
_REQUEST = (
    "Summarise the conversation so far, briefly, for your own later use. Keep the facts, numbers, "
    "names, file paths, URLs, decisions and open tasks. Reply with the summary alone."
)


class Compactor:
    """An `ask` that wraps another, and sends it less. The budget is in characters of JSON."""

    def __init__(self, ask: Callable[..., Any], budget: int = _BUDGET) -> None:
        if budget < 1:
            raise AgentError("--budget must be 1 or more.", 2)
        self._ask = watched(ask)  # it warns if the server drops messages all the same
        self._budget = budget
        self._covered: list[Json] = []  # the older messages that the summary stands for
        self._summary: list[Json] = []  # no message, or one
        self._failed_at = -1  # the turn in which a summary failed; the next one tries again

    def __call__(self, messages: list[Json], **options: Any) -> Any:
        """This method lets the object be called like a function: it is ask(messages)."""
        system = messages[:1] if messages[0]["role"] == "system" else []
        rest = messages[len(system) :]
        if rest[: len(self._covered)] != self._covered:  # the chat was reset
            self._covered = []
            self._summary = []
            self._failed_at = -1

        recent = rest[len(self._covered) :]  # what the summary does not stand for
        too_long = _size(system + self._summary + recent) > self._budget
        if too_long and self._failed_at != len(_turns(rest)):
            try:
                self._summarise_older_turns(system, _turns(recent))
            except AgentError as error:
                print(f"No summary, so those turns are sent as well. {error}", file=sys.stderr)
                self._failed_at = len(_turns(rest))
            recent = rest[len(self._covered) :]

        view = self._fitted(system + self._summary + recent)
        if self._summary or (too_long and _size(view) < _size(messages)):
            agent.trace(f"Compacted: these {len(view)} messages are sent instead", view)
        return self._ask(view, **options)

    def _summarise_older_turns(self, system: list[Json], turns: list[list[Json]]) -> None:
        # Keep the current turn, and as many before it as fit in half the budget. The other half
        # is room to grow, so that the next turn does not need a summary too.
        current = turns.pop()
        room = self._budget / 2 - _size(system + current)
        while turns and _size(turns[-1]) <= room:
            room -= _size(turns.pop())

        for batch in _batches(turns, self._budget):  # the turns that are left are the older ones
            self._summary = self._summarise(system + self._summary + batch)
            self._covered += batch

    def _summarise(self, older: list[Json]) -> list[Json]:
        def ask(messages: list[Json]) -> Any:
            return self._ask(self._fitted(messages), tools=[])

        # The one loop serves here too: it refuses a summary that is empty or cut short.
        text = agent.run_agent(_REQUEST, messages=older, ask=ask, run_calls=_refuse_calls)
        # Not a system message: it may repeat what a web page said, and must not gain authority.
        return [{"role": "user", "content": f"[Summary of the earlier conversation]\n{text}"}]

    def _fitted(self, messages: list[Json]) -> list[Json]:
        """Return copies of the messages, with results shortened, oldest first, until they fit."""
        view = sendable(messages)  # copies, in a form that every server takes
        excess = _size(view) - self._budget
        for message in view:
            if excess > 0 and message["role"] == "tool":
                before = _size([message])
                message["content"] = _shortened(agent.as_text(message["content"]), excess)
                excess -= before - _size([message])
        return view


def _shortened(result: str, excess: int) -> str:
    note = " [The rest was left out to fit the context. Ask for a smaller part if you need it.]"
    room = _size(result) - excess - len(note)
    keep = min(len(result), room)
    while keep > _STUB and _size(result[:keep]) > room:  # in JSON, a quote takes two characters
        keep -= keep // 10
    keep = max(keep, _STUB)
    return min(result, result[:keep] + note, key=len)


def _refuse_calls(calls: list[Json]) -> list[str]:
    raise AgentError("The model called a tool instead of writing one.")


def _turns(messages: list[Json]) -> list[list[Json]]:
    """Split before each question. That is never between a call and its result."""
    turns: list[list[Json]] = []
    for message in messages:
        if message["role"] == "user" or not turns:
            turns.append([])
        turns[-1].append(message)
    return turns


def _batches(turns: list[list[Json]], budget: int) -> Iterator[list[Json]]:
    """A resumed chat may be too long to summarise in one request, so take it a budget at a time."""
    batch: list[Json] = []
    size = 0
    for turn in turns:
        if batch and size + _size(turn) > budget:
            yield batch
            batch = []
            size = 0
        batch += turn
        size += _size(turn)
    if batch:
        yield batch


def _size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False))


def add_flags(parser: argparse.ArgumentParser) -> None:
    about = "send at most about this many characters (%(default)s)"
    parser.add_argument("--budget", metavar="N", type=int, default=_BUDGET, help=about)


def _run(first: str, ask: Callable[..., Any], args: argparse.Namespace) -> int:
    return chat.converse(first, Compactor(ask, args.budget), args)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Chat, summarising the older turns.")
    chat.add_flags(parser)
    add_flags(parser)
    sys.exit(agent.main(run=_run, parser=parser, needs_question=False))
