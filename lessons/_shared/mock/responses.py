"""Build a scripted model's calls and responses: as plain dicts, or as a server sends them."""

import json
import random
from collections.abc import Sequence

from agent import Json
from lessons._shared.mock.server import Raw

STREAM = "text/event-stream"


def call(name: str, text: str | None = None, /, **arguments: object) -> Json:
    """One tool call. Give the arguments by name, or as one text, which may be broken JSON."""
    # The / above leaves the words `name` and `text` free for the tool's own arguments.
    if text is None:
        text = json.dumps(arguments, ensure_ascii=False)
    call_id = f"call_{random.SystemRandom().randint(10**7, 10**8 - 1)}"
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": text}}


def response(text: str | None, calls: Sequence[Json] = ()) -> Json:
    message: Json = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = list(calls)
    return {"model": "scripted", "choices": [{"message": message}]}


def response_to(
    request: Json, text: str | None, calls: Sequence[Json], tokens: int, finish: str = ""
) -> Raw:
    """`tokens` is the usage to report. The body of a stream is a list of its events."""
    finish = finish or ("tool_calls" if calls else "stop")
    written = tokens // 3
    usage = dict(prompt_tokens=tokens - written, completion_tokens=written, total_tokens=tokens)
    envelope: Json = {"id": "scripted", "created": 0, "model": request.get("model")}

    if not request.get("stream"):
        whole: Json = response(text, calls) | envelope
        whole.update(object="chat.completion", usage=usage)
        whole["choices"][0].update(index=0, finish_reason=finish)
        return Raw(json.dumps(whole).encode())

    envelope["object"] = "chat.completion.chunk"
    chunks = [*map(_chunk, _deltas(text or "", calls)), _chunk({}, finish)]
    match request:
        case {"stream_options": {"include_usage": True}}:
            chunks.append({"choices": [], "usage": usage})
    events = [f"data: {json.dumps(envelope | chunk)}\n\n".encode() for chunk in chunks]
    return Raw([*events, b"data: [DONE]\n\n"], content_type=STREAM)


def _chunk(delta: Json, finish: str | None = None) -> Json:
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def _deltas(text: str, calls: Sequence[Json]) -> list[Json]:
    deltas: list[Json] = [{"role": "assistant"}]
    deltas += [{"content": piece} for piece in _pieces(text)]
    for index, whole in enumerate(calls):
        function = whole["function"]
        pieces = [whole | {"function": function | {"arguments": ""}}]
        pieces += [{"function": {"arguments": piece}} for piece in _pieces(function["arguments"])]
        deltas += [{"tool_calls": [piece | {"index": index}]} for piece in pieces]
    return deltas


def _pieces(text: str) -> list[str]:
    size = len(text) // 3 + 1
    return [text[start : start + size] for start in range(0, len(text), size)]
