"""Playing is the real loop with both of its sides recorded: the model, and the tools."""

import sys
from collections.abc import Iterator
from pathlib import Path

import agent
from agent import AgentError, Json
from lessons.replay import Replay, file


def play(path: Path, pause: bool) -> None:
    """Show the run as it went, and end as it ended."""
    recording = file.load(path)
    ending = recording["ending"]
    agent.trace(f"Playing a recording of {recording['model']}: no model is asked, and no tool runs")
    _register_instead(recording["tools"])

    try:
        answer = _run(recording, Replay(path), pause)
    except AssertionError as difference:
        raise file.damaged(path, f"its parts disagree.\n{difference}") from None
    except AgentError as error:
        if error.status != ending["status"]:
            raise file.damaged(path, f'it does not end as its "ending" says.\n{error}') from None
        raise

    if (ending["status"], ending["text"]) != (file.ANSWERED, answer):
        raise file.damaged(path, 'it does not end as its "ending" says.')
    agent.show_answer(answer)


def _run(recording: Json, replay: Replay, pause: bool) -> str:
    system, question, *rest = recording["messages"]
    results = [message["content"] for message in rest if message["role"] == "tool"]

    def ask(messages: list[Json]) -> Json:
        if pause:
            print("Press Enter for the model's reply. ", end="", file=sys.stderr, flush=True)
            typed = sys.stdin.readline()
            if not (typed and sys.stdin.isatty()):
                print(file=sys.stderr)  # no Enter has ended the line on the screen
        return replay(messages)

    def run_calls(calls: list[Json]) -> Iterator[str]:
        for _ in calls:
            if not results:
                raise AgentError("The recorded run was interrupted in this call.", file.STOPPED)
            yield results.pop(0)

    return agent.run_agent(
        question["content"],
        messages=[system],
        ask=ask,
        run_calls=run_calls,
        max_steps=recording["max_steps"],
    )


def _register_instead(schemas: list[Json]) -> None:
    """The trace should show the tools that the model saw then, whatever agent.py has today."""
    agent.TOOL_SCHEMAS[:] = schemas
    agent.TOOL_FUNCTIONS.clear()
    for schema in schemas:
        agent.TOOL_FUNCTIONS[schema["function"]["name"]] = _never_run


def _never_run(**_: object) -> None:
    raise RuntimeError("no tool runs while a recording plays")
