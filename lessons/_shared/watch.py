"""A wrapper round the connection, for long conversations.

When a request is too long for Ollama, it drops the oldest messages and says nothing. The one sign
is a token count that is too small for what was sent, so this compares the two.
"""

import re
from collections.abc import Callable
from typing import Any

import agent
from agent import Connection, Json
from lessons._shared.chunks import read_chunks
from lessons._shared.terminal import tell

ITEMS = "responses_items"  # where the responses lesson keeps a reply in that API's own form

# Each match takes a token at least: up to three Chinese characters, a word, digits, or signs.
_TOKEN = re.compile(r"[\u3000-\u9fff]{1,3}|\W?[^\W\d\u3000-\u9fff]{1,20}|\d{1,3}|[^\w\s]+")


def watched(ask: Callable[..., Any], streams: bool = False) -> Callable[..., Any]:
    """Wrap a connection. Any other `ask` comes back as it is: it may send less than it is given.

    With `streams`, a stream is watched too. It then comes back as chunks, for `streamed` to read.
    """
    return _Watcher(ask, streams) if isinstance(ask, Connection) else ask


class _Watcher:
    def __init__(self, connection: Connection, streams: bool) -> None:
        self._connection = connection
        self._streams = streams
        self._warned = False
        self._before: dict[str, tuple[Json, int]] = {}  # a request and its count, by its last role

    def __call__(self, messages: list[Json], **options: Any) -> Any:
        if type(self._connection).send is Connection.send:  # Chat Completions has no such field
            messages = [_without_items(message) for message in messages]
        request = {"messages": list(messages), "tools": options.get("tools")}

        if not (self._streams and options.get("stream")):
            return self._checked(request, self._connection(messages, **options))

        url = self._connection.settings.url
        if agent.is_loopback(url) or ":11434" in url:  # some hosted servers refuse this option
            options["stream_options"] = {"include_usage": True}
        chunks = read_chunks(self._connection(messages, **options))
        return (self._checked(request, chunk) for chunk in chunks)

    def _checked(self, request: Json, response: Any) -> Any:
        match response:
            case {"usage": {"prompt_tokens": int(counted)}} if counted and not self._warned:
                expected = self._fewest_tokens(request)
                self._before[request["messages"][-1]["role"]] = (request, counted)
                if expected > 1000 and counted < 0.95 * expected:
                    self._warned = True
                    tell(
                        f"\nWarning: the server read {counted} tokens of {expected} or more, so "
                        "the model did not see it all.\nRaise the context length (start Ollama "
                        "with OLLAMA_CONTEXT_LENGTH=64000, or use the slider in its app), or send "
                        "less with --budget."
                    )
        return response

    def _fewest_tokens(self, request: Json) -> int:
        messages = request["messages"]
        # Servers leave out old reasoning at each new question, so compare only like with like.
        ending = messages[-1]["role"]
        if ending == "user":
            self._before.pop("tool", None)
        earlier, counted = self._before.get(ending, ({}, 0))

        shared = len(earlier.get("messages", []))
        if earlier == {**request, "messages": messages[:shared]}:  # it only adds to that one
            return counted + _estimate(messages[shared:])
        return _estimate(messages)


def _without_items(message: Json) -> Json:
    return {name: value for name, value in message.items() if name != ITEMS}


def _estimate(messages: list[Json]) -> int:
    texts = [message.get("content") for message in messages]
    return sum(len(_TOKEN.findall(text)) for text in texts if isinstance(text, str))
