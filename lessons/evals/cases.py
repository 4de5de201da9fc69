"""Read a file of cases. A mistake in the file must not be counted against the model."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, StringConstraints, ValidationError

import agent
from agent import AgentError, Json
from lessons._shared import json_file

_EXAMPLE = '{"question": "What is 6 * 7?", "calls": ["calculate"], "answer": "42"}'
_NOT_BLANK = StringConstraints(strip_whitespace=True, min_length=1, max_length=100_000)


def load(path: Path, offered: list[str]) -> list[Json]:
    try:
        cases = json.loads(path.read_bytes(), object_pairs_hook=json_file.without_repeats)
    except OSError as error:
        raise AgentError(f"Cannot read {path}: {error.strerror}. Check the path.", 2) from None
    except (ValueError, RecursionError) as error:
        advice = "Save it as UTF-8 JSON, with no trailing comma and each \\ written as \\\\."
        raise AgentError(f"Cannot read {path}: {error}.\n{advice}", 2) from None
    if not isinstance(cases, list) or not cases:
        raise AgentError(f"{path} must hold a list of cases, such as\n[{_EXAMPLE}]", 2)

    for number, case in enumerate(cases, 1):
        try:
            _check_case(case, offered)
        except ValueError as error:
            raise AgentError(f"Case {number} of {path}: {agent.cut(str(error))}", 2) from None
    return cases


def _check_case(raw: Any, offered: list[str]) -> None:
    try:
        case = _Case.model_validate(raw)
    except ValidationError as error:
        raise ValueError(f"{json_file.describe(error)}.\nA case looks like {_EXAMPLE}") from None
    for name in case.calls:
        if name not in offered:
            problem = f"it expects a call of {name!r}, but the tools offered are {offered}."
            raise ValueError(f"{problem}\nA tool of your own needs --load FILE.")
    if not case.calls and not case.answer:
        raise ValueError('it checks nothing. Give it "calls", an "answer", or both.')


def _check_pattern(pattern: str) -> str:
    if "\b" in pattern:
        raise ValueError(r"in JSON, \b is a backspace. For the edge of a word, write \\b")
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        advice = r"For a plain ( or *, write \\( or \\*"
        raise ValueError(f"it is not a regular expression: {error}. {advice}") from None
    return pattern


class _Case(BaseModel, strict=True, extra="forbid"):
    question: Annotated[str, _NOT_BLANK]
    calls: list[str] = []
    answer: Annotated[str, AfterValidator(_check_pattern)] = ""
