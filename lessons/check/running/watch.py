"""Take a chapter one stage at a time, and try again whenever the file is saved."""

import time
from pathlib import Path

import agent
from lessons.check.running import report
from lessons.check.running.exam import Exam
from lessons.check.running.report import say
from lessons.check.stages.chapters import STAGES
from lessons.check.stages.stage import Chapter, Stage

_RULE = "-" * 96


def follow(path: Path, timeout: float, chapter: Chapter) -> None:
    """Return when one and the same file has passed every stage, from 1.1 to the chapter's last."""
    say(f"{chapter.heading}\n\n{chapter.opening}\n")
    course = list(STAGES.values())
    so_far = course[: course.index(chapter.stages[-1]) + 1]
    passed: dict[str, int | None] = {}  # when the file that passed each stage was saved
    waiting = chapter.stages
    while waiting:
        for stage in waiting:
            is_new = waiting is chapter.stages
            passed[stage.number] = _until_it_passes(path, timeout, stage, is_new)
        waiting = [stage for stage in so_far if passed.get(stage.number) != _saved_at(path)]
        if waiting:
            say("\nThe earlier stages must still pass. Checking them again.")


def _until_it_passes(path: Path, timeout: float, stage: Stage, is_new: bool) -> int | None:
    task = f"\n{stage.task}\n\n"  # stated once
    while True:
        saved_at = _saved_at(path)  # before the run, so that a save during it is not missed
        outcome = agent.printable(f"There is no file {path} yet.")
        if saved_at is not None:
            verdict = report.play(stage, Exam(path, timeout))
            outcome = report.describe(stage, verdict, {})
            if verdict.mark == "pass":
                # A new stage is stated even if it passes at once, since later ones build on it.
                say(f"\n{task}{outcome}" if is_new else outcome.splitlines()[0])
                return saved_at

        say(f"\n{_RULE}\n{task}{outcome}\n")
        say(f"Our answer: python -m lessons.check --stage {stage.number} --answer")
        say("Save your file to try again. Ctrl-C stops.")
        task = ""
        while _saved_at(path) == saved_at:
            time.sleep(0.1)
        time.sleep(0.1)  # an editor may empty the file, or move it away, before it writes


def _saved_at(path: Path) -> int | None:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return None
