"""Keep a conversation valid, and on disk.

Servers refuse a history in which a call has no result, and then every later turn fails. So hold
to one rule, "each call is followed by its result": check it when a file is loaded, and restore it
when a turn is interrupted.
"""

import contextlib
import zlib
from collections.abc import Iterator
from pathlib import Path

import agent
from agent import AgentError, Json
from lessons._shared.terminal import tell
from lessons._shared.wire import pairing
from lessons.chat import file

_INTERRUPTED = '{"ok": false, "error": "interrupted; it may or may not have taken effect"}'


class Saved(list[Json]):
    """A list of messages that saves itself whenever the loop appends a reply or a result.

    A call is on disk before it runs, so even a kill leaves a record of what may have happened.
    """

    path: Path | None = None
    default_prompt: int | None = None  # the checksum of a prompt that the program wrote

    def append(self, message: Json) -> None:
        super().append(message)
        if message["role"] != "user":
            with contextlib.suppress(AgentError):  # the turn is paid for: let it end, then say so
                self.save()

    def save(self) -> None:
        if self.path:
            messages = self + _missing_results(self)
            if self.default_prompt:
                messages[0] = messages[0] | {"default_prompt": self.default_prompt}
            file.save(self.path, messages)


def resume(path: Path | None, system: str | None, default: str | None = None) -> Saved:
    """The prompt is `system` if there is one, or else the saved one, or else `default`.

    A saved prompt that is only an earlier `default`, to the letter, gives way to today's.
    """
    messages = Saved(file.load(path) if path else [])
    messages.path = path
    if not messages or messages[0]["role"] not in ("system", "developer"):
        messages.insert(0, {"role": "system", "content": agent.SYSTEM_PROMPT})

    first = messages[0]
    messages.default_prompt = first.pop("default_prompt", None)
    is_default = messages.default_prompt == _checksum(first)
    if system is not None:
        first["content"] = system
        messages.default_prompt = None
    elif default and (is_default or first["content"] == agent.SYSTEM_PROMPT):
        first["content"] = default
        messages.default_prompt = _checksum(first)
    if path and not path.exists():
        messages.save()  # if it cannot be written, say so before a turn is paid for
    return messages


def _checksum(message: Json) -> int:
    return zlib.crc32(ascii(message["content"]).encode())


@contextlib.contextmanager
def turn(messages: Saved) -> Iterator[None]:
    """However a turn ends, leave a history that the next one can send."""
    before = len(messages)

    def finish() -> None:
        if len(messages) > before:
            repair(messages)
        messages.save()

    try:
        yield
    except BaseException:
        try:
            finish()
        except AgentError as unsaved:  # it must not hide why the turn failed
            tell(f"Error: {unsaved}")
        raise
    finish()


def repair(messages: list[Json]) -> None:
    """Make the list fit to send again after a turn that did not finish."""
    if messages and messages[-1]["role"] == "user":
        messages.pop()  # never answered; if it caused the failure, it would cause the next too
    messages.extend(_missing_results(messages))


def _missing_results(messages: list[Json]) -> list[Json]:
    ids = pairing.unanswered(messages)
    return [{"role": "tool", "tool_call_id": call_id, "content": _INTERRUPTED} for call_id in ids]
