"""What a chat or a stream needs of the `ask` that agent.connect returns."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import agent
from agent import Json

ITEMS = "responses_items"  # where the responses lesson keeps a reply in that API's own form


def is_connection(ask: Callable[..., Any]) -> bool:
    """Only a connection takes `send`: a function(client, request) that sends in another way."""
    return "send" in inspect.signature(ask).parameters


def guarded(ask: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a connection. Any other `ask` comes back as it is."""

    def ask_guarded(messages: list[Json], **options: Any) -> Any:
        if options.get("stream"):
            options["send"] = _check_and_stream
        return ask([_without_items(message) for message in messages], **options)

    return ask_guarded if is_connection(ask) else ask


def _without_items(message: Json) -> Json:
    """Chat Completions has no such field, and some servers refuse it."""
    return {name: value for name, value in message.items() if name != ITEMS}


def _check_and_stream(client: Any, request: Json) -> Any:
    """agent.py checks with Ollama after a reply. A stream would have been printed by then."""
    checks_first = client.base_url.scheme == "http" and is_ollama(client)  # it has no https
    if checks_first:
        agent.check_ollama(client, request)
    response = client.chat.completions.with_raw_response.create(**request)
    response.was_checked = checks_first  # if not, chunks.py checks afterwards
    return response


@functools.lru_cache
def is_ollama(client: Any) -> bool:
    import openai

    address = str(client.base_url.join("../api/version"))
    try:
        return '"version"' in client.with_options(max_retries=0).get(address, cast_to=str)
    except openai.APIError:
        return False
