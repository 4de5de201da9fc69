"""Keep a conversation valid, and on disk. This is the second half of the chat lesson.

Problem: servers refuse a history in which a call has no result, and then every later turn fails.
Idea:    hold to one rule, "each call is followed by its result": check it when a file is loaded,
         and restore it when a turn is interrupted.
Try:     python -m lessons.chat --history chat.json
Watch:   chat.json after each turn. It is the `messages` list and nothing more.
"""

import json
from pathlib import Path
from typing import Any

import agent
from agent import AgentError, Json
from lessons._shared.atomic import write_atomically


def load(path: Path) -> list[Json]:
    """Return the saved messages, or none if there is no file yet. A damaged file is refused."""
    try:
        messages: list[Json] = json.loads(path.read_bytes())
        if not isinstance(messages, list):
            raise ValueError("it is not a JSON list of messages")
        if waiting := _unanswered(messages):
            raise ValueError(f"the call {waiting[0]!r} has no result")
    except FileNotFoundError:
        return []
    except (OSError, ValueError, RecursionError) as error:
        raise AgentError(
            f"Cannot resume {path}: {agent.cut(str(error))}.\n"
            "The file is untouched. Mend it (UTF-8 JSON), or give --history another name.",
            2,
        ) from None
    return messages


def save(path: Path, messages: list[Json]) -> None:
    # printable hides the API key. Its escapes are JSON's own, so all else reads back unchanged.
    text = agent.printable(json.dumps(messages, ensure_ascii=False, indent=2))
    try:
        write_atomically(path, f"{text}\n".encode())
    except OSError as error:
        raise AgentError(
            f"Cannot save {path}: {error.strerror or error}.\n"
            "Check that its folder exists, has room, and lets you write.",
            2,
        ) from None


def repair(messages: list[Json]) -> None:
    """Make the list fit to send again after a turn that did not finish."""
    if messages and messages[-1]["role"] == "user":
        messages.pop()  # never answered; if it caused the failure, it would cause the next too
    result = json.dumps({"ok": False, "error": "interrupted; it may or may not have taken effect"})
    for call_id in _unanswered(messages):
        messages.append({"role": "tool", "tool_call_id": call_id, "content": result})


def _unanswered(messages: list[Json]) -> list[str]:
    """Return the ids of the calls left open at the end. Raise ValueError for any other fault."""
    waiting: list[str] = []
    for number, message in enumerate(messages, 1):
        match message:
            case {"role": "tool", "tool_call_id": id_, "content": str()} if id_ in waiting:
                waiting.remove(id_)
            case _ if waiting:
                raise ValueError(f"message {number} should be the result of {waiting[0]!r}")
            case {"role": "assistant", "tool_calls": [_, *_] as calls} if all(map(_is_call, calls)):
                waiting = [call["id"] for call in calls]
            case {"role": "system" | "user" | "assistant", "content": str() | list()} if (
                not message.get("tool_calls")
            ):
                pass
            case _:
                raise ValueError(f"message {number} is malformed, or is the result of no call")
    return waiting


def _is_call(call: Any) -> bool:
    match call:
        case {"id": str(id_), "function": {"name": str(name), "arguments": str(arguments)}}:
            try:
                return bool(id_ and name) and isinstance(json.loads(arguments), dict)
            except ValueError:
                pass
    return False
