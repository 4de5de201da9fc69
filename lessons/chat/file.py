"""The history file: the `messages` list as JSON, and nothing more."""

import json
import re
from pathlib import Path
from typing import Any

import agent
from agent import AgentError, Json
from lessons._shared import json_file, pairing

_CUT = r"\[cut\b[^\]]{0,80}\]"  # the mark that is left where a text was shortened
_BESIDE_A_CUT = 4  # this many characters of the key are hidden there
_ANYWHERE = 16  # and this many, wherever they are


def load(path: Path) -> list[Json]:
    """Return the saved messages: none, if the file is missing or empty. Refuse a damaged file."""
    try:
        messages: list[Json] = json.loads(path.read_bytes())
        if not isinstance(messages, list):
            raise ValueError("it is not a JSON list of messages")
        pairing.check(messages)  # pydantic checks the shape of each message there
        _check_arguments(messages)
    except FileNotFoundError:
        return []
    except (OSError, ValueError, RecursionError) as error:
        if isinstance(error, json.JSONDecodeError) and not error.doc.strip():
            return []
        raise AgentError(
            f"Cannot resume {path}: {agent.cut(str(error))}.\n"
            "The file is untouched. Mend it (UTF-8 JSON), or give --history another name.",
            2,
        ) from None
    return messages


def save(path: Path, messages: list[Json]) -> None:
    for key in agent.secret_keys():
        messages = _without_parts_of(key, messages)
    json_file.save(path, messages, private=True)


def _check_arguments(messages: list[Json]) -> None:
    for number, message in enumerate(messages, 1):
        for call in message.get("tool_calls") or []:
            if not _are_arguments(call["function"].get("arguments")):
                fault = f'the "arguments" of {call["id"]!r} are not a JSON object'
                raise ValueError(f"message {number} is malformed: {fault}")


def _are_arguments(value: object) -> bool:
    """Servers send an object or nothing, and either may be wrapped in JSON text, even twice."""
    try:
        while isinstance(value, str):
            value = json.loads(value.strip() or "null")
        json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError):
        return False
    return value is None or isinstance(value, dict)


def _without_parts_of(key: str, value: Any) -> Any:
    """A key that was cut in two is no longer found whole, so look for its start and its end."""
    if isinstance(value, list):
        return [_without_parts_of(key, item) for item in value]
    if isinstance(value, dict):
        return {name: _without_parts_of(key, item) for name, item in value.items()}
    if not isinstance(value, str):
        return value
    if key[:_BESIDE_A_CUT] not in value and key[-_BESIDE_A_CUT:] not in value:
        return value

    gap = r"(?:\s|\\+n)?"  # a result is JSON text, so a line break may be spelled out
    for size in range(len(key), _BESIDE_A_CUT - 1, -1):
        start, end = key[:size], key[-size:]
        if size >= _ANYWHERE:
            value = value.replace(start, "[API key]").replace(end, "[API key]")
        else:
            value = re.sub(f"{re.escape(start)}({gap}{_CUT})", r"[API key]\1", value)
            value = re.sub(f"({_CUT}{gap}){re.escape(end)}", r"\1[API key]", value)
    return value
