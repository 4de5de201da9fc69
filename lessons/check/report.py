"""Play the stages against one program, and say how each went."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import agent
from lessons.check.chapters import CHAPTERS
from lessons.check.exam import Exam
from lessons.check.rules import Mistake
from lessons.check.stage import Chapter, Stage


class Verdict(NamedTuple):
    mark: str  # pass, FAIL or skip
    remarks: dict[str, str]  # each under its label


def grade(path: Path, timeout: float, chapter: Chapter = CHAPTERS[0]) -> Iterator[Verdict]:
    """Yield a verdict for each stage, as it ends."""
    exam = Exam(path, timeout)
    can_go_on = True
    for stage in chapter.stages:
        verdict = _play(stage, exam) if can_go_on else Verdict("skip", {})
        yield verdict
        if verdict.mark == "FAIL" and (stage.is_basic or not exam.has_started):
            can_go_on = False


def _play(stage: Stage, exam: Exam) -> Verdict:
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
        return Verdict("FAIL", {label: _safe(text) for label, text in remarks.items()})
    return Verdict("pass", {"note": exam.note})


def _safe(text: str) -> str:
    text = re.sub(r"\bsk-[\w-]{8,}", "[API key]", text)  # a traceback may quote one
    return "\n".join(agent.cut(line) for line in agent.printable(text).splitlines())


def show(path: Path, timeout: float, chapters: Sequence[Chapter] = CHAPTERS[:1]) -> int:
    """Print the report on one program, and return the exit status."""
    print(agent.printable(f"Checking {path} against a scripted model."))
    marks = []
    notes = []
    for chapter in chapters:
        print(f"\nChapter {chapter.number}. {chapter.title}")
        for number, verdict in enumerate(grade(path, timeout, chapter), 1):
            print(f"{verdict.mark}  {number}. {chapter.stages[number - 1].title}", flush=True)
            marks.append(verdict.mark)
            if verdict.remarks not in notes:  # once is enough
                _explain(verdict)
            if verdict.mark == "pass":
                notes.append(verdict.remarks)

    print(f"\n{marks.count('pass')} of {len(marks)} stages passed.")
    return 0 if set(marks) == {"pass"} else 1


def _explain(verdict: Verdict) -> None:
    for label, text in verdict.remarks.items():
        for line in text.splitlines():
            for row in textwrap.wrap(line, 80):
                print(f"{'':9}{label:10}{row}")
                label = ""
