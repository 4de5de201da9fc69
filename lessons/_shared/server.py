"""A scripted Chat Completions server on loopback, and the replies to put in its script.

The check lesson grades agents with it, and the project's tests use it too.
"""

import contextlib
import json
import re
import ssl
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from agent import Json
from lessons._shared import pairing


@dataclass
class Raw:
    """A response given byte for byte. `body` may be an iterable of pieces, sent one by one."""

    body: bytes | Iterable[bytes] = b""
    status: int = 200
    content_type: str = "application/json"
    headers: Json = field(default_factory=dict)


def call(
    name: Any = "calculate", arguments: Any = '{"expression": "6*7"}', id: Any = "c1", **extra: Any
) -> Json:
    function = {"name": name, "arguments": arguments}
    return {"id": id, "type": "function", "function": function, **extra}


def reply(content: Any = None, finish: str | None = "stop", **fields: Any) -> Json:
    message = {"role": "assistant", "content": content, **fields}
    usage = {"prompt_tokens": 11, "completion_tokens": 7}
    return {"choices": [{"message": message, "finish_reason": finish}], "usage": usage}


def calling(*calls: Json, **fields: Any) -> Json:
    return reply(finish="tool_calls", tool_calls=list(calls or [call()]), **fields)


def failure(status: int, message: str, **fields: Any) -> Raw:
    return Raw(json.dumps({"error": {"message": message, **fields}}).encode(), status)


def check_history(messages: list[Json]) -> None:
    """Raise AssertionError for anything that some real provider refuses.

    Our own agent is held to this. A learner's is held to less: see lessons/check/rules.py.
    """
    try:
        pairing.check(messages)
    except pairing.BadHistory as fault:
        raise AssertionError(str(fault)) from None

    for message in messages:
        assert message["role"] in ("system", "user", "assistant", "tool"), "unknown role"
        assert isinstance(message.get("content"), str), "content must be a string"
        assert None not in message.values(), "a field is null"
        assert message.get("tool_calls") != [], "tool_calls is empty"

    calls = [each for message in messages for each in message.get("tool_calls", [])]
    for each in calls:
        assert each["type"] == "function" and None not in each.values(), "bad call"
        assert re.fullmatch(r"[A-Za-z0-9_-]{1,64}", each["function"]["name"]), "bad name"
        arguments = json.loads(each["function"]["arguments"], parse_constant=_refuse)
        assert isinstance(arguments, dict), "arguments must be an object"

    ids = [each["id"] for each in calls]
    assert len(set(ids)) == len(ids), "an id is used twice"
    answered = [message["tool_call_id"] for message in messages if message["role"] == "tool"]
    assert answered == ids, "the results are not in the order of their calls"


def _refuse(constant: str) -> None:
    raise AssertionError(f"{constant} is not JSON")


@contextlib.contextmanager
def serve(
    respond: Callable[[BaseHTTPRequestHandler, bytes], Raw], tls: ssl.SSLContext | None = None
) -> Iterator[str]:
    """Answer every request with `respond(handler, body)`. Yields the server's URL."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def answer(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            _send(self, respond(self, body))

        do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = do_OPTIONS = do_CONNECT = answer

        def handle(self) -> None:
            with contextlib.suppress(ConnectionError, ssl.SSLError):  # clients do hang up
                super().handle()

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _send(handler: BaseHTTPRequestHandler, raw: Raw) -> None:
    headers: Json = {"Content-Type": raw.content_type, "Retry-After-Ms": 1}
    pieces: Iterable[bytes]
    if isinstance(raw.body, bytes):
        headers["Content-Length"] = len(raw.body)
        pieces = [raw.body]
    else:
        headers["Connection"] = "close"
        pieces = raw.body

    handler.send_response(raw.status)
    for name, value in (headers | raw.headers).items():
        handler.send_header(name, str(value))
    handler.end_headers()
    if handler.command != "HEAD":
        for piece in pieces:
            handler.wfile.write(piece)
