"""Read a conversation's tool results back, each with the call that it answers."""

from collections.abc import Iterator

from agent import Json


def calls_and_results(messages: list[Json]) -> Iterator[tuple[Json, str]]:
    """Yield each call that has a result, with that result's text, oldest first."""
    calls = {}  # a result holds only its call's id, so note which call each id stands for
    for message in messages:
        for call in message.get("tool_calls") or []:
            calls[call["id"]] = call
        if message["role"] == "tool":
            yield calls[message["tool_call_id"]], message["content"]
