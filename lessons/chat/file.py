"""The history file: the `messages` list as JSON, and nothing more."""

import json
from pathlib import Path

import agent
from agent import AgentError, Json
from lessons._shared import json_file
from lessons._shared.wire import pairing
from lessons._shared.wire.shapes import well_formed


def load(path: Path) -> list[Json]:
    """Return the saved messages: none, if the file is missing or empty. Refuse a damaged file."""
    try:
        messages: list[Json] = json.loads(path.read_bytes())
        if not isinstance(messages, list):
            raise ValueError("it is not a JSON list of messages")
        pairing.check(well_formed(messages))
        _check_arguments(messages)
    except FileNotFoundError:
        return []
    except (OSError, ValueError, RecursionError) as error:
        if isinstance(error, json.JSONDecodeError) and not error.doc.strip():
            return []
        raise AgentError(
            f"Cannot resume {path}: {agent.cut(str(error))}.\n"
            "The file is untouched. Fix it (UTF-8 JSON), or give --history another name.",
            2,
        ) from None
    return messages


def save(path: Path, messages: list[Json]) -> None:
    json_file.save(path, messages, private=True)  # it hides the API key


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
