"""The rule that every history must keep: each call is followed by its result.

The results of a reply's calls come straight after it, one each, in any order.
"""

from collections.abc import Iterable

from agent import Json


class BadHistory(ValueError):
    """Its text names the message at fault, counting from 1."""


class NoResult(BadHistory):
    def __init__(self, text: str, call_id: str) -> None:
        super().__init__(text)
        self.call_id = call_id


def check(messages: Iterable[Json]) -> None:
    """Raise BadHistory unless the messages can be sent as they are."""
    waiting = unanswered(messages)
    if waiting:
        raise NoResult(f"the call {waiting[0]!r} has no result", waiting[0])


def unanswered(messages: Iterable[Json]) -> list[str]:
    """Return the ids of the calls left open at the end. Raise BadHistory for any other fault."""
    waiting: list[str] = []
    for number, message in enumerate(messages, 1):
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                raise BadHistory(f"message {number} is the result of no call")
            waiting.remove(message["tool_call_id"])
        elif waiting:
            raise NoResult(f"message {number} should be the result of {waiting[0]!r}", waiting[0])
        elif message["role"] == "assistant":
            waiting = [call["id"] for call in message.get("tool_calls") or []]
    return waiting


def calls_by_index(messages: list[Json]) -> dict[int, Json]:
    """Map the index of each result to the call that it answers. A result holds only an id."""
    by_id = {}
    by_index = {}
    for index, message in enumerate(messages):
        for call in message.get("tool_calls") or []:
            by_id[call["id"]] = call
        if message["role"] == "tool" and message["tool_call_id"] in by_id:
            by_index[index] = by_id[message["tool_call_id"]]
    return by_index


def calls_and_results(messages: list[Json]) -> list[tuple[Json, str]]:
    """Return each call that has a result, with that result's text, oldest first."""
    return [(call, messages[index]["content"]) for index, call in calls_by_index(messages).items()]
