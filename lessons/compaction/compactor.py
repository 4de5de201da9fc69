"""The `ask` that compacts. It keeps one view for as long as that fits the budget."""

import contextlib
import re
from functools import lru_cache, partial
from typing import Any

import agent
from agent import AgentError, Ask, Json
from lessons._shared.terminal import tell, warn
from lessons._shared.wire.connection import guarded
from lessons.compaction import summary
from lessons.compaction.choices import Choices
from lessons.compaction.view import View, fixed_size, is_failure, size

BUDGET = 300_000
_LEAST_ROOM = 500  # with less than this beside the prompt and the question, compaction gives up
_PAUSE = 20  # after a summary fails, wait for this many messages, or for the next question

# Every server has its own words for a request that is longer than it takes.
_TOO_LONG = r"""(?ix)
    Too\ long | HTTP\ 413 | HTTP\ 429 .* request\ too\ large
    | HTTP\ (400|422|500) .* (
        context.(length|size|window) | token\ limit | 超长
        | no\ user\ query\ found  # Ollama has dropped the question, and qwen3.8 notices
        | (prompt|input) .{0,20} (too\ long | length | token\ count)
    )
"""


def _is_too_long(error: AgentError) -> bool:
    return bool(re.match(_TOO_LONG, str(error)))


class Compactor:
    """An `ask` that wraps another, and sends it less. The budget is in characters of JSON."""

    def __init__(self, ask: Ask, budget: int = BUDGET) -> None:
        if budget < 1:
            raise AgentError("--budget must be 1 or more.", 2)
        ask = guarded(ask)
        self._budget = budget
        self._warned = False
        # A subagent asks through here too, with a list of its own. So remember several at once.
        self._conversation = lru_cache(maxsize=32)(lambda opening: _Conversation(ask))

    def __call__(self, messages: list[Json], **options: Any) -> Any:
        """This method lets the object be called like a function: it is ask(messages)."""
        opening = agent.as_text(messages[1:3])  # the first question and reply tell which it is
        conversation = self._conversation(opening)
        budget = self._budget_for(messages)
        try:
            return conversation.ask(messages, budget, options)
        except AgentError as error:
            if not _is_too_long(error):
                raise
            response, self._budget = conversation.ask_with_less(messages, budget, options, error)
            warn(
                f"a request was too long for the server. Going on with a budget of {self._budget:,}"
                " characters.\nIf that is Ollama, raise its OLLAMA_CONTEXT_LENGTH to forget less."
            )
            return response

    def _budget_for(self, messages: list[Json]) -> int:
        """To aim at a budget that cannot be met would cost a summary at every step."""
        fixed = fixed_size(messages)
        if fixed <= 0.9 * self._budget:
            return self._budget
        if not self._warned:
            self._warned = True
            warn(
                f"the system prompt and the question take {fixed:,} characters of a budget of "
                f"{self._budget:,}, and no summary can shorten them.\nGoing on with a budget of "
                f"{2 * fixed:,}. Offer fewer skills or instructions, or raise --budget."
            )
        return 2 * fixed


class _Conversation:
    """What is remembered of one list of messages, from one request to the next."""

    def __init__(self, ask: Ask) -> None:
        self._ask = ask
        self._view = View()
        self._history: list[Json] = []  # a copy, as it was at the last request
        self._paused_until = 0  # the length of history at which to try a summary again

    def ask(self, messages: list[Json], budget: int, options: Json) -> Any:
        self._follow(messages, budget)
        request = self._view.of(messages)
        before = size(request)
        if before > budget:
            self._compact(messages, budget, options)
            request = self._view.of(messages)
            # Only a command line sets up the logger. In a user's program, print nothing.
            after = size(request)
            if after < before and agent.log.handlers:
                over = ", still over the budget" if after > budget else ""
                tell(f"Compacted: {before:,} characters to {after:,}{over}.")
        if self._view != View():
            agent.trace(f"Compacted: these {len(request)} messages are sent instead", request)
        return self._ask(request, **options)

    def ask_with_less(
        self, messages: list[Json], budget: int, options: Json, refusal: AgentError
    ) -> tuple[Any, int]:
        """Lower the budget until the server takes the request. Return its response, and that."""
        view = self._view
        fixed = fixed_size(messages)
        while True:
            room = (min(budget, size(self._view.of(messages))) - fixed) * 2 // 3
            if room < _LEAST_ROOM:
                self._view = view  # the question may be what is too long, and the next one may fit
                # It no longer starts with "HTTP", so the chat will not blame a result for it.
                raise AgentError(f"Too long, even when compacted. {refusal}")
            budget = fixed + room
            try:
                return self.ask(messages, budget, options), budget
            except AgentError as error:
                if not _is_too_long(error):
                    raise

    def _compact(self, messages: list[Json], budget: int, options: Json) -> None:
        choices = Choices(messages, budget)
        # The same tools as before, so that a server may find the start of this in its cache.
        # A model that is offered tools may call one instead. Then we go on without them.
        same_tools = {"tools": options["tools"]} if "tools" in options else {}

        def extend(goal: int, **tools: Any) -> None:
            ask = partial(self._ask, **tools)
            self._view = summary.extended(self._view, messages, goal, ask, budget)

        try:
            paused = len(messages) < self._paused_until and messages[-1]["role"] != "user"
            goal = choices.cut(self._view)
            while self._view.cut < goal and not paused:
                with contextlib.suppress(AgentError):
                    extend(goal, **same_tools)
                while self._view.cut < goal:
                    extend(goal, tools=[])
                goal = choices.cut(self._view)  # the summary itself may have taken too much room
        except AgentError as error:
            if _is_too_long(error):
                raise  # a lower budget makes the requests for a summary shorter too
            tell(f"No summary, so those turns are sent as well. {error}")
            self._paused_until = len(messages) + _PAUSE
        finally:  # after Ctrl-C too, or a summary could be left without the plan and the skills
            self._view = choices.fitted(self._view)

    def _follow(self, messages: list[Json], budget: int) -> None:
        """Keep the summary for as long as it stands for the start of the history."""
        before = self._history
        if messages[: len(before)] == before:  # as usual, it has only grown
            self._history += map(dict, messages[len(before) :])
            return

        self._history = list(map(dict, messages))
        self._paused_until = 0
        cut = self._view.cut
        if 0 < cut < len(messages) and all(map(_stands_for, before[:cut], messages[:cut])):
            self._view = Choices(messages, budget).fitted(self._view)
        else:
            self._view = View()  # there is no summary, or the chat was reset


def _stands_for(old: Json, new: Json) -> bool:
    """After a refusal, the chat tries a failure in place of a result. It is still the same chat."""
    if old == new or old["role"] == new["role"] == "system":
        return True
    same_call = old["role"] == "tool" and old.get("tool_call_id") == new.get("tool_call_id")
    return same_call and (is_failure(old) or is_failure(new))
