"""The last stop before a long conversation goes to the server.

When a request is too long for Ollama, it drops the oldest messages and says nothing. The one sign
is a token count that is too small for what was sent.
"""

import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

import agent
from agent import Json
from lessons._shared.chunks import read_chunks

ITEMS = "responses_items"  # where the responses lesson keeps a reply in that API's own form

# Each match takes a token at least: up to three Chinese characters, a word, digits, or signs.
_TOKEN = re.compile(r"[\u3000-\u9fff]{1,3}|\W?[^\W\d\u3000-\u9fff]{1,20}|\d{1,3}|[^\w\s]+")


def watched(ask: Callable[..., Any]) -> Callable[..., Any]:
    """Watch a connection. Any other `ask` may not send just what it is given, so leave it be."""
    return _Watcher(ask) if isinstance(ask, agent.Connection) else ask


class _Watcher:
    def __init__(self, connection: agent.Connection) -> None:
        self._connection = connection
        self._warned = False
        self._before: dict[str, tuple[list[Json], int]] = {}  # a request and its count, by ending

    def __call__(self, messages: list[Json], **options: Any) -> Any:
        if type(self._connection) is agent.Connection:  # Chat Completions has no such field
            messages = [{k: v for k, v in message.items() if k != ITEMS} for message in messages]
        if not options.get("stream"):
            response = self._connection(messages, **options)
            self._check(messages, response)
            return response

        url = self._connection.settings.url
        if agent.is_loopback(url) or ":11434" in url:  # some hosted servers refuse this option
            options["stream_options"] = {"include_usage": True}
        return self._checking(messages, self._connection(messages, **options))

    def _checking(self, messages: list[Json], stream: Any) -> Iterator[Any]:
        checked = False
        for chunk in read_chunks(stream):
            if not checked:
                checked = self._check(messages, chunk)
            yield chunk

    def _check(self, messages: list[Json], response: object) -> bool:
        """Warn if the count is too small. Return whether there was a count."""
        counted, _ = agent._tokens(response)
        if counted and not self._warned:
            expected = self._fewest_tokens(messages)
            self._before[messages[-1]["role"]] = (list(messages), counted)
            if expected > 1000 and counted < 0.95 * expected:
                self._warned = True
                print(_warning(counted, expected), file=sys.stderr)
        return bool(counted)

    def _fewest_tokens(self, messages: list[Json]) -> int:
        # Servers leave out old reasoning at each new question, so compare only like with like.
        ending = messages[-1]["role"]
        if ending == "user":
            self._before.pop("tool", None)
        earlier, counted = self._before.get(ending, ([], 0))
        if messages[: len(earlier)] != earlier:
            earlier, counted = [], 0
        return max(_estimate(messages), counted + _estimate(messages[len(earlier) :]))


def _estimate(messages: list[Json]) -> int:
    texts = [message.get("content") for message in messages]
    return sum(len(_TOKEN.findall(text)) for text in texts if isinstance(text, str))


def _warning(counted: int, expected: int) -> str:
    return (
        f"\nWarning: the server read {counted} tokens of {expected} or more, so the model did not "
        "see it all.\nRaise the context length (start Ollama with OLLAMA_CONTEXT_LENGTH=64000), "
        "or send less with --budget."
    )
