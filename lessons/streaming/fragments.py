"""Put a streamed reply back together. This is the second half of the streaming lesson.

Problem: a stream delivers a reply in pieces, and providers label the pieces in different ways.
Idea:    merge each piece into one plain dict, until it looks like a reply that came whole.
Try:     python -m lessons.streaming "What is 1234 * 5678?"
Watch:   the raw response in the trace: it is the dict that this file builds.

The SDK has an accumulator of its own, but it trusts `index`, and mixes up calls when that is wrong.
"""

import json
from typing import Any

from agent import Json

# Text that comes in pieces. Any other string that arrives twice over is a repeat, not a piece.
_TEXT = {"content", "reasoning_content", "reasoning", "refusal", "arguments", "text", "summary"}


class Reply:
    """A reply that grows by one delta at a time."""

    def __init__(self) -> None:
        self.message: Json = {"role": "assistant"}
        self._by_index: Json = {}  # an index is a label, not a position: it may start at 1

    def add(self, delta: Json) -> None:
        _merge(self.message, {k: v for k, v in delta.items() if k not in ("role", "tool_calls")})
        for fragment in delta.get("tool_calls") or []:
            self._add_fragment(dict(fragment))

    def _add_fragment(self, fragment: Json) -> None:
        index, call_id = fragment.pop("index", None), fragment.pop("id", None)
        function = dict(fragment.pop("function", None) or {})
        name = function.pop("name", None) or ""  # throughout, empty means absent

        calls = self.message.setdefault("tool_calls", [])
        last = calls[-1] if calls else None
        call = last if index is None else self._by_index.get(str(index))
        if call is None or name and _opens_another(call, index, call_id, function):
            call = {"id": "", "type": "function", "function": {"name": "", "arguments": ""}}
            calls.append(call)
            self._by_index[str(index)] = call

        call["id"] = call["id"] or call_id
        so_far = call["function"]["name"]  # a name may be repeated, or split in two
        call["function"]["name"] = name if name.startswith(so_far) else so_far + name
        _merge(call, {**fragment, "function": function})


def _opens_another(call: Json, index: object, call_id: object, function: Json) -> bool:
    """Does a fragment with a name begin a new call, rather than go on with this one?"""
    if call_id != call["id"] and call_id and call["id"] or index is None and not call_id:
        return True
    try:  # The labels do not tell. But if this call is complete, more arguments are a new one's.
        json.loads(call["function"]["arguments"])
    except (ValueError, TypeError):
        return False
    return str(function.get("arguments")).startswith("{")


def _merge(whole: Json, piece: Json) -> None:
    """Fold in every field, known or not: providers insist on getting their own back."""
    for key, new in piece.items():
        old = whole.get(key)
        if isinstance(old, str) and isinstance(new, str):
            whole[key] = old + new if key in _TEXT or new != old else old
        elif isinstance(new, dict):
            whole[key] = old if isinstance(old, dict) else {}
            _merge(whole[key], new)
        elif isinstance(new, list):
            whole[key] = old if isinstance(old, list) else []
            _extend(whole[key], new)
        elif new is not None:
            whole[key] = new


def _extend(items: list[Any], pieces: list[Any]) -> None:
    """Add to a list, such as `reasoning_details`, whose last item may itself still be growing."""
    for piece in pieces:
        match items[-1:], piece:
            case [{"index": i, "type": kind} as last], {"index": j, "type": same} if (
                i == j and kind == same
            ):
                _merge(last, piece)
            case _:
                items.append(dict(piece) if isinstance(piece, dict) else piece)
