"""Tell whether a request is the recorded one, and if not, show the difference."""

import copy
import difflib
import json

import agent
from agent import Json
from lessons._shared import json_file
from lessons._shared.wire.pairing import calls_by_index


class Requests:
    """The requests of a recording, to hold those of a new run against, one after another."""

    def __init__(self, recording: Json, varying: set[str]) -> None:
        self._tools: list[Json] = recording["tools"]
        self._messages: list[Json] = recording["messages"]
        self._varying = varying

        # The list only ever grew, so each request was the part of it before that step's reply.
        self._ends = [i for i, each in enumerate(self._messages) if each["role"] == "assistant"]

        # Copies of the messages that have passed, so that even an edit in place is noticed.
        self._passed: list[Json] = []

    def require_same(self, step: int, messages: list[Json], tools: list[Json]) -> None:
        # Writing messages out is slow, so do it only for those that have not passed already.
        if messages[: len(self._passed)] != self._passed:
            self._passed = []
        start = len(self._passed)
        end = self._ends[step - 1] if step <= len(self._ends) else None  # it got no reply
        before = _as_lines(self._messages[start:end], self._tools, self._varying)
        after = _as_lines(messages[start:], tools, self._varying)
        if before != after:
            raise _difference(step, before, after)
        self._passed += copy.deepcopy(messages[start:])


def _difference(step: int, before: list[str], after: list[str]) -> AssertionError:
    """It is not an AgentError, which a program under test might catch and carry on from."""
    lines = difflib.unified_diff(before, after, "recorded", "this run", lineterm="")
    shown = "\n".join(agent.cut(line, 2000) for line in lines)
    title = f"Request {step} differs from the recording. If you meant that, record it again."
    return AssertionError(f"{title}\n{agent.cut(shown, 10_000)}")


def _as_lines(messages: list[Json], tools: list[Json], varying: set[str]) -> list[str]:
    """Write out a part of a request, without what changes from run to run by itself."""
    # Work on a copy, just as a file would hold it.
    request = json.loads(json_file.as_text({"tools": tools, "messages": messages}, default=str))

    messages = request["messages"]
    for index, call in calls_by_index(messages).items():
        succeeded = str(messages[index]["content"]).startswith('{"ok": true')
        if succeeded and call["function"]["name"] in varying:
            messages[index]["content"] = "(a result that varies)"

    # Ids are left out, since the loop makes up a random one for a call that has none.
    for message in messages:
        message.pop("tool_call_id", None)
        for call in message.get("tool_calls") or []:
            del call["id"]

    return json_file.as_text(request, sort_keys=True).split("\n")
