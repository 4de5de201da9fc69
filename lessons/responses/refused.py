"""Go on without the saved items that a server will not take back.

A reasoning item is encrypted for one model and one key, or is an id for something that the server
has not kept. It stays in the history, so one refusal would spoil every later turn. We leave such
items out of the request, and the history keeps them: the first model may be used again.
"""

import re

import agent
from agent import Json
from lessons._shared.terminal import tell
from lessons._shared.wire.connection import ITEMS
from lessons.responses.outgoing import saved_items

_REFUSALS = [
    r"encrypted.content",
    r"item with id.{0,200}not found",
    r"provided without its required",  # a call's id, apart from the reasoning that led to it
]
_NOTICE = (
    "The server refused the reasoning saved from earlier replies, as it does after a change of "
    "model or key.\nGoing on without it. Every message, call and result is still sent."
)


class Refused:
    """The replies whose items a server has refused, for as long as this program runs."""

    def __init__(self) -> None:
        self._replies: set[str] = set()  # their items as text: each request has new copies

    def learn_from(self, error_body: object, messages: list[Json]) -> bool:
        """Return whether the request is worth sending again."""
        said = agent.as_text(error_body)
        if not any(re.search(pattern, said, re.IGNORECASE) for pattern in _REFUSALS):
            return False

        # It names one item at most, and the others are likely to be as bad. So suspect them all.
        replies = map(saved_items, messages)
        suspects = {agent.as_text(items) for items in replies if items != _portable(items)}
        if suspects <= self._replies:
            return False
        if not self._replies:
            tell(_NOTICE)
        self._replies |= suspects
        return True

    def left_out_of(self, messages: list[Json]) -> list[Json]:
        view = []
        for message in messages:
            items = saved_items(message)
            if agent.as_text(items) in self._replies:
                message = message | {ITEMS: _portable(items)}
            view.append(message)
        return view


def _portable(items: list[Json]) -> list[Json]:
    """Keep the texts and the calls. Their ids must go, since those point to the reasoning."""
    kept = [item for item in items if item["type"] in ("message", "function_call")]
    return [{key: value for key, value in item.items() if key != "id"} for item in kept]
