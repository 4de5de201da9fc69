"""Play the stages against one program, and say how each went."""

import functools
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import agent
from lessons.check.chapters import CHAPTERS
from lessons.check.exam import Exam
from lessons.check.program import Wrapper
from lessons.check.rules import Mistake
from lessons.check.stage import Chapter, Stage


class Verdict(NamedTuple):
    mark: str  # pass, FAIL or skip
    remarks: dict[str, str]  # each under its label


class Report(NamedTuple):
    verdicts: dict[str, Verdict]  # by the stage's number, such as "3.4"
    text: str


def grade(
    path: Path, timeout: float, chapter: Chapter = CHAPTERS[0], wrapper: Wrapper | None = None
) -> Iterator[Verdict]:
    """Yield a verdict for each stage, as it ends."""
    exam = Exam(path, timeout, wrapper)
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
    verdicts = _tell(path, timeout, chapters, None, functools.partial(print, flush=True))
    return 0 if all(verdict.mark == "pass" for verdict in verdicts.values()) else 1


def full(
    path: Path, timeout: float, chapters: Sequence[Chapter], wrapper: Wrapper | None = None
) -> Report:
    """Return what `show` would print, with its data. Several threads may do this at once."""
    lines: list[str] = []
    verdicts = _tell(path, timeout, chapters, wrapper, lines.append)
    return Report(verdicts, "\n".join(lines) + "\n")


def _tell(
    path: Path,
    timeout: float,
    chapters: Sequence[Chapter],
    wrapper: Wrapper | None,
    say: Callable[[str], None],
) -> dict[str, Verdict]:
    say(agent.printable(f"Checking {path} against a scripted model."))
    verdicts = {}
    notes = []
    for chapter in chapters:
        say(f"\nChapter {chapter.number}. {chapter.title}")
        for number, verdict in enumerate(grade(path, timeout, chapter, wrapper), 1):
            say(f"{verdict.mark}  {number}. {chapter.stages[number - 1].title}")
            verdicts[f"{chapter.number}.{number}"] = verdict
            if verdict.remarks not in notes:  # once is enough
                _explain(verdict, say)
            if verdict.mark == "pass":
                notes.append(verdict.remarks)

    marks = [verdict.mark for verdict in verdicts.values()]
    say(f"\n{marks.count('pass')} of {len(marks)} stages passed.")
    return verdicts


def _explain(verdict: Verdict, say: Callable[[str], None] = print) -> None:
    for label, text in verdict.remarks.items():
        for line in text.splitlines():
            for row in textwrap.wrap(line, 80):
                say(f"{'':9}{label:10}{row}")
                label = ""
