"""Subagent: a second agent reads the files, and its parent gets only the answer."""

import re

import agent
from agent import Json
from lessons import coder
from lessons._demos import bars, heading, say, write_files
from lessons.scripted import ScriptedModel, call
from lessons.subagent import run_with_helpers

NOTICE = """
A subagent is the same loop, run inside the tool `delegate`, with a list of messages of its own. It
began knowing only its task. When it had answered, its list was thrown away, files and all.

The reading was still paid for, once. What is saved is room in the parent's context window. It goes
on with one sentence in place of three files, and does not send those again at every later step.
"""

_QUESTION = "Why did the shop go down last night?"
_TASK = "Read web.log, db.log and mail.log. Say what went wrong, in one sentence."
_LOGS = ["web.log", "db.log", "mail.log"]


def _make_logs() -> None:
    quiet = "".join(f"02:{minute:02} ok, nothing to report\n" for minute in range(60)) * 4
    write_files(dict.fromkeys(_LOGS, quiet) | {"db.log": f"{quiet}03:00 ERROR the disk is full\n"})


def _report(messages: list[Json]) -> str:
    """Like a real model, this script knows only what it is sent."""
    errors = re.findall(r"ERROR ([\w ]+)", agent.as_text(messages))
    return f"One log says: ERROR {errors[0]}."


def _show(messages: list[Json]) -> None:
    for message in messages:
        functions = [each["function"] for each in message.get("tool_calls", [])]
        calls = "\n".join(f"{each['name']} {each['arguments']}" for each in functions)
        text = calls or message["content"]
        say(message["role"], agent.cut(text, 50) if len(text) > 500 else text)


def play() -> None:
    coder.register()  # for its tool `read`
    _make_logs()
    reading = [call("read", path=name) for name in _LOGS]

    # One model plays both parts, in the order in which they ask: parent, child, child, parent.
    model = ScriptedModel(call("delegate", task=_TASK), reading, _report, _report)
    heading(f'The parent is asked "{_QUESTION}"')
    run_with_helpers(_QUESTION, tools=["read"], ask=model)
    child = model.requests[2]["messages"]
    parent = model.requests[3]["messages"]

    heading("The subagent's last request")
    _show(child)
    heading("The parent's last request")
    _show(parent)

    heading("The size of each, in characters. Only the parent's is sent again at later steps")
    bars({"the subagent": len(agent.as_text(child)), "the parent": len(agent.as_text(parent))})
