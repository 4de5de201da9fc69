"""Show every write, and take it back on request. A part of the workspace lesson.

Problem: "I fixed the typo" is only what the model says that it did.
Idea:    all writes go through one function, which shows the diff and keeps the old bytes.
Try:     python -m lessons.assistant --root . --write --confirm "Put a haiku in haiku.txt"
Watch:   the diff and the question. Answer y, then type /undo.
"""

import contextlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import agent
from agent import Ask, Json, RunCalls
from lessons._shared.safety.atomic import write_atomically
from lessons._shared.safety.consent import require, visible
from lessons._shared.safety.project import save
from lessons._shared.safety.steering import steers_the_agent
from lessons._shared.terminal import tell
from lessons.workspace.diff import make_diff
from lessons.workspace.numbering import Seen

_IS_CUT = "PART OF THIS IS NOT SHOWN. Write it all the same?"


@dataclass
class _Change:
    name: str
    before: bytes | None  # None if there was no file
    after: bytes
    new_folders: list[Path]
    whole: bool = True  # False if someone else changed the file between two writes of the turn


class Changes:
    """What the file tools have written, in the last turn that wrote anything."""

    def __init__(self, confirm: bool = False) -> None:
        self._confirm = confirm
        self._written: dict[Path, _Change] = {}
        self._turn = 0
        self._turn_of_writes = 0
        self._turn_of_command = -1
        self.seen = Seen()  # what the model has read
        self._sent: list[object] | None = None

    def begin_turn(self) -> None:
        """Call this before each question. A turn that writes nothing leaves `undo` as it was."""
        self._turn += 1

    def catch_up(self, messages: list[Json]) -> None:
        """Call this too, if the chat may have been reset."""
        if not any(message.get("tool_calls") for message in messages):
            self.seen.forget()

    def watch(self, run_calls: RunCalls) -> RunCalls:
        """Wrap a `run_calls`, so that the file tools know which calls came in one reply."""

        def run_one_reply(calls: list[Json]) -> Iterable[str]:
            self.seen.begin_reply(self._sent)
            return run_calls(calls)

        return run_one_reply

    def watch_requests(self, ask: Ask) -> Ask:
        """Wrap the innermost `ask` too, so that a read counts only if it was really sent.

        Compaction may truncate a read, and a subagent's read is not sent to its parent.
        """

        def ask_and_note(messages: list[Json], **options: Any) -> Any:
            self._sent = [message.get("content") for message in messages]
            return ask(messages, **options)

        return ask_and_note

    def undo(self) -> str:
        """Take back that turn's writes. Say what became of each file, or "" if there are none."""
        report = []
        if self._turn_of_command >= self._turn_of_writes:
            report.append("Commands have run, and whatever they changed is NOT undone.")
            self._turn_of_command = -1

        for path, change in reversed(list(self._written.items())):
            try:
                report.append(_take_back(path, change))
                del self._written[path]
            except OSError as error:  # it stays on the list, for another try
                report.append(f"Could not put back {change.name!r}: {error}")
        return agent.printable("\n".join(reversed(report)))

    def note_command(self) -> None:
        self._turn_of_command = self._turn

    def write(self, path: Path, name: str, after: bytes) -> None:
        before = path.read_bytes() if path.exists() else None
        if after == before:
            return tell(f"No change to {visible(name)}")

        confirm = self._confirm or steers_the_agent(path)  # such as AGENTS.md
        diff, is_cut = make_diff(name, before, after, max_rows=1000 if confirm else 60)
        if confirm:
            require(diff, _IS_CUT if is_cut else "Write it?")
            if not _still_holds(path, before):
                raise RuntimeError(f"{name} changed while the user was deciding; read it again")

        new_folders = [folder for folder in path.parents if not folder.exists()]
        save(path, after)
        self._remember(path, _Change(name, before, after, new_folders))
        if not confirm:
            tell(diff)

    def _remember(self, path: Path, change: _Change) -> None:
        if self._turn_of_writes != self._turn:
            self._written = {}
            self._turn_of_writes = self._turn

        earlier = self._written.get(path)
        if earlier is None:
            self._written[path] = change
        elif earlier.after == change.before:
            earlier.after = change.after
        else:  # to go further back would wipe out the other person's work
            change.whole = False
            self._written[path] = change


def _take_back(path: Path, change: _Change) -> str:
    name = repr(change.name)
    if not _still_holds(path, change.after):
        return f"Left {name} alone: it has been changed since."

    if change.before is None:
        path.unlink()
        for folder in change.new_folders:
            with contextlib.suppress(OSError):  # only an empty folder can be removed
                folder.rmdir()
        return f"Removed {name}, which was new."

    write_atomically(path, change.before)
    if not change.whole:
        return f"Put back {name} in part: as someone else left it, in the middle of the turn."
    return f"Put back {name} as it was."


def _still_holds(path: Path, data: bytes | None) -> bool:
    if Path(os.path.realpath(path)) != path:  # it is a link now, and could lead anywhere
        return False
    if data is None:
        return not path.exists()
    same_size = path.is_file() and path.stat().st_size == len(data)
    return same_size and path.read_bytes() == data
