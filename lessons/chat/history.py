"""Keep a conversation valid, and on disk.

Servers refuse a history in which a call has no result, and then every later turn fails. So hold
to one rule, "each call is followed by its result": check it when a file is loaded, and restore it
when a turn is interrupted. The file is the `messages` list and nothing more.
"""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import agent
from agent import AgentError, Json
from lessons._shared import json_file

_INTERRUPTED = '{"ok": false, "error": "interrupted; it may or may not have taken effect"}'


class Saved(list[Json]):
    """A list of messages that saves itself whenever the loop appends a reply or a result.

    A call is on disk before it runs, so even a kill leaves a record of what may have happened.
    """

    path: Path | None = None

    def append(self, message: Json) -> None:
        super().append(message)
        if message["role"] != "user":
            self.save()

    def save(self) -> None:
        if self.path:
            save(self.path, self + _missing_results(self))


def resume(path: Path | None, system: str | None) -> Saved:
    messages = Saved(load(path) if path else [])
    messages.path = path
    if not messages or messages[0]["role"] not in ("system", "developer"):
        messages.insert(0, {"role": "system", "content": agent.SYSTEM_PROMPT})
    if system is not None:
        messages[0]["content"] = system
    if path and not path.exists():
        messages.save()  # if it cannot be written, say so before a turn is paid for
    return messages


@contextlib.contextmanager
def turn(messages: Saved) -> Iterator[None]:
    """However a turn ends, leave a history that the next one can send."""
    before = len(messages)
    try:
        yield
    finally:
        if len(messages) > before:
            repair(messages)
        messages.save()


def repair(messages: list[Json]) -> None:
    """Make the list fit to send again after a turn that did not finish."""
    if messages and messages[-1]["role"] == "user":
        messages.pop()  # never answered; if it caused the failure, it would cause the next too
    messages.extend(_missing_results(messages))


def _missing_results(messages: list[Json]) -> list[Json]:
    ids = _unanswered(messages)
    return [{"role": "tool", "tool_call_id": call_id, "content": _INTERRUPTED} for call_id in ids]


# ---- The file ----


def load(path: Path) -> list[Json]:
    """Return the saved messages: none, if the file is missing or empty. Refuse a damaged file."""
    try:
        messages: list[Json] = json.loads(path.read_bytes())
        if not isinstance(messages, list):
            raise ValueError("it is not a JSON list of messages")
        waiting = _unanswered(messages)
        if waiting:
            raise ValueError(f"the call {waiting[0]!r} has no result")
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
    json_file.save(path, messages)


def _unanswered(messages: list[Json]) -> list[str]:
    """Return the ids of the calls left open at the end. Raise ValueError for any other fault."""
    waiting: list[str] = []
    for number, message in enumerate(messages, 1):
        if not _is_message(message):
            raise ValueError(f"message {number} is malformed")
        if message["role"] == "tool" and message["tool_call_id"] in waiting:
            waiting.remove(message["tool_call_id"])
        elif waiting:
            raise ValueError(f"message {number} should be the result of {waiting[0]!r}")
        elif message["role"] == "tool":
            raise ValueError(f"message {number} is the result of no call")
        else:
            waiting = [call["id"] for call in message.get("tool_calls") or []]
    return waiting


def _is_message(message: Any) -> bool:
    # Each case is a shape that a dict may have. Fields that it does not name may be anything.
    match message:
        case {"role": "assistant", "tool_calls": [_, *_] as calls}:
            return all(map(_is_call, calls))
        case {"tool_calls": calls} if calls:
            return False
        case {"role": "assistant", "content": str() | list() | None}:
            return True
        case {"role": "system" | "developer" | "user", "content": str() | list()}:
            return True
        case {"role": "tool", "tool_call_id": str(), "content": str() | list()}:
            return True
    return False


def _is_call(call: Any) -> bool:
    match call:
        case {"id": str(call_id), "function": {"name": str(name)} as function} if call_id and name:
            with contextlib.suppress(ValueError):
                return bool(agent._arguments_text(function.get("arguments")))
    return False
