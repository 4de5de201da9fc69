"""What a chat or a stream needs of the `ask` that agent.connect returns."""

import copy
import functools
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import agent
from agent import Ask, Json

ITEMS = "responses_items"  # where the responses lesson keeps a reply in that API's own form


def is_connection(ask: Ask) -> bool:
    """Is it what agent.connect returned, and not a script or a wrapper?"""
    return getattr(ask, "func", None) is agent.send_request


def settings_of(connection: Any) -> tuple[Any, str]:
    """Return a connection's client, and the name of its model."""
    client, model = connection.args
    return client, model


def sending_with(connection: Any, send: Callable[[Any, Json], Any]) -> Ask:
    """Return an `ask` that calls send(client, request) in place of the SDK's Chat Completions.

    The settings and the error messages stay those of agent.py.
    """
    client, model = settings_of(connection)
    completions = SimpleNamespace(create=lambda **request: send(client, request))
    adapter = SimpleNamespace(chat=SimpleNamespace(completions=completions))
    adapter.base_url = client.base_url
    adapter.with_raw_response = adapter
    return functools.partial(_send_through, adapter, model, **connection.keywords)


def _send_through(*args: Any, **options: Any) -> Any:
    return agent.send_request(*args, **options)  # a wrapper, so no longer `is_connection`


def guarded(ask: Ask) -> Ask:
    """Wrap a connection. Any other `ask` comes back as it is."""

    def ask_guarded(messages: list[Json], **options: Any) -> Json:
        send = sending_with(ask, _check_and_stream) if options.get("stream") else ask
        return send([_without_items(message) for message in messages], **options)

    return ask_guarded if is_connection(ask) else ask


def _without_items(message: Json) -> Json:
    """Chat Completions has no such field, and some servers refuse it."""
    return {name: value for name, value in message.items() if name != ITEMS}


def _check_and_stream(client: Any, request: Json) -> Any:
    """agent.py checks with Ollama after a reply. A stream would have been printed by then."""
    checks_first = client.base_url.scheme == "http" and is_ollama(client)  # Ollama has no https
    if checks_first:
        check_fits(client, request)
    response = client.chat.completions.with_raw_response.create(**request)
    response.was_checked = checks_first  # if not, chunks.py checks afterward
    return response


def check_fits(client: Any, request: Json) -> None:
    """Raise if the request is longer than Ollama's context window."""
    messages = copy.deepcopy(request["messages"])  # the check converts them in place
    agent.check_context_window(client, request["model"], messages, request.get("tools") or [])


@functools.lru_cache
def is_ollama(client: Any) -> bool:
    import openai

    url = str(client.base_url.join("../api/version"))
    try:
        return '"version"' in client.with_options(max_retries=0).get(url, cast_to=str)
    except openai.APIError:
        return False
