"""JSON files that people keep and edit: save one, or say what is wrong in one."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import agent
from agent import AgentError, Json
from lessons._shared.safety.atomic import write_atomically

if TYPE_CHECKING:
    from pydantic import ValidationError

# pydantic's names for the common faults, and the same in the words of a JSON file.
_FAULTS = {
    "missing": "is missing",
    "extra_forbidden": "is an unknown key",
    "string_type": "must be text in quotes",
    "int_type": "must be a whole number",
    "bool_type": "must be true or false",
    "list_type": "must be a list, in [ ]",
    "dict_type": "must be an object, in { }",
    "model_type": "must be an object, in { }",
    "model_attributes_type": "must be an object, in { }",
}


def as_text(value: object, indent: int | None = 2, **options: Any) -> str:
    """The options go to json.dumps."""
    text = json.dumps(value, ensure_ascii=False, indent=indent, **options)
    # This hides the API key. Its escapes are JSON's own, so all else reads back unchanged.
    return agent.printable(text)


def save(path: Path, value: object, *, private: bool = False, **options: Any) -> None:
    """With `private`, a new file can be read by its owner alone."""
    text = as_text(value, **options)
    try:
        write_atomically(path, f"{text}\n".encode(), private=private)
    except OSError as error:
        raise cannot_save(path, error) from None


def cannot_save(path: Path, error: OSError) -> AgentError:
    advice = "Check that its folder exists, has room, and lets you write."
    return AgentError(f"Cannot save {path}: {error.strerror or error}.\n{advice}", 2)


def parsed(text: Any) -> Any:
    """Return the value of a text that is JSON, and None for anything else."""
    try:
        return json.loads(text)
    except (ValueError, TypeError, RecursionError):
        return None


def without_repeats(pairs: Any) -> Json:
    """An `object_pairs_hook`. Of two equal keys, json would quietly keep the last."""
    fields = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"{agent.cut(key)!r} is there twice. Rename or remove one")
        fields[key] = value
    return fields


def describe(error: "ValidationError") -> str:
    """Name the first fault and its place, as in: "tools" > item 2 > "name" is missing.

    The value is never quoted, since it may be a secret.
    """
    fault = error.errors()[0]
    steps = [f"item {step + 1}" if isinstance(step, int) else f'"{step}"' for step in fault["loc"]]
    place = agent.cut(" > ".join(steps))
    if fault["type"] in _FAULTS:
        return f"{place or 'it'} {_FAULTS[fault['type']]}"

    said = fault["msg"].removeprefix("Value error, ")  # what follows is a validator's own words
    return f"{place}: {said}" if place else said
