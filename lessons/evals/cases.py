"""Read a file of cases. A mistake in it must not pass for a mistake of the model's."""

import json
import re
from pathlib import Path
from typing import Any

import agent
from agent import AgentError, Json

_EXAMPLE = '[{"question": "What is 6 * 7?", "calls": ["calculate"], "answer": "42"}]'


def load(path: Path, offered: list[str]) -> list[Json]:
    try:
        cases = json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
    except OSError as error:
        raise AgentError(f"Cannot read {path}: {error.strerror}. Check the path.", 2) from None
    except (ValueError, RecursionError) as error:
        advice = "Save it as UTF-8 JSON, with no trailing comma and each \\ written as \\\\."
        raise AgentError(f"Cannot read {path}: {error}.\n{advice}", 2) from None
    if not isinstance(cases, list) or not cases:
        raise AgentError(f"{path} must hold a list of cases, such as\n{_EXAMPLE}", 2)

    for number, case in enumerate(cases, 1):
        try:
            _check_case(case, offered)
        except (ValueError, AgentError) as error:
            raise AgentError(f"Case {number} of {path}: {agent.cut(str(error))}", 2) from None
    return cases


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    """Of two "answer" keys, json would quietly keep the last."""
    fields: Json = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"a case has the key {agent.cut(key)!r} twice")
        fields[key] = value
    return fields


def _check_case(case: Any, offered: list[str]) -> None:
    if not isinstance(case, dict):
        raise ValueError(f"it must be an object, as in\n{_EXAMPLE}")
    for key in case:
        if key not in ("question", "calls", "answer"):
            raise ValueError(f'unknown key {key!r}. The keys are "question", "calls" and "answer".')

    if not isinstance(case.get("question"), str):
        raise ValueError('it needs a "question", as text in quotes.')
    agent._check_question(case["question"])
    _check_calls(case.get("calls", []), offered)
    _check_pattern(case.get("answer", ""))
    if not case.get("calls") and not case.get("answer"):
        raise ValueError('it checks nothing. Give it "calls", an "answer", or both.')


def _check_calls(calls: Any, offered: list[str]) -> None:
    if not isinstance(calls, list):
        raise ValueError('"calls" must be a list of names, such as ["calculate"].')
    for name in calls:
        if name not in offered:
            raise ValueError(f"it expects a call of {name!r}, but the tools offered are {offered}.")


def _check_pattern(pattern: Any) -> None:
    if not isinstance(pattern, str):
        raise ValueError('"answer" must be text in quotes, such as "42".')
    if "\b" in pattern:
        raise ValueError(r"in JSON, \b is a backspace. For the edge of a word, write \\b.")
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        advice = r"For a plain ( or *, write \\( or \\*."
        raise ValueError(f'"answer" is not a regular expression: {error}.\n{advice}') from None
