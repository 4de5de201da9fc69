"""Keep a conversation valid, and on disk.

Servers refuse a history in which a call has no result, and then every later turn fails. So hold
to one rule, "each call is followed by its result": check it when a file is loaded, and restore it
when a turn is interrupted.
"""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import agent
from agent import AgentError, Json
from lessons._shared import pairing
from lessons._shared.terminal import tell
from lessons.chat.file import load as load
from lessons.chat.file import save as save

_INTERRUPTED = '{"ok": false, "error": "interrupted; it may or may not have taken effect"}'


class Saved(list[Json]):
    """A list of messages that saves itself whenever the loop appends a reply or a result.

    A call is on disk before it runs, so even a kill leaves a record of what may have happened.
    """

    path: Path | None = None

    def append(self, message: Json) -> None:
        super().append(message)
        if message["role"] != "user":
            with contextlib.suppress(AgentError):  # the turn is paid for: let it end, then say so
                self.save()

    def save(self) -> None:
        if self.path:
            save(self.path, self + _missing_results(self))


def resume(path: Path | None, system: str | None, default: str | None = None) -> Saved:
    """The prompt is `system` if there is one, or else the saved one, or else `default`."""
    messages = Saved(load(path) if path else [])
    messages.path = path
    if not messages or messages[0]["role"] not in ("system", "developer"):
        messages.insert(0, {"role": "system", "content": default or agent.SYSTEM_PROMPT})
    if system is not None:
        messages[0]["content"] = system
    if path and not path.exists():
        messages.save()  # if it cannot be written, say so before a turn is paid for
    return messages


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
    # Only the last reply can have open calls, so a long chat need not be checked at every step.
    starts = [index for index, message in enumerate(messages) if message["role"] != "tool"]
    ids = pairing.unanswered(messages[max(starts, default=0) :])
    return [{"role": "tool", "tool_call_id": call_id, "content": _INTERRUPTED} for call_id in ids]
