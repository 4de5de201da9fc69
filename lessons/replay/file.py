"""The recording on disk. People keep these files, so every release must read version 1."""

import json
import os
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

import agent
from agent import AgentError, Json
from lessons._shared import json_file
from lessons._shared.wire import pairing
from lessons._shared.wire.shapes import Tool, well_formed

VERSION = 1
SHIPPED = {path.stem: path for path in Path(__file__).parent.glob("*.json")}

ANSWERED = 0  # how a run can end: these are agent.py's exit statuses
FAILED = 1
CAPPED = 3
STOPPED = 130


class _Ending(BaseModel, strict=True):
    status: Literal[0, 1, 3, 130]
    text: str


class _Recording(BaseModel, strict=True):
    version: Literal[1]
    model: str
    max_steps: int
    ending: _Ending
    messages: list[Any]
    tools: list[Tool]
    responses: list[Any]


def save(path: Path, recording: Json, indent: int | None = 2) -> None:
    json_file.save(path, recording, private=True, default=str, indent=indent)


def find(name: str) -> Path:
    """Return the file of that name, or else the shipped recording."""
    path = Path(name)
    return path if os.path.isfile(path) else SHIPPED.get(name, path)


def load(path: Path) -> Json:
    try:
        recording: Json = json.loads(path.read_bytes())
        _check_kind(path, recording)
        _Recording.model_validate(recording)
        _check_messages(recording["messages"])
    except OSError as error:
        advice = "Check the path. `python -m lessons.replay` lists the recordings that ship."
        raise AgentError(f"Cannot read {path}: {error.strerror}.\n{advice}", 2) from None
    except ValidationError as error:
        raise damaged(path, json_file.describe(error)) from None
    except (ValueError, RecursionError) as error:
        raise damaged(path, agent.cut(str(error))) from None
    return recording


def damaged(path: Path, why: str) -> AgentError:
    advice = "It must be UTF-8 JSON, as --record wrote it. Restore it, or record it again."
    return AgentError(f"Cannot play {path}: {why}\n{advice}", 2)


def no_response(recording: Json, step: int) -> Exception:
    """Return what to raise at a request that comes after the last response."""
    # The recorded run may have ended right here, in an HTTP error or Ctrl-C. So does this one.
    ending = recording["ending"]
    if step == len(recording["responses"]) + 1 and ending["status"] in (FAILED, STOPPED):
        return AgentError(ending["text"], ending["status"])
    return AssertionError(f"Request {step} was not recorded: the run ended before it.")


def _check_kind(path: Path, recording: Any) -> None:
    match recording:
        case [{"role": _}, *_]:
            advice = f'To see it, run: python -m lessons.view "{path}"'
            raise AgentError(f"{path} is a chat history, and not a recording.\n{advice}", 2)
        case {"version": int(version)} if version > VERSION:
            problem = f"{path} is a version {version} recording, and this program reads {VERSION}."
            raise AgentError(f"{problem} Update mini-agent.", 2)


def _check_messages(messages: list[Any]) -> None:
    match messages:
        case [{"role": "system", "content": str()}, {"role": "user", "content": str()}, *_]:
            pairing.unanswered(well_formed(messages))  # an interrupted run may leave calls open
        case _:
            raise ValueError('"messages" must start with a system prompt and a question')
