"""Save JSON that people keep and read: chat histories and recordings."""

import json
from pathlib import Path
from typing import Any

import agent
from agent import AgentError
from lessons._shared.atomic import write_atomically


def as_text(value: object, **options: Any) -> str:
    """The options go to json.dumps."""
    text = json.dumps(value, ensure_ascii=False, indent=2, **options)
    # This hides the API key. Its escapes are JSON's own, so all else reads back unchanged.
    return agent.printable_answer(text)


def save(path: Path, value: object, **options: Any) -> None:
    text = as_text(value, **options)
    try:
        write_atomically(path, f"{text}\n".encode())
    except OSError as error:
        raise cannot_save(path, error) from None


def cannot_save(path: Path, error: OSError) -> AgentError:
    advice = "Check that its folder exists, has room, and lets you write."
    return AgentError(f"Cannot save {path}: {error.strerror or error}.\n{advice}", 2)
