"""Write a run as one HTML file, which loads nothing else, and open it."""

import base64
import hashlib
import json
import os
import sys
import webbrowser
from collections.abc import Iterable
from pathlib import Path
from string import Template
from typing import Any

import agent
from agent import AgentError, Json
from lessons._shared import json_file
from lessons._shared.safety.atomic import write_atomically
from lessons._shared.wire.usage import read_usage

Exchange = tuple[Json, Any]  # a request's body, and its response: None or {"error": ...} if none

_MARK = b"<!doctype html><!-- A page of lessons.view -->"  # how page.html begins


def write_page(path: Path, title: str, exchanges: Iterable[Exchange], **facts: Any) -> None:
    """Write a private file, with the keys hidden. The top of steps.js lists the `facts`."""
    check_place(path)
    run = {"title": title, "finished": agent.FINISHED, **facts, **_packed(exchanges)}
    run = json.loads(json.dumps(run), parse_constant=str)  # a browser would refuse NaN

    script = _read("words.js") + _read("steps.js") + _read("page.js")
    page = Template(_read("page.html")).substitute(
        style=_read("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        run=json_file.as_text(run, indent=None).replace("<", r"\u003c"),  # so it holds no tag
    )
    try:
        write_atomically(path, page.encode(), private=True)
    except OSError as error:
        raise json_file.cannot_save(path, error) from None


def check_place(path: Path) -> None:
    """Raise unless a page may go there. Call it before a run that costs money, too."""
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise AgentError(f"Cannot write {path}. Its folder is missing or read-only.", 2)
    if os.path.lexists(path) and not _is_page(path):
        raise AgentError(f"{path} exists, and is not a page of a run. Choose another name.", 2)


def open_page(path: Path) -> None:
    """Print the path. On a terminal, also open the page in the browser."""
    print(agent.printable(f"The page is at {path}"))
    if sys.stdout.isatty():
        webbrowser.open(path.resolve().as_uri())


def _is_page(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_MARK)) == _MARK


def _read(name: str) -> str:
    return Path(__file__).with_name(name).read_text("utf-8")


def _packed(exchanges: Iterable[Exchange]) -> Json:
    """Store each message once, though every request repeats it.

    A list of messages is stored as a link: the list before its last message, and that message.
    So a request that continues an earlier one adds only the links of its new messages.
    """
    numbers: dict[str, int] = {}

    def number_of(value: object) -> int:
        return numbers.setdefault(json.dumps(value), len(numbers))

    steps = []
    sent: list[Json] = []
    link = None
    for request, response in exchanges:
        messages = request["messages"]
        if messages[: len(sent)] != sent:
            sent, link = [], None
        for message in messages[len(sent) :]:
            link = number_of([link, number_of(message)])
        sent = messages

        options = number_of(request | {"messages": None})  # the model, the tools and so on
        steps.append([link, options, response, read_usage(response)])
    return {"values": list(map(json.loads, numbers)), "steps": steps}
