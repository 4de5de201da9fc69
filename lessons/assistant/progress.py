"""With no trace, show each call as its turn comes, and below it how it went.

> run_command {"command": "pytest -q"}
  exit status 1
  | 1 failed, 41 passed in 0.52s
"""

import json
from collections.abc import Iterator

import agent
from agent import Json, RunCalls
from lessons.streaming.printer import DIM, show_call, show_row

_LAST_LINES = 5  # of a command's output
_RED = "31"


def showing_progress(run_calls: RunCalls) -> RunCalls:
    """Wrap a `run_calls` that works only as it is asked for each result, as a generator does."""

    def run_and_show(calls: list[Json]) -> Iterator[str]:
        results = iter(run_calls(calls))
        for call in calls:
            show_call(call["function"])  # first, so that its diff or its question comes below it
            result = next(results)
            _show_result(json.loads(result))
            yield result

    return run_and_show


def _show_result(outcome: Json) -> None:
    match outcome:
        case {"ok": False, "error": str(error)}:
            show_row("  failed: " + " ".join(error.split()), _RED)
        case {"result": {"exit_status": status, "output": str(output)} as command}:
            _show_command(status, output, command.get("note"))
        case _:
            show_row(f"  ok: {_summary(outcome.get('result'))}")


def _show_command(status: object, output: str, note: object) -> None:
    facts = [] if status is None else [f"exit status {status}"]
    if note:
        facts.append(str(note))
    show_row("  " + "; ".join(facts), DIM if status == 0 else _RED)

    lines = [line for line in output.splitlines() if line.strip()]
    for line in lines[-_LAST_LINES:]:
        show_row(f"  | {line}")


def _summary(result: object) -> str:
    if isinstance(result, list) and len(result) > 1:
        return f"{len(result)} items"
    lines = agent.as_text(result).strip().splitlines()
    if len(lines) > 1:
        return f"{len(lines)} lines"
    return lines[0] if lines else "(empty)"
