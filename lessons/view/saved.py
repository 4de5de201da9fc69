"""Work out a run's requests from a recording or a chat history."""

import json
from pathlib import Path
from typing import Any

import agent
from agent import AgentError, Json
from lessons._shared.wire import pairing
from lessons._shared.wire.shapes import well_formed
from lessons.replay import file
from lessons.view.page import write_page

_MAX_BYTES = 50_000_000
_MAX_STEPS = 5000


def show_file(out: Path, path: Path) -> None:
    try:
        if not path.is_file():
            raise ValueError("there is no such file")
        if path.stat().st_size > _MAX_BYTES:
            raise ValueError("it is over the limit of 50 MB")
        saved = json.loads(path.read_bytes())
        if isinstance(saved, list):
            pairing.unanswered(well_formed(saved))
            show_run(out, {"messages": saved}, source="history")
        else:
            show_run(out, file.load(path))
    except (OSError, ValueError, RecursionError) as error:
        advice = "Give a recording or a chat history. `python -m lessons.replay` lists some."
        raise AgentError(f"Cannot show {path}: {agent.cut(str(error))}.\n{advice}", 2) from None


def show_run(out: Path, run: Json, source: str = "") -> None:
    """The run has the "messages" of a recording, and perhaps its other fields."""
    # The list only ever grew, so each request was the part of it before a reply.
    messages = run["messages"]
    ends = [index for index, message in enumerate(messages) if message["role"] == "assistant"]
    replies = [{"choices": [{"message": messages[end]}]} for end in ends]
    responses: list[Any] = run.get("responses", replies)

    match run:
        case {"ending": {"status": file.FAILED | file.STOPPED}} if not pairing.unanswered(messages):
            ends.append(len(messages))  # the last request got a bad response, or none
            if len(responses) < len(ends):
                responses.append(None)
    if len(ends) != len(responses):
        raise ValueError('its "responses" do not match the replies in its "messages"')
    if not 0 < len(ends) <= _MAX_STEPS:
        raise ValueError(f"it has {len(ends)} steps, and a page takes 1 to {_MAX_STEPS}")

    options = {name: run[name] for name in ("model", "tools") if name in run}
    requests = (options | {"messages": messages[:end]} for end in ends)
    exchanges = zip(requests, responses, strict=True)
    unsent = messages[ends[-1] :]
    write_page(out, "", exchanges, source=source, ending=run.get("ending"), unsent=unsent)
