"""Play the stages against one program, and say how each went."""

import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import agent
from lessons.check import _STAGES, _Stage
from lessons.check.exam import Exam
from lessons.check.rules import Mistake

_BASIC_STAGES = 2  # every later stage needs these to work


class Verdict(NamedTuple):
    mark: str  # pass, FAIL or skip
    remarks: dict[str, str]  # each under its label


def grade(path: Path, timeout: float) -> Iterator[Verdict]:
    """Yield a verdict for each stage, as it ends."""
    exam = Exam(path, timeout)
    can_go_on = True
    for number, stage in enumerate(_STAGES, 1):
        verdict = _play(stage, exam) if can_go_on else Verdict("skip", {})
        yield verdict
        if number <= _BASIC_STAGES:
            can_go_on = verdict.mark == "pass"


def _play(stage: _Stage, exam: Exam) -> Verdict:
    try:
        with exam:
            stage.play(exam)
    except Mistake as mistake:
        remarks = {
            "expected": mistake.expected,
            "came": mistake.came,
            "why": mistake.why or stage.why,
            "hint": mistake.hint or stage.hint,
        }
        return Verdict("FAIL", remarks)
    return Verdict("pass", {"note": exam.note})


def show(path: Path, timeout: float) -> int:
    """Print the report on one program, and return the exit status."""
    print(agent.printable(f"Checking {path} against a scripted model.\n"))
    passed = 0
    for number, verdict in enumerate(grade(path, timeout), 1):
        print(f"{verdict.mark}  {number}. {_STAGES[number - 1].title}")
        _explain(verdict)
        if verdict.mark == "pass":
            passed += 1

    print(f"\n{passed} of {len(_STAGES)} stages passed.")
    return 0 if passed == len(_STAGES) else 1


def _explain(verdict: Verdict) -> None:
    for label, text in verdict.remarks.items():
        text = re.sub(r"\bsk-[\w-]{8,}", "[API key]", text)  # a traceback may quote one
        for line in agent.printable(text).splitlines():
            for row in textwrap.wrap(agent.cut(line), 80):
                print(f"{'':9}{label:10}{row}")
                label = ""
