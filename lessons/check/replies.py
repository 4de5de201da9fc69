"""What the scripted model sends, with every field that a real server adds."""

import json
import random

from agent import Json
from lessons._shared.server import Raw


def call(name: str, /, **arguments: str) -> Json:
    function = {"name": name, "arguments": json.dumps(arguments, ensure_ascii=False)}
    id = f"call_{random.randint(10**7, 10**8 - 1)}"
    return {"id": id, "type": "function", "function": function}


def response_to(request: Json, text: str | None, calls: list[Json], tokens: int) -> Raw:
    """`tokens` is the usage to report."""
    message: Json = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = calls
    finish = "tool_calls" if calls else "stop"
    written = tokens // 3
    usage = {"prompt_tokens": tokens - written, "completion_tokens": written}
    usage["total_tokens"] = tokens
    envelope: Json = {"id": "scripted", "created": 0, "model": request["model"]}

    if not request.get("stream"):
        choice = {"index": 0, "message": message, "finish_reason": finish}
        response = envelope | {"object": "chat.completion", "choices": [choice], "usage": usage}
        return Raw(json.dumps(response).encode())

    choices: list[Json] = [
        {"index": 0, "delta": each, "finish_reason": None} for each in _deltas(text, calls)
    ]
    choices.append({"index": 0, "delta": {}, "finish_reason": finish})
    envelope["object"] = "chat.completion.chunk"
    chunks: list[Json] = [envelope | {"choices": [choice]} for choice in choices]
    chunks[-1]["usage"] = usage
    body = "".join(f"data: {event}\n\n" for event in [*map(json.dumps, chunks), "[DONE]"])
    return Raw(body.encode(), content_type="text/event-stream")


def _deltas(text: str | None, calls: list[Json]) -> list[Json]:
    """The same reply, a character at a time."""
    deltas: list[Json] = [{"role": "assistant"}]
    deltas += [{"content": character} for character in text or ""]
    for index, whole in enumerate(calls):
        function = whole["function"]
        pieces = [whole | {"function": function | {"arguments": ""}}]
        pieces += [{"function": {"arguments": character}} for character in function["arguments"]]
        deltas += [{"tool_calls": [piece | {"index": index}]} for piece in pieces]
    return deltas
