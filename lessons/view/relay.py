"""A server on loopback that passes a program's requests to your provider, and keeps them."""

import contextlib
import json
import re
import secrets
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler
from typing import Any

import httpx2  # the SDK's HTTP library
import openai

import agent
from agent import AgentError, Json
from lessons._shared.json_file import parsed
from lessons._shared.mock.environment import relayed_environment
from lessons._shared.mock.server import CHAT, ONLY_CHAT, Raw, failure, serve
from lessons._shared.wire.connection import settings_of
from lessons.streaming.chunks import DONE
from lessons.streaming.deltas import Deltas
from lessons.view.page import Exchange

# An allowlist of where your key may go, from the base URL. The last two are the check of Ollama.
_PLACES = {
    CHAT: "chat/completions",
    "POST /v1/embeddings": "embeddings",
    "POST /api/chat": "../api/chat",
    "GET /api/version": "../api/version",
}
_HEADERS = ["Content-Type", "Retry-After", "Retry-After-Ms"]  # those that the program gets


@contextlib.contextmanager
def relay() -> Iterator[tuple[dict[str, str], list[Exchange]]]:
    """Yield the environment for a program, and a list that gets its exchanges as the block ends.

    with relay() as (environment, exchanges):
        subprocess.run(command, env=environment)
    write_page(path, title, exchanges)
    """
    client, model = settings_of(agent.connect())
    client = client.with_options(max_retries=0)  # whether to try again is up to the program
    key = secrets.token_hex()  # or any program on this computer could spend your credit
    kept: list[tuple[Json, bytearray]] = []  # each request, and its response so far

    def respond(handler: BaseHTTPRequestHandler, body: bytes) -> Raw:
        address = f"{handler.command} {handler.path}"
        if handler.headers["Authorization"] != f"Bearer {key}":
            return failure(401, "send the key that is in the variable OPENAI_API_KEY")
        if address not in _PLACES:
            return failure(404, ONLY_CHAT)

        # The program does not know your key, so it cannot hide it if one of its tools finds it.
        body = _without_keys(body)
        received = bytearray()
        match parsed(body):
            case {"messages": list()} as request if address == CHAT:
                kept.append((request, received))
        return _forward(client, _PLACES[address], body, received)

    exchanges: list[Exchange] = []
    with serve(respond) as url:
        try:
            yield relayed_environment(url, key, model), exchanges
        finally:
            for request, received in kept:
                exchanges.append((request, _response(received.decode(errors="replace"))))


def _forward(client: Any, place: str, body: bytes, received: bytearray) -> Raw:
    url = str(client.base_url.join(place))
    try:
        if body:
            http = client.post(url, content=body, cast_to=httpx2.Response, stream=True)
        else:
            http = client.get(url, cast_to=httpx2.Response)
    except openai.APIStatusError as error:
        http = error.response
        received += b"HTTP %d: " % http.status_code
    except openai.APIError as error:
        why = agent.hide_keys(f"No reply from {url}: {error.__cause__!r}")
        received += why.encode()
        return failure(502, why)

    headers = {name: http.headers.get(name, "") for name in _HEADERS}
    return Raw(_passed_on(http, received), http.status_code, headers=headers)


def _passed_on(http: httpx2.Response, received: bytearray) -> Iterator[bytes]:
    """Hand on each piece as it comes. A provider's error may quote your key."""
    try:
        for piece in map(_without_keys, http.iter_bytes()):
            received += piece
            yield piece
    except httpx2.HTTPError:
        raise ConnectionError from None  # our server then cuts the program's connection too
    finally:
        http.close()


def _without_keys(data: bytes) -> bytes:
    return agent.hide_keys(data.decode("latin-1")).encode("latin-1")  # no other byte changes


def _response(text: str) -> Json | None:
    """Read a response's body. Add up a stream, as far as it came."""
    whole = parsed(text)
    if isinstance(whole, dict):
        return whole
    events = re.findall(r"(?m)^data: *(.*\S)", text)
    if not events:
        return {"error": text} if text else None

    deltas = Deltas(DONE if event == "[DONE]" else json.loads(event) for event in events)
    try:
        list(deltas)  # read them all
    except AgentError as error:
        return deltas.response() | {"error": str(error)}
    return deltas.response()
