"""Work out a run's requests from a recording or a chat history."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import agent
from agent import AgentError, Json
from lessons._shared.wire import pairing
from lessons._shared.wire.shapes import well_formed
from lessons.replay import file
from lessons.view.page import Exchange, write_page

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
            show_messages(out, saved, {}, source="history")
        else:
            _show_recording(out, file.load(path))
    except (OSError, ValueError, RecursionError) as error:
        advice = "Give a recording or a chat history. `python -m lessons.replay` lists some."
        raise AgentError(f"Cannot show {path}: {agent.cut(str(error))}.\n{advice}", 2) from None


def show_messages(out: Path, messages: list[Json], options: Json, **facts: Any) -> None:
    """With no responses to go by, each reply stands for its own."""
    replies = {end: {"choices": [{"message": messages[end]}]} for end in _ends(messages)}
    _show(out, messages, options, replies, **facts)


def _show_recording(out: Path, recording: Json) -> None:
    messages = recording["messages"]
    ends = _ends(messages)
    responses = recording["responses"]
    was_cut_short = recording["ending"]["status"] in (file.FAILED, file.STOPPED)
    if was_cut_short and not pairing.unanswered(messages):  # the last request got no usable reply
        ends.append(len(messages))
        responses = [*responses, None][: len(ends)]
    if len(ends) != len(responses):
        raise ValueError('its "responses" do not match the replies in its "messages"')

    options = {"model": recording["model"], "tools": recording["tools"]}
    by_end = dict(zip(ends, responses, strict=True))
    _show(out, messages, options, by_end, ending=recording["ending"])


def _ends(messages: list[Json]) -> list[int]:
    """The list only ever grew, so each request was the part of it before a reply."""
    return [index for index, message in enumerate(messages) if message["role"] == "assistant"]


def _show(
    out: Path, messages: list[Json], options: Json, responses: dict[int, Any], **facts: Any
) -> None:
    if not 0 < len(responses) <= _MAX_STEPS:
        raise ValueError(f"it has {len(responses)} steps, and a page takes 1 to {_MAX_STEPS}")

    def exchanges() -> Iterator[Exchange]:
        for end, response in responses.items():
            yield options | {"messages": messages[:end]}, response

    write_page(out, "", exchanges(), unsent=messages[max(responses) :], **facts)
