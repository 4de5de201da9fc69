"""Play the stages against one program, and say how each went."""

import functools
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import agent
from lessons.check.running import causes
from lessons.check.running.exam import Exam
from lessons.check.running.program import Wrapper, last_lines
from lessons.check.stages.chapters import CHAPTERS
from lessons.check.stages.rules import Mistake
from lessons.check.stages.stage import Chapter, Stage

_BASIC = ("1.2", "2.1")  # the rest of the chapter cannot pass without these
_EVIDENCE = ("exchange", "stdout", "stderr")  # shown for the first failure only

say = functools.partial(print, flush=True)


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
    can_go_on = True
    for stage in chapter.stages:
        if not can_go_on:
            yield Verdict("skip", {})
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
        except Mistake as mistake:
            return Verdict("FAIL", _remarks(mistake, stage, exam))
    return Verdict("pass", {"note": exam.note})


def _remarks(mistake: Mistake, stage: Stage, exam: Exam) -> dict[str, str]:
    output, errors = exam.program.output(), exam.program.errors()
    cause = causes.known("(Pdb)" if "(Pdb)" in output else mistake.came, exam.program.path)
    why, hint = cause or (mistake.why or stage.why, mistake.hint or stage.hint)
    return {
        "expected": _safe(mistake.expected),
        "came": _safe(mistake.came),
        "why": _safe(why),
        "hint": _safe(hint),
        "exchange": _safe("\n".join(exam.exchange[-12:])),
        "stdout": _safe(last_lines(output, 5), 130),
        "stderr": _safe(last_lines(errors, 5), 130),
    }


def _safe(text: str, width: int = 400) -> str:
    text = re.sub(r"\bsk-[\w-]{8,}", "[API key]", text)  # a traceback may quote one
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
    for chapter in chapters:
        say(f"\n{chapter.heading}")
        for stage, verdict in zip(
            chapter.stages, grade(path, timeout, chapter, wrapper), strict=True
        ):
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
    rows = [heading]
    for label, text in verdict.remarks.items():
        if is_first or label not in _EVIDENCE:
            for line in text.splitlines():
                for row in textwrap.wrap(line, 80, break_on_hyphens=False):
                    rows.append(f"{'':6}{label:10}{row}")
                    label = ""
    return "\n".join(rows)


def _advice(verdict: Verdict) -> list[str | None]:
    return [verdict.remarks.get(label) for label in ("why", "hint", "note")]
