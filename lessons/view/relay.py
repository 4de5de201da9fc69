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
from lessons._shared.mock.environment import relayed_environment
from lessons._shared.mock.server import CHAT, ONLY_CHAT, Raw, failure, serve
from lessons._shared.wire.connection import settings_of
from lessons.streaming.chunks import DONE
from lessons.streaming.deltas import Deltas
from lessons.streaming.fragments import Reply
from lessons.view.page import Exchange

# An allowlist of where your key may go, from the base URL. The last two are the check of Ollama.
_PLACES = {
    CHAT: "chat/completions",
    "POST /v1/embeddings": "embeddings",
    "POST /api/chat": "../api/chat",
    "GET /api/version": "../api/version",
}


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
    kept: list[tuple[Any, list[str]]] = []  # each request, and its response so far

    def respond(handler: BaseHTTPRequestHandler, body: bytes) -> Raw:
        address = f"{handler.command} {handler.path}"
        if handler.headers["Authorization"] != f"Bearer {key}":
            return failure(401, "send the key that is in the variable OPENAI_API_KEY")
        if address not in _PLACES:
            return failure(404, ONLY_CHAT)

        # The program does not know your key, so it cannot hide it if one of its tools finds it.
        text = agent.hide_keys(body.decode(errors="replace"))
        pieces: list[str] = []
        match _parsed(text):
            case {"messages": list()} as request if address == CHAT:
                kept.append((request, pieces))
        return _forward(client, _PLACES[address], text, pieces)

    exchanges: list[Exchange] = []
    with serve(respond) as url:
        try:
            yield relayed_environment(url, key, model), exchanges
        finally:
            exchanges += [(request, _response("".join(pieces))) for request, pieces in kept]


def _forward(client: Any, place: str, text: str, pieces: list[str]) -> Raw:
    url = str(client.base_url.join(place))
    try:
        if text:
            http = client.post(url, content=text.encode(), cast_to=httpx2.Response, stream=True)
        else:
            http = client.get(url, cast_to=httpx2.Response)
    except openai.APIStatusError as error:
        http = error.response
        pieces.append(f"HTTP {http.status_code}: ")
    except openai.APIError as error:
        pieces.append(agent.hide_keys(f"No reply from {url}: {error.__cause__!r}"))
        return failure(502, pieces[0])

    # How long to wait before another try is the provider's to say.
    waits = {name: http.headers.get(name, "") for name in ("Retry-After", "Retry-After-Ms")}
    return Raw(_passed_on(http, pieces), http.status_code, http.headers.get("Content-Type"), waits)


def _passed_on(http: httpx2.Response, pieces: list[str]) -> Iterator[bytes]:
    """Hand on each piece as it comes. A provider's error may quote your key."""
    try:
        for piece in map(agent.hide_keys, http.iter_text()):
            pieces.append(piece)
            yield piece.encode()
    except httpx2.HTTPError:
        raise ConnectionError from None  # our server then cuts the program's connection too
    finally:
        http.close()


def _response(text: str) -> Json | None:
    """Read a response's body. Add up a stream, as far as it came."""
    whole = _parsed(text)
    if isinstance(whole, dict):
        return whole
    events = re.findall(r"(?m)^data: *(.*\S)", text)
    if not events:
        return {"error": text} if text else None

    deltas = Deltas(DONE if event == "[DONE]" else json.loads(event) for event in events)
    reply = Reply()
    try:
        for delta in deltas:
            reply.add(delta)
    except AgentError as error:
        deltas.fields["error"] = str(error)
    choice = {"message": reply.message, "finish_reason": deltas.finish_reason}
    return deltas.fields | {"choices": [choice]}


def _parsed(text: str) -> Any:
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(text)
