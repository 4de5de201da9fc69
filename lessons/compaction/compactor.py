"""The `ask` that compacts. It keeps one view for as long as that fits the budget."""

import contextlib
import logging
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import agent
from agent import AgentError, Json
from lessons._shared.sendable import sendable
from lessons._shared.watch import watched
from lessons.compaction import summary
from lessons.compaction.choices import Choices
from lessons.compaction.view import View, is_failure, size

BUDGET = 60_000
_PAUSE = 20  # after a summary fails, wait for this many messages, or for the next question


class Compactor:
    """An `ask` that wraps another, and sends it less. The budget is in characters of JSON."""

    def __init__(self, ask: Callable[..., Any], budget: int = BUDGET) -> None:
        if budget < 1:
            raise AgentError("--budget must be 1 or more.", 2)
        self._ask = watched(ask)  # it warns if the server drops messages all the same
        self._budget = budget
        self._view = View()
        self._history: list[Json] = []  # as it was at the last request
        self._has_sent = False
        self._paused_until = 0  # the length of history at which to try a summary again

    def __call__(self, messages: list[Json], **options: Any) -> Any:
        """This method lets the object be called like a function: it is ask(messages)."""
        messages = sendable(messages)
        sources_changed = self._follow(messages)
        try:
            return self._send(messages, options)
        except AgentError:
            # The chat has taken out results that the summary was made from, and still it fails.
            # A new summary may take many requests, so first see whether this one is to blame.
            if not sources_changed or self._summary_is_accepted():
                raise
        self._view = View()
        return self._send(messages, options)

    def _send(self, messages: list[Json], options: Json) -> Any:
        request = self._view.of(messages)
        if size(request) > self._budget:
            before = size(request)
            self._compact(messages, options)
            request = self._view.of(messages)
            _announce(before, size(request), self._budget)
        if request != messages:
            agent.trace(f"Compacted: these {len(request)} messages are sent instead", request)
        self._has_sent = True
        return self._ask(request, **options)

    def _compact(self, messages: list[Json], options: Json) -> None:
        choices = Choices(messages, self._budget)
        try:
            if len(messages) >= self._paused_until or messages[-1]["role"] == "user":
                self._summarise(messages, choices, options)
        except AgentError as error:
            print(f"No summary, so those turns are sent as well. {error}", file=sys.stderr)
            self._paused_until = len(messages) + _PAUSE
        finally:  # after Ctrl-C too, or a summary could be left without the plan and the skills
            self._view = choices.fitted(self._view)

    def _summarise(self, messages: list[Json], choices: Choices, options: Json) -> None:
        def extend(goal: int, **tools: Any) -> None:
            ask = partial(self._ask, **tools)
            self._view = summary.extended(self._view, messages, goal, ask, self._budget)

        goal = choices.cut(self._view)
        if self._view.cut < goal and self._has_sent:
            # The server has these messages in its cache, but only behind the same tools.
            # A model that is offered tools may call one instead. Then we go on without them.
            same_tools = {"tools": options["tools"]} if "tools" in options else {}
            with contextlib.suppress(AgentError):
                extend(goal, **same_tools)

        while self._view.cut < goal:
            extend(goal, tools=[])
        if choices.cut(self._view) > goal:  # the summary itself has taken too much room
            self._summarise(messages, choices, options)

    def _follow(self, messages: list[Json]) -> bool:
        """Keep up with a history that was changed. Did a result behind the summary change?"""
        before = self._history
        self._history = messages
        if messages[: len(before)] == before:  # as usual, it has only grown
            return False

        self._paused_until = 0
        cut = self._view.cut
        if 0 < cut < len(messages) and all(map(_stands_for, before[:cut], messages[:cut])):
            self._view = Choices(messages, self._budget).fitted(self._view)
            return before[1:cut] != messages[1:cut]
        self._view = View()  # there is no summary, or the chat was reset
        return False

    def _summary_is_accepted(self) -> bool:
        probe = f"{self._view.summary}\n\nReply with the word OK."
        try:
            self._ask([{"role": "user", "content": probe}], tools=[])
        except AgentError:
            return False
        return True


def _stands_for(old: Json, new: Json) -> bool:
    """After a refusal, the chat tries a failure in place of a result. It is still the same chat."""
    if old == new or old["role"] == new["role"] == "system":
        return True
    same_call = old["role"] == "tool" and old.get("tool_call_id") == new.get("tool_call_id")
    return same_call and (is_failure(old) or is_failure(new))


def _announce(before: int, after: int, budget: int) -> None:
    """Only a command line sets up the logger. Someone else's program is left in peace."""
    if after < before and logging.getLogger("agent").handlers:
        over = ", still over the budget" if after > budget else ""
        print(f"Compacted: {before:,} characters to {after:,}{over}.", file=sys.stderr)
