"""The recording on disk. People keep these files, so every release must read version 1."""

import json
from pathlib import Path
from typing import Any

import agent
from agent import AgentError, Json
from lessons._shared import json_file

VERSION = 1

ANSWERED = 0  # how a run can end: these are agent.py's exit statuses
FAILED = 1
CAPPED = 3
STOPPED = 130

_FIELDS = {
    "version": int,
    "model": str,
    "max_steps": int,
    "ending": dict,
    "messages": list,
    "tools": list,
    "responses": list,
}


def save(path: Path, recording: Json) -> None:
    json_file.save(path, recording, default=str)


def load(path: Path) -> Json:
    try:
        recording: Json = json.loads(path.read_bytes())
        _check_version(path, recording)
        _check_fields(recording)
        _check_messages(recording)
    except OSError as error:
        advice = "Check the path. `python -m lessons.replay` lists the recordings that ship."
        raise AgentError(f"Cannot read {path}: {error.strerror}.\n{advice}", 2) from None
    except (ValueError, RecursionError) as error:
        raise damaged(path, agent.cut(str(error))) from None
    return recording


def damaged(path: Path, why: str) -> AgentError:
    advice = "It must be UTF-8 JSON, as --record wrote it. Restore it, or record it again."
    return AgentError(f"Cannot play {path}: {why}\n{advice}", 2)


def _check_version(path: Path, recording: Any) -> None:
    match recording:
        case {"version": int(version)} if version > VERSION:
            problem = f"{path} is a version {version} recording, and this program reads {VERSION}."
            raise AgentError(f"{problem} Update mini-agent.", 2)
        case {"version": 1}:
            return
    raise ValueError('it is not a recording: it has no "version": 1')


def _check_fields(recording: Json) -> None:
    for name, kind in _FIELDS.items():
        if type(recording.get(name)) is not kind:
            raise ValueError(f'"{name}" is missing, or of the wrong type')

    ending = recording["ending"]
    known_status = ending.get("status") in (ANSWERED, FAILED, CAPPED, STOPPED)
    if not known_status or not isinstance(ending.get("text"), str):
        raise ValueError('"ending" needs a known "status" and a "text"')

    for number, schema in enumerate(recording["tools"], 1):
        match schema:
            case {"function": {"name": str()}}:
                pass
            case _:
                raise ValueError(f"tool {number} has no name")


def _check_messages(recording: Json) -> None:
    match recording["messages"]:
        case [{"role": "system", "content": str()}, {"role": "user", "content": str()}, *rest]:
            pass
        case _:
            raise ValueError('"messages" must start with a system prompt and a question')

    replies = 0
    for number, message in enumerate(rest, 3):
        match message:
            case {"role": "assistant"} if _are_calls(message.get("tool_calls", [])):
                replies += 1
            case {"role": "tool", "tool_call_id": str(), "content": str()} if (
                "tool_calls" not in message
            ):
                pass
            case _:
                raise ValueError(f"message {number} is neither a reply nor a result")

    # There can be one response more than replies: the one that the loop could not use.
    responses = len(recording["responses"])
    if responses not in (replies, replies + 1) or responses > recording["max_steps"]:
        raise ValueError(f'{responses} responses do not fit the "messages" and "max_steps"')


def _are_calls(calls: Any) -> bool:
    return isinstance(calls, list) and all(map(_is_call, calls))


def _is_call(call: Any) -> bool:
    match call:
        case {"id": str(), "function": {"name": str()}}:
            return True
    return False
