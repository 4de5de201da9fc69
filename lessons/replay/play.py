"""Playing is the real loop with both of its sides recorded: the model, and the tools."""

import contextlib
import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import agent
from agent import AgentError, Json
from lessons._shared.tables import temporary_tools
from lessons._shared.terminal import show_answer, tell
from lessons.replay import compare, file


def play(path: Path, pause: bool) -> None:
    """Show the run as it went, and end as it ended."""
    recording = file.load(path)
    ending = recording["ending"]
    agent.trace(f"Playing a recording of {recording['model']}: no model is asked, and no tool runs")

    try:
        with temporary_tools(lambda: _register_instead(recording["tools"])):
            answer = _run(recording, pause)
    except AssertionError as difference:
        raise file.damaged(path, f"its parts disagree.\n{difference}") from None
    except AgentError as error:
        if error.status != ending["status"]:
            raise file.damaged(path, f'it does not end as its "ending" says.\n{error}') from None
        raise

    if (ending["status"], ending["text"]) != (file.ANSWERED, answer):
        raise file.damaged(path, 'it does not end as its "ending" says.')
    show_answer(answer)


def _run(recording: Json, pause: bool) -> str:
    system, question, *rest = recording["messages"]
    responses = deque(recording["responses"])
    replies = deque(message for message in rest if message["role"] == "assistant")
    results = deque(message["content"] for message in rest if message["role"] == "tool")
    messages = [system]
    sizes = []  # how many messages each request held

    def ask(messages: list[Json]) -> Any:
        sizes.append(len(messages))
        if pause:
            tell("Press Enter for the model's reply.")
            sys.stdin.readline()
        if responses and replies:
            return _as_it_was_read(responses.popleft(), replies.popleft())
        if len(responses) == 1 and recording["ending"]["status"] == file.FAILED:
            agent.trace("Raw response", responses)  # the loop of that day took it for no answer
            raise AgentError(recording["ending"]["text"])
        raise file.no_response(recording, len(sizes))

    def run_calls(calls: list[Json]) -> Iterator[str]:
        for _ in calls:
            if not results:
                raise AgentError("The recorded run was interrupted in this call.", file.STOPPED)
            yield results.popleft()

    try:
        return agent.run_agent(
            question["content"],
            messages=messages,
            ask=ask,
            run_calls=run_calls,
            max_steps=recording["max_steps"],
        )
    finally:
        if sizes:  # the loop only appends, so if the last request is right then all were
            requests = compare.Requests(recording, varying=set())
            requests.require_same(len(sizes), messages[: sizes[-1]], recording["tools"])


def _as_it_was_read(response: Any, kept: Json) -> Any:
    """The release that made the recording may have read a rare spelling that this one does not."""
    with contextlib.suppress(AgentError):
        reply = agent.read_reply(response, [])
        if _wording(reply) == _wording(kept):  # any other difference is damage, and is found later
            return response
    tell("This response does not read as the reply that the run kept. Playing the kept one.")
    return {"choices": [{"message": kept}], "the response was": response}


def _wording(reply: Json) -> list[Any]:
    functions = [call["function"] for call in reply.get("tool_calls") or []]
    was_broken = ["invalid_json" in str(function.get("arguments")) for function in functions]
    return [reply.get("content"), [function["name"] for function in functions], was_broken]


def _register_instead(schemas: list[Json]) -> None:
    """The trace should show the tools that the model saw then, whatever agent.py has today."""
    agent.TOOL_SCHEMAS[:] = schemas
    agent.TOOL_FUNCTIONS.clear()
    for schema in schemas:
        agent.TOOL_FUNCTIONS[schema["function"]["name"]] = _never_run


def _never_run(**_: object) -> None:
    raise RuntimeError("no tool runs while a recording plays")
