"""Compaction: what is sent need not be what is kept"""

import contextlib
import io
from pathlib import Path

import agent
from agent import Json
from lessons._scenes import heading, say, write_files
from lessons.compaction import Compactor
from lessons.compaction.summary import REQUEST
from lessons.compaction.view import size
from lessons.decorator import remove_tool, tool
from lessons.scripted import ScriptedModel, call

NOTICE = """
The left side only ever grows: it is the `messages` list, and nothing is taken out of it. The right
side is all that the model reads. Past the budget, old results shrink to stubs. When that is not
enough, the model writes a summary of the old messages, and what it leaves out is forgotten. We add
the "Understood." after it, since some servers insist that user and assistant take turns.

Each compaction makes a lot of room, so most requests (not shown here) only add to the end of the
one before, which a provider charges less for. `python -m lessons.cache --demo` shows why.
"""

BUDGET = 8000
_LOGS = {
    "mon.log": "backup done\n" * 350,
    "tue.log": "disk is full\n" * 80,
    "wed.log": "backup done\n" * 80,
    "thu.log": "backup done\n" * 80,
}
_COLUMN = 50


def read_log(name: str) -> str:
    """Read a log file."""
    return Path(name).read_text("utf-8")


def play() -> None:
    write_files(_LOGS)
    replies = iter(
        [
            *[call("read_log", name=name) for name in _LOGS],
            "Tuesday's backup failed. " + "The disk was full. " * 120,
            "Delete old backups. " + "Keep the last seven. " * 80,
            "On Tuesday.",
        ]
    )

    def respond(messages: list[Json]) -> object:
        if messages[-1]["content"] == REQUEST:
            return "Tuesday's backup failed: full disk."
        return next(replies)

    model = ScriptedModel(respond, repeat=True)
    compactor = Compactor(model, BUDGET)
    stages: set[str] = set()

    def ask(kept: list[Json]) -> object:
        with contextlib.redirect_stderr(io.StringIO()):  # the table says more than its notice does
            response = compactor(kept)
        stage = _stage(kept, model.messages)
        if stage not in stages and len(kept) >= 6:  # once there is something to look at
            stages.add(stage)
            _side_by_side(stage, kept, model.messages)
        return response

    tool(read_log)
    try:
        messages: list[Json] = []
        say("budget", f"{BUDGET:,} characters in a request, counting the JSON around the texts")
        say("a row", "one message: its role, the length of its text, and how that starts")
        for question in ["Which backup failed?", "What should I do?", "When was that again?"]:
            agent.run_agent(question, ask=ask, messages=messages)
    finally:
        remove_tool("read_log")


def _stage(kept: list[Json], sent: list[Json]) -> str:
    if sent == kept:
        return "Within the budget: all that is kept is sent"
    if sent[1] == kept[1]:
        return "Past the budget: old results are sent as stubs"
    return "Past it again, and stubs would free too little: a summary stands for the old part"


def _side_by_side(title: str, kept: list[Json], sent: list[Json]) -> None:
    heading(title)
    print(f"  KEPT: {size(kept):,} characters".ljust(_COLUMN) + f"SENT: {size(sent):,} characters")
    # Line the two up from the end, where they agree. The system prompt stays on top.
    gap: list[Json] = [{}] * (len(kept) - len(sent))
    for left, right in zip(kept, [sent[0], *gap, *sent[1:]], strict=True):
        print(f"  {_describe(left)}".ljust(_COLUMN) + _describe(right))


def _describe(message: Json) -> str:
    if not message:
        return "-"
    text = message["content"]
    for each in message.get("tool_calls", []):
        text = f"{each['function']['name']} {each['function']['arguments']}"
    length = len(text)
    if "left out" in text:
        text = "(a stub: the start, and a note)"
    text = text.removeprefix('{"ok": true, "result": "')
    text = text.replace("[Summary of the earlier conversation]\n", "(summary) ")
    return f"{message['role']:9} {length:5,} {text[:31]}"
