"""Play the stages against one program, and say how each went."""

import functools
import re
import sys
import textwrap
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import agent
from lessons._shared.terminal import paint
from lessons.check.running import causes
from lessons.check.running.exam import Exam
from lessons.check.running.program import Wrapper, last_lines
from lessons.check.stages.chapters import CHAPTERS
from lessons.check.stages.rules import Mistake
from lessons.check.stages.stage import Chapter, Stage

_BASIC = ("1.2", "2.1")  # the rest of the chapter cannot pass without these
_EVIDENCE = ("exchange", "stdout", "stderr")  # shown for the first failure only
_TIME_LIMIT = 15  # for all the stages of one program, as a multiple of --timeout

# On a terminal, a row that starts like one of these gets its color.
_STYLES = {
    r"Stage \d| {6}user ": "1",  # bold
    r"pass  | {6}(diff| {4}) {6}\+ ": "32",  # green
    r"FAIL  | {6}thief | {6}(diff| {4}) {6}- ": "31",  # red
    r" {6}(hint|part) ": "33",  # yellow
    r" {6}model ": "36",  # cyan
}

say = functools.partial(print, flush=True)


class Verdict(NamedTuple):
    mark: str  # pass, FAIL or skip
    remarks: dict[str, str]  # each under its label


class Report(NamedTuple):
    verdicts: dict[str, Verdict]  # by the stage's number, such as "3.4"
    text: str


def grade(
    path: Path, timeout: float, chapter: Chapter, wrapper: Wrapper | None, deadline: float
) -> Iterator[Verdict]:
    """Yield a verdict for each stage, as it ends."""
    can_go_on = True
    for stage in chapter.stages:
        if not can_go_on:
            yield Verdict("skip", {})
            continue
        if time.monotonic() > deadline:
            limit = f"{_TIME_LIMIT * timeout:g} seconds"
            yield Verdict(
                "skip", {"note": f"Grading took over {limit}. To go on, raise --timeout."}
            )
            continue
        exam = Exam(path, timeout, wrapper)
        verdict = play(stage, exam)
        yield verdict
        cannot_start = stage is chapter.stages[0] and exam.steps == 0
        can_go_on = verdict.mark == "pass" or not (cannot_start or stage.number in _BASIC)


def play(stage: Stage, exam: Exam) -> Verdict:
    with exam:
        try:
            stage.play(exam)
            if exam.program.status() is None:
                exam.answer("I am done")
        except Mistake as mistake:
            return Verdict("FAIL", _remarks(mistake, stage, exam))
    return Verdict("pass", {"note": exam.note})


def _remarks(mistake: Mistake, stage: Stage, exam: Exam) -> dict[str, str]:
    output, errors = exam.program.output(), exam.program.own_errors()
    cause = causes.known("(Pdb)" if "(Pdb)" in output else mistake.came, exam.program.path)
    why, hint = cause or (mistake.why or stage.why, mistake.hint or stage.hint)
    return {
        "expected": safe(mistake.expected),
        "came": safe(mistake.came),
        "why": safe(why),
        "hint": safe(hint),
        "exchange": outline(exam),
        "stdout": safe(last_lines(output, 5), 130),
        "stderr": safe(last_lines(errors, 5), 130),
    }


def outline(exam: Exam) -> str:
    """Return the end of the stage's conversation, with a row for each message."""
    return safe("\n".join(exam.outline[-12:]), 56)


def safe(text: str, width: int = 400) -> str:
    text = re.sub(r"\bsk-[\w-]{8,}", "[API key]", text)  # a traceback may quote one
    text = re.sub(r"\d*( \d{3}){8,} ?\d*", "[numbers]", text)  # the filler of a long file
    text = re.sub(r"(-[a-z]{10}){4,}", "-[words]", text)  # and of a long command or URL
    text = re.sub(r"(\w)\1{40,}", r"\1\1\1...", text)
    return "\n".join(agent.cut(line, width) for line in agent.printable(text).splitlines())


# ---- In words ----


def show(path: Path, timeout: float, chapters: Sequence[Chapter] = CHAPTERS[:1]) -> int:
    """Print the report on one program, and return the exit status."""
    verdicts = _tell(path, timeout, chapters, None, say)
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
    verdicts: dict[str, Verdict] = {}
    deadline = time.monotonic() + _TIME_LIMIT * timeout
    for chapter in chapters:
        say(f"\n{chapter.heading}")
        graded = grade(path, timeout, chapter, wrapper, deadline)
        for stage, verdict in zip(chapter.stages, graded, strict=True):
            say(describe(stage, verdict, verdicts))
            verdicts[stage.number] = verdict

    marks = [verdict.mark for verdict in verdicts.values()]
    say(f"\n{marks.count('pass')} of {len(marks)} stages passed.")
    return verdicts


def describe(stage: Stage, verdict: Verdict, earlier: dict[str, Verdict]) -> str:
    """Leave out what has been said of the earlier stages."""
    heading = f"{verdict.mark}  {stage.number} {stage.title}"
    for number, other in earlier.items():
        if _advice(other) == _advice(verdict):
            return f"{heading}: the same cause as {number}" if verdict.mark == "FAIL" else heading

    is_first = all(other.mark != "FAIL" for other in earlier.values())
    shown = [label for label in verdict.remarks if is_first or label not in _EVIDENCE]
    rows = [row for label in shown for row in labeled(label, verdict.remarks[label])]
    return "\n".join([heading, *rows])


def labeled(label: str, text: str) -> Iterator[str]:
    """Yield the rows of a text, with its label beside the first."""
    for line in text.splitlines():
        for row in textwrap.wrap(line, 80, break_on_hyphens=False):
            yield f"{'':6}{label:10}{row}"
            label = ""


def styled(row: str) -> str:
    styles = [style for start, style in _STYLES.items() if re.match(start, row)]
    return paint(row, ";".join(styles), sys.stdout)


def _advice(verdict: Verdict) -> list[str | None]:
    return [verdict.remarks.get(label) for label in ("why", "hint", "note")]
