"""The last stop before a long conversation goes to the server.

When a request is too long for Ollama, it drops the oldest messages and says nothing. The one sign
is a token count that is too small for what was sent. Any `ask` on the way may send less than it was
given, so we look at the request as it leaves the connection.
"""

import contextlib
import contextvars
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

import agent
from agent import Connection, Json

ITEMS = "responses_items"  # where the responses lesson keeps a reply in that API's own form

# Each match takes a token at least: up to three Chinese characters, a word, digits, or signs.
_TOKEN = re.compile(r"[\u3000-\u9fff]{1,3}|\W?[^\W\d\u3000-\u9fff]{1,20}|\d{1,3}|[^\w\s]+")

# The count in a stream's bytes. In the model's own text, these quotes would have backslashes.
_COUNT = re.compile(rb'"prompt_tokens"\s*:\s*([1-9]\d{0,11})\D')

# A stream's count comes in a chunk with no choices, which a hand-written reader may not expect.
_may_ask_for_count = contextvars.ContextVar("may_ask_for_count", default=False)


def watched(ask: Callable[..., Any]) -> Callable[..., Any]:
    """Watch every request that `ask` makes through a connection, however deep inside it is."""
    watcher = _Watcher()

    def ask_watched(messages: list[Json], **options: Any) -> Any:
        onward = Connection.last_stop.get(_send)
        if isinstance(onward, _Watcher):  # one warning is enough
            return ask(messages, **options)
        watcher.onward = onward
        with _setting(Connection.last_stop, watcher):
            return ask(messages, **options)

    return ask_watched


def expecting_a_count() -> contextlib.AbstractContextManager[None]:
    """Open a stream inside this to say that its reader can take a chunk with only a count."""
    return _setting(_may_ask_for_count, True)


@contextlib.contextmanager
def _setting(variable: contextvars.ContextVar[Any], value: object) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def _send(connection: Connection, request: Json) -> Any:
    return connection.send(request)


class _Watcher:
    def __init__(self) -> None:
        self.onward: Callable[..., Any] = _send  # or a last stop of the user's own
        self._warned = False
        self._before: dict[str, tuple[Json, int]] = {}  # a request and its count, by ending

    def __call__(self, connection: Connection, request: Json) -> Any:
        request = {**request, "messages": list(request["messages"])}
        if type(connection).send is Connection.send:  # Chat Completions has no such field
            request["messages"] = [_without_items(message) for message in request["messages"]]

        url = connection.settings.url
        is_local = agent.is_loopback(url) or ":11434" in url  # some hosted ones refuse the option
        if request["stream"] and is_local and _may_ask_for_count.get():
            request.setdefault("stream_options", {"include_usage": True})

        response = self.onward(connection, request)
        match response:
            case {"usage": {"prompt_tokens": int(counted)}} if counted:
                self._check(request, counted)
            case object(http_response=http):
                _listen(http, lambda counted: self._check(request, counted))
        return response

    def _check(self, request: Json, counted: int) -> None:
        if self._warned:
            return
        expected = self._fewest_tokens(request)
        self._before[request["messages"][-1]["role"]] = (request, counted)
        if expected > 1000 and counted < 0.95 * expected:
            self._warned = True
            print(_warning(counted, expected), file=sys.stderr)

    def _fewest_tokens(self, request: Json) -> int:
        messages = request["messages"]
        # Servers leave out old reasoning at each new question, so compare only like with like.
        ending = messages[-1]["role"]
        if ending == "user":
            self._before.pop("tool", None)
        earlier, counted = self._before.get(ending, ({}, 0))

        shared = len(earlier.get("messages", []))
        only_adds = earlier == {**request, "messages": messages[:shared]}  # the same tools, too
        if not only_adds:
            return _estimate(messages)
        return max(_estimate(messages), counted + _estimate(messages[shared:]))


def _without_items(message: Json) -> Json:
    return {name: value for name, value in message.items() if name != ITEMS}


def _listen(http: Any, report: Callable[[int], None]) -> None:
    """Report a stream's first count as it goes by. Whoever reads the stream sees no change."""
    iter_bytes = http.iter_bytes  # every way to read a body goes through this

    def iter_bytes_listening(*arguments: Any, **options: Any) -> Iterator[bytes]:
        recent = b""
        found = None
        for piece in iter_bytes(*arguments, **options):
            if not found:
                recent = recent[-100:] + piece  # the count may be split over two pieces
                found = _COUNT.search(recent)
                if found:
                    report(int(found[1]))
            yield piece

    http.iter_bytes = iter_bytes_listening


def _estimate(messages: list[Json]) -> int:
    texts = [message.get("content") for message in messages]
    return sum(len(_TOKEN.findall(text)) for text in texts if isinstance(text, str))


def _warning(counted: int, expected: int) -> str:
    return (
        f"\nWarning: the server read {counted} tokens of {expected} or more, so the model did not "
        "see it all.\nRaise the context length (start Ollama with OLLAMA_CONTEXT_LENGTH=64000, or "
        "use the slider in its app), or send less with --budget."
    )
