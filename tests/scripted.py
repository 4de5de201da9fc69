"""A scripted Chat Completions server on loopback. Like real ones, it refuses a bad history."""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Raw:
    """A response given byte for byte. `body` may be an iterable of pieces, sent one by one."""

    body: object = b""
    status: int = 200
    content_type: str = "application/json"
    headers: dict = field(default_factory=dict)


def call(name="calculate", arguments='{"expression": "6*7"}', id="c1", **extra):
    function = {"name": name, "arguments": arguments}
    return {"id": id, "type": "function", "function": function, **extra}


def reply(content=None, finish="stop", **fields):
    message = {"role": "assistant", "content": content, **fields}
    usage = {"prompt_tokens": 11, "completion_tokens": 7}
    return {"choices": [{"message": message, "finish_reason": finish}], "usage": usage}


def calling(*calls, **fields):
    return reply(finish="tool_calls", tool_calls=list(calls or [call()]), **fields)


def failure(status, message, **fields):
    return Raw(json.dumps({"error": {"message": message, **fields}}).encode(), status)


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def event(data):
    return data if isinstance(data, bytes) else f"data: {json.dumps(data)}\n\n".encode()


def stream(*chunks, finish="stop"):
    ending = [chunk(finish), b"data: [DONE]\n\n"] if finish else []
    return Raw([event(c) for c in [*chunks, *ending]], content_type="text/event-stream")


def check_history(messages):
    """Raise AssertionError for anything that some real provider refuses."""
    waiting, seen = [], set()
    for message in messages:
        assert isinstance(message.get("content"), str), "content must be a string"
        assert None not in message.values(), "a field is null"
        if message["role"] == "tool":
            assert waiting and message["tool_call_id"] == waiting.pop(0), "a result of no call"
            continue
        assert message["role"] in ("system", "user", "assistant"), "unknown role"
        assert not waiting, "a call has no result"
        assert message.get("tool_calls") != [], "tool_calls is empty"
        for each in message.get("tool_calls", []):
            assert isinstance(each["id"], str) and each["id"] not in {"", *seen}, "bad id"
            assert each["type"] == "function" and None not in each.values(), "bad call"
            assert isinstance(each["function"]["name"], str) and each["function"]["name"], "no name"
            arguments = json.loads(each["function"]["arguments"], parse_constant=_refuse)
            assert isinstance(arguments, dict), "arguments must be an object"
            seen.add(each["id"])
            waiting.append(each["id"])
    assert not waiting, "a call has no result"


def _refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


@contextlib.contextmanager
def serve(respond):
    """Answer every request with `respond(handler, body)`, a Raw. Yields the server's URL."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def answer(self):
            raw = respond(self, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            whole = isinstance(raw.body, bytes)
            size = {"Content-Length": len(raw.body)} if whole else {"Connection": "close"}
            headers = {"Content-Type": raw.content_type, "Retry-After-Ms": 1, **size, **raw.headers}
            self.send_response(raw.status)
            for name, value in headers.items():
                self.send_header(name, str(value))
            self.end_headers()
            for piece in [] if self.command == "HEAD" else [raw.body] if whole else raw.body:
                self.wfile.write(piece)

        do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = do_OPTIONS = answer

        def handle(self):
            with contextlib.suppress(ConnectionError):  # tests hang up on purpose
                super().handle()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Model:
    """Plays its script in order, and repeats the last entry. An entry may be a function."""

    def __init__(self):
        self.refused = []
        self.play(reply("done"))

    def play(self, *script):
        self.script, self.requests, self.handlers = list(script), [], []

    def __call__(self, handler, body):
        request = json.loads(body)
        self.requests.append(request)
        self.handlers.append(handler)
        try:
            check_history(request["messages"])
        except Exception as error:
            self.refused.append(repr(error))
            return failure(400, f"malformed history: {error!r}")
        entry = self.script.pop(0) if len(self.script) > 1 else self.script[0]
        entry = entry(request) if callable(entry) else entry
        return entry if isinstance(entry, Raw) else Raw(json.dumps(entry).encode())

    @property
    def messages(self):
        return self.requests[-1]["messages"]

    @property
    def results(self):
        return [json.loads(m["content"]) for m in self.messages if m["role"] == "tool"]
