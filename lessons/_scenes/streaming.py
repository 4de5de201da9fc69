"""Streaming: a reply comes in pieces, which we show at once and add up for the loop."""

import json
import time
from collections.abc import Iterator
from typing import Any

from agent import Json
from lessons._scenes import heading, say
from lessons.scripted import ScriptedModel
from lessons.streaming import stream_agent
from lessons.streaming.fragments import Reply

NOTICE = """
Text can be shown the moment that it comes, so you read while the model is still writing. A call
cannot run until its last fragment: half of its arguments are not even JSON.

The loop never saw a piece. It was handed the last row of each table, as one whole reply.
"""

_QUESTION = "What is 1234 * 5678?"
_PAUSE = 0.2  # seconds that the model takes over each piece


def play() -> None:
    print()
    say("question", _QUESTION)
    stream_agent(_QUESTION, _Narrator(), ask=ScriptedModel(_call, _answer))


class _Narrator:
    """An observer that prints when each piece came, and all that has come so far."""

    def __init__(self) -> None:
        self._started = time.perf_counter()
        self._call = Reply()
        self._text = ""
        self._title = ""

    def __call__(self, kind: str, data: Any) -> None:
        if kind == "fragment":
            self._call.add({"tool_calls": [data]})
            so_far = self._call.message["tool_calls"][0]["function"]
            piece = data["function"].get("name") or data["function"]["arguments"]
            self._show("Reply 1 is a call", piece, f"{so_far['name']} {so_far['arguments']}")
        elif kind == "text":
            self._text += data
            self._show("Reply 2 is text", data, self._text)
        elif kind == "call":
            say("we run", f"{data['function']['name']} {data['function']['arguments']}")
        elif kind == "result":
            say("result", data["content"])
        elif kind == "end":
            say("answer", data)

    def _show(self, title: str, piece: str, so_far: str) -> None:
        if title != self._title:
            self._title = title
            heading(title)
            say("time", f"{'this piece arrives':<24}all the pieces so far")
        say(f"{time.perf_counter() - self._started:.1f} s", f"{piece!r:<24}{so_far}")


def _call(messages: list[Json]) -> Iterator[Json]:
    fragments: list[Json] = [{"id": "call_1", "function": {"name": "calculate"}}]
    for piece in ['{"expre', 'ssion": ', '"1234 *', ' 5678"}']:
        fragments.append({"function": {"arguments": piece}})
    return _stream([{"tool_calls": [{"index": 0, **fragment}]} for fragment in fragments])


def _answer(messages: list[Json]) -> Iterator[Json]:
    product = json.loads(messages[-1]["content"])["result"]
    pieces = ["1234", " times", " 5678", " is", f" {product}", "."]
    return _stream([{"content": piece} for piece in pieces])


def _stream(deltas: list[Json]) -> Iterator[Json]:
    for delta in deltas:
        time.sleep(_PAUSE)
        yield {"choices": [{"delta": delta}]}
    yield {"choices": [{"finish_reason": "stop"}]}
