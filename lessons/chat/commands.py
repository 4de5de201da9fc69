"""The lines that start with "/", which are for the chat and never go to the model."""

import difflib
import re
from collections.abc import Callable

import agent
from lessons.chat.history import Saved

_NAMES = ["exit", "history", "reset", "undo", "help"]
_HELP = """\
Type a question, and press Enter. Ctrl-C stops a turn, and "continue" takes it up again.
  /exit      leave; so does Ctrl-D (on Windows, perhaps Ctrl-Z and Enter)
  /history   show the messages so far
  /reset     forget them, in the history file too; the system prompt stays"""
_NO_FURTHER = (
    "/undo can go no further back. It remembers only the last turn that wrote files, and only "
    "until the program ends. For older changes, use git."
)
_UNDO_HELP = "  /undo      put back the files that the last turn with writes changed"


def is_command(line: str) -> bool:
    """Mistyped ones count, such as "/reset now". But "/tmp is full" is a question."""
    return bool(re.fullmatch(r"/\w+", line) or _nearest(line))


def _nearest(line: str) -> list[str]:
    first_word = re.match(r"/(\w+)[.,!?]?(\s|$)", line)
    if not first_word:
        return []
    return difflib.get_close_matches(first_word[1].lower(), _NAMES, n=1, cutoff=0.75)


def obey(command: str, messages: Saved, undo: Callable[[], str] | None) -> None:
    if command == "/history":
        for message in messages:
            _show(agent.as_text(message))
    elif command == "/reset":
        del messages[1:]
        messages.save()
    elif command == "/undo" and undo:
        report = undo()
        _show(report or _NO_FURTHER)
        if report:  # or the model would go on believing in its changes
            messages.append({"role": "user", "content": f"[The user ran /undo]\n{report}"})
            messages.save()
    elif command == "/help":
        _show(f"{_HELP}\n{_UNDO_HELP}" if undo else _HELP)
    else:
        meant = [name for name in _nearest(command) if undo or name != "undo"]
        advice = f"Did you mean /{meant[0]}, by itself?" if meant else "Try /help."
        _show(f"No command {agent.cut(command, 40)}. {advice}")


def _show(text: str) -> None:
    print(agent.printable(text))
