"""Tell whether a request is the recorded one, and if not, show the difference."""

import difflib
import json

import agent
from agent import Json
from lessons._shared import json_file

_MOST_LINES = 40


def require_same(step: int, recorded: Json, asked: Json, varying: set[str]) -> None:
    before = _as_lines(recorded, varying)
    after = _as_lines(asked, varying)
    if before == after:
        return

    difference = list(difflib.unified_diff(before, after, "recorded", "this run", lineterm=""))
    shown = [agent.cut(line, 2000) for line in difference[:_MOST_LINES]]
    if len(difference) > _MOST_LINES:
        shown.append(f"[cut: {len(difference) - _MOST_LINES} lines]")
    title = f"Request {step} differs from the recording. If you meant that, record it again."
    # Not an AgentError, which a program under test might catch and carry on from.
    raise AssertionError("\n".join([title, *shown]))


def _as_lines(request: Json, varying: set[str]) -> list[str]:
    """Write a request out, without the parts that change from run to run by themselves."""
    # Work on a copy, just as a file would hold it.
    request = json.loads(json_file.as_text(request, default=str))

    # Ids are left out, since the loop makes up a random one for a call that has none.
    names = {}
    for message in request["messages"]:
        for call in message.get("tool_calls", []):
            call_id = call.pop("id")
            names[call_id] = call["function"]["name"]
        if message["role"] == "tool":
            call_id = message.pop("tool_call_id")
            succeeded = message["content"].startswith('{"ok": true')
            if succeeded and names.get(call_id) in varying:
                message["content"] = "(a result that varies)"

    return json_file.as_text(request, sort_keys=True).split("\n")
