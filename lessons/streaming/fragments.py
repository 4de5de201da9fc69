"""Put a streamed reply back together.

Text is easy: join the pieces. A call comes in fragments, and normally they look like this:

    {"index": 0, "id": "call_1", "function": {"name": "calculate", "arguments": '{"expre'}}
    {"index": 0, "function": {"arguments": 'ssion": "6 * 7"}'}}

But real servers leave out the index, get it wrong, or send things twice. The SDK has an
accumulator of its own, which trusts the index, and mixes up calls when that is wrong.
"""

from typing import Any

from agent import Json, without_nulls
from lessons._shared.json_file import parsed

# Text that comes in pieces. Any other string that arrives twice over is a repeat, not a piece.
_TEXT = {"content", "reasoning_content", "reasoning", "refusal", "arguments", "text", "summary"}
_NOT_FIELDS = {"role", "tool_calls", "channel"}  # Groq sends a channel, and refuses it coming back


class _Pieces(list[str]):
    """A text that is still growing. To join it at every piece would copy it every time."""


class Reply:
    """A reply that grows by one delta at a time."""

    def __init__(self) -> None:
        self._fields: Json = {"role": "assistant"}
        self._calls: list[Json] = []
        self._by_index: Json = {}  # an index is a label, not a position: it may start at 1

    def add(self, delta: Json) -> None:
        fields = {key: value for key, value in delta.items() if key not in _NOT_FIELDS}
        _merge(self._fields, fields)
        for fragment in delta["tool_calls"]:
            self._add_fragment(dict(fragment))

    @property
    def message(self) -> Json:
        """The reply so far, as if it had come whole."""
        message: Json = _joined(self._fields)
        if self._calls:
            message["tool_calls"] = _without_repeats(_joined(self._calls))
        return message

    def _add_fragment(self, fragment: Json) -> None:
        index = fragment.pop("index", None)
        call_id = fragment.pop("id", None) or ""  # throughout, empty means absent
        fragment.pop("type", None)
        function = dict(fragment.pop("function", None) or {})
        name = function.pop("name", None) or ""

        call = self._by_index.get(str(index))
        if index is None and self._calls:
            call = self._calls[-1]
        if call is None:
            call = self._open(index, call_id)
        elif name and _opens_another(call, index, call_id, function.get("arguments")):
            call = self._open(index, call_id or call["id"])

        call["id"] = call["id"] or call_id
        so_far = call["function"]["name"]  # a name may be repeated, or split in two
        call["function"]["name"] = name if name.startswith(so_far) else so_far + name
        _merge(call, {**fragment, "function": function})

    def _open(self, index: object, call_id: object) -> Json:
        call = {"id": call_id, "type": "function", "function": {"name": "", "arguments": _Pieces()}}
        self._calls.append(call)
        self._by_index[str(index)] = call
        return call


def _opens_another(call: Json, index: object, call_id: object, arguments: object) -> bool:
    """Does a fragment with a name begin a new call, rather than go on with this one?"""
    if call_id and call["id"] and call_id != call["id"]:
        return True
    if index is None and not call_id:
        return True
    # The labels do not tell. But if this call is complete, more arguments are a new one's.
    pieces = call["function"]["arguments"]
    if not isinstance(pieces, _Pieces) or not pieces or not str(arguments).startswith("{"):
        return False
    if pieces == ["{}"] and call_id:  # that was only a placeholder
        return False
    return pieces[-1].rstrip().endswith("}") and parsed("".join(pieces)) is not None


# ---- Things that are sent twice ----


def _join_arguments(pieces: list[str]) -> str:
    """Join the pieces. If that is not JSON, see whether a repeat explains it."""
    joined = "".join(pieces)
    # Some servers send {} as a placeholder, before the arguments or after them.
    for text in (joined, joined.removeprefix("{}"), joined.removesuffix("{}")):
        if parsed(text) is not None:
            return text

    *earlier, last = pieces or [""]
    if all(last.startswith(piece) for piece in earlier):  # each piece held all so far
        return last
    if parsed(last) is not None and parsed(last) == parsed("".join(earlier)):
        return last  # the pieces, and then the whole again
    return joined  # it is simply broken, and the loop will tell the model so


def _without_repeats(calls: list[Json]) -> list[Json]:
    """A call with the id, the name and the arguments of an earlier one must not run twice."""
    unique: dict[object, Json] = {}
    for number, call in enumerate(calls):
        name = call["function"]["name"]
        arguments = call["function"]["arguments"]
        identity = repr([call["id"] or number, name, parsed(arguments) or arguments])
        unique.setdefault(identity, call)
    return list(unique.values())


# ---- Adding up fields of any shape ----


def _merge(whole: Json, piece: Json) -> None:
    """Fold in every field, known or not: providers insist on getting their own back."""
    for key, new in without_nulls(piece).items():
        if not isinstance(new, str | dict | list):
            whole[key] = new
            continue

        kind = _Pieces if isinstance(new, str) else type(new)
        if type(whole.get(key)) is not kind:
            if key in whole and not new:  # an empty value wipes out nothing
                continue
            whole[key] = kind()
        if isinstance(new, dict):
            _merge(whole[key], new)
        elif isinstance(new, list):
            _extend(whole[key], new)
        elif new and (key in _TEXT or whole[key] != [new]):
            whole[key].append(new)


def _extend(items: list[Any], pieces: list[Any]) -> None:
    """Add to a list, such as `reasoning_details`, whose last item may itself still be growing."""
    for piece in pieces:
        if not isinstance(piece, dict):
            items.append(piece)
            continue
        if not items or not _continues(items[-1], piece):
            items.append({})
        _merge(items[-1], piece)


def _continues(item: Any, piece: Json) -> bool:
    if not isinstance(item, dict) or "index" not in piece or "type" not in piece:
        return False
    return [item.get("index"), _joined(item.get("type"))] == [piece["index"], piece["type"]]


def _joined(value: Any, key: str = "") -> Any:
    """Copy a value, with each growing text in it joined."""
    if isinstance(value, _Pieces):
        return _join_arguments(value) if key == "arguments" else "".join(value)
    if isinstance(value, dict):
        return {name: _joined(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_joined(item) for item in value]
    return value
