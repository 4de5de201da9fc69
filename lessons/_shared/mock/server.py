"""An HTTP server on loopback, for a script or a person that plays the model."""

import contextlib
import json
import queue
import ssl
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

from agent import Json

CHAT = "POST /v1/chat/completions"
ONLY_CHAT = "only OPENAI_BASE_URL + /chat/completions is served here"


@dataclass
class Raw:
    """A response given byte for byte. `body` may be an iterable of pieces, sent one by one."""

    body: bytes | Iterable[bytes] = b""
    status: int = 200
    content_type: str = "application/json"
    headers: Json = field(default_factory=dict)


def failure(status: int, message: str, **fields: Any) -> Raw:
    return Raw(json.dumps({"error": {"message": message, **fields}}).encode(), status)


class Request(NamedTuple):
    address: str  # the method and the path. What follows a ? is left out, as it may hold a key.
    handler: BaseHTTPRequestHandler
    body: bytes
    respond: Callable[[Raw], None]  # the client waits until this is called


class Inbox(queue.Queue[Request]):
    """Pass one to `serve`, and answer its requests in the main thread, which alone hears Ctrl-C."""

    def __call__(self, handler: BaseHTTPRequestHandler, body: bytes) -> Raw:
        address = f"{handler.command} {handler.path.partition('?')[0]}"
        response: queue.Queue[Raw] = queue.Queue()
        self.put(Request(address, handler, body, response.put))
        return response.get()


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
        if "Content-Length" not in raw.headers and handler.request_version == "HTTP/1.1":
            headers["Transfer-Encoding"] = "chunked"  # or some clients wait for the whole stream
            pieces = _chunked(pieces)

    handler.send_response(raw.status)
    for name, value in (headers | raw.headers).items():
        handler.send_header(name, str(value))
    handler.end_headers()
    if handler.command != "HEAD":
        for piece in pieces:
            handler.wfile.write(piece)


def _chunked(pieces: Iterable[bytes]) -> Iterator[bytes]:
    for piece in filter(None, pieces):
        yield b"%x\r\n%b\r\n" % (len(piece), piece)
    yield b"0\r\n\r\n"  # an empty chunk marks the end
