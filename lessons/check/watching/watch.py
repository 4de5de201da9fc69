"""Take the stages one at a time, and try again whenever the file is saved."""

import contextlib
import sys
import tempfile
import time
from concurrent.futures import Future
from pathlib import Path

import agent
from lessons._shared.terminal import paint
from lessons.check.running import report
from lessons.check.running.exam import Exam
from lessons.check.running.pool import pool
from lessons.check.running.program import last_lines
from lessons.check.running.report import Verdict
from lessons.check.stages import shows
from lessons.check.stages.chapters import CHAPTERS, STAGES
from lessons.check.stages.stage import Chapter, Stage
from lessons.check.watching.screen import ENTER, Screen
from lessons.view.page import open_page, write_page

_CELLS = {"pass": ("#", "32"), "FAIL": ("x", "31"), "": (".", "2")}  # a sign, and its color
_KEYS = "[h] hint  [a] our answer  [v] view the last exchange"


class Watch(contextlib.ExitStack):
    def __init__(self, path: Path, timeout: float) -> None:
        super().__init__()
        self._path = path
        self._timeout = timeout
        self._screen = self.enter_context(Screen())
        self._background = self.enter_context(pool())
        self._foreground = self.enter_context(pool(8))  # a save must not wait for a run that hangs
        self._jobs: dict[str, Future[Verdict]] = {}  # the latest, by the stage's number
        self._versions: dict[str, int | None] = {}  # when the file that it tried was saved

    def follow(self, chapters: list[Chapter]) -> None:
        """Return when one version of the file has passed every stage up to the last of these."""
        stages = [stage for chapter in chapters for stage in chapter.stages]
        start = self._first_failure(stages, "Looking for the first stage that fails.")
        remaining = stages[stages.index(start or stages[-1]) :]
        course = list(STAGES.values())
        for stage in remaining:
            self._work_on(stage)
            so_far = course[: course.index(stage) + 1]
            if stage == _chapter_of(stage).stages[-1]:
                self._end_chapter(_chapter_of(stage), so_far)
            for earlier in so_far:
                if self._mark(earlier) == "FAIL":
                    self._repair(earlier)

        waiting = "Checking that the earlier stages still pass."
        if so_far != course:
            following = course[len(so_far)]
            waiting += f" Meanwhile, here is the next one.\n\n{following.task}"
        while broken := self._first_failure(so_far, waiting):
            self._repair(broken)

    # ---- Checking in the background ----

    def _check(self, stages: list[Stage]) -> None:
        """Start each stage that has not been tried on this version of the file."""
        version = self._saved_at()
        for stage in stages:
            if stage.number not in self._jobs or self._versions[stage.number] != version:
                self._start(stage, is_urgent=False)

    def _start(self, stage: Stage, is_urgent: bool) -> Exam:
        exam = Exam(self._path, self._timeout)
        threads = self._foreground if is_urgent else self._background
        self._forget(stage)
        self._versions[stage.number] = self._saved_at()  # first, so that no save is missed
        self._jobs[stage.number] = threads.submit(report.play, stage, exam)
        return exam

    def _forget(self, stage: Stage) -> None:
        if stage.number in self._jobs:
            self._jobs.pop(stage.number).cancel()

    def _mark(self, stage: Stage) -> str:
        job = self._jobs.get(stage.number)
        return job.result().mark if job and job.done() else ""

    def _first_failure(self, stages: list[Stage], waiting: str) -> Stage | None:
        self._check(stages)
        for place, stage in enumerate(stages):
            while not self._mark(stage):
                self._show(stage, waiting, "")
            if self._mark(stage) == "FAIL":
                for later in stages[place:]:
                    self._forget(later)
                return stage
        return None

    def _saved_at(self) -> int | None:
        with contextlib.suppress(OSError):
            return self._path.stat().st_mtime_ns
        return None

    # ---- The pages ----

    def _work_on(self, stage: Stage, opening: str = "") -> None:
        """Show one stage, until it passes and the learner goes on."""
        chapter = _chapter_of(stage)
        if stage == chapter.stages[0]:
            opening = opening or chapter.opening
        exam = self._start(stage, is_urgent=True)
        has_tried = not self._screen.is_terminal  # a stage opens with its task alone
        choice = ""
        while True:
            if self._saved_at() != self._versions[stage.number]:
                time.sleep(0.1)  # an editor may empty the file, or move it away, before it writes
                exam = self._start(stage, is_urgent=True)
                has_tried = True
                choice = ""

            has_passed = self._mark(stage) == "pass"
            outcome = self._outcome(stage, exam, has_tried, wants_hint=choice == "h")
            page = "\n\n".join(filter(None, [opening, stage.task, outcome]))
            keys = f"[Enter] next  {_KEYS}" if has_passed else _KEYS
            if choice == "a":
                key = self._show(stage, stage.answer, "[a] back to the task")
            else:
                key = self._show(stage, page, keys, from_end=has_tried or choice == "h")

            if key == ENTER and has_passed:
                return
            if key in ("h", "a"):
                choice = "" if key == choice else key
            if key == "v" and exam.exchanges:
                self._view(stage, exam)

    def _outcome(self, stage: Stage, exam: Exam, has_tried: bool, wants_hint: bool) -> str:
        """Return what goes below the task."""
        mark = self._mark(stage)
        name = agent.printable(str(self._path))
        title = f"{mark}  {stage.number} {stage.title}"
        remarks = {"why": stage.why, "hint": stage.hint}
        labels = []
        if self._saved_at() is None:
            title = f"There is no file {name} yet. Save your file to try this stage."
        elif mark == "pass":
            remarks |= self._remarks(stage) | {"exchange": report.outline(exam)}
            labels = ["exchange", "note"]
        elif not has_tried:
            title = f"Save {name} to try it."
        elif not mark:
            title = "Checking..." if self._screen.is_terminal else ""
        elif self._screen.is_terminal:
            remarks = self._remarks(stage)
            labels = ["expected", "came", "stdout"]
            if last_lines(remarks["stderr"], 1) not in remarks["came"]:  # or it would be said twice
                labels.append("stderr")
        else:
            remarks = self._remarks(stage) | {"next": "Save your file to try again. Ctrl-C stops."}
            labels = list(remarks)

        if wants_hint:
            labels = [*labels[:2], "why", "hint"]
        rows = [row for label in labels for row in report.labeled(label, remarks[label])]
        return "\n".join([title, *rows])

    def _remarks(self, stage: Stage) -> dict[str, str]:
        return self._jobs[stage.number].result().remarks

    def _repair(self, stage: Stage) -> None:
        """The background may have tried a half-written file, so make sure first."""
        if self._first_failure([stage], "Checking an earlier stage again."):
            self._work_on(stage, "This earlier stage does not pass now. Fix it before you go on.")

    def _end_chapter(self, chapter: Chapter, so_far: list[Stage]) -> None:
        rows: list[str] = []

        def play() -> None:
            for row in shows.play(chapter, self._path, self._timeout):
                rows.append(row)
                time.sleep(0.15 if self._screen.is_terminal else 0)  # to be read as it happens

        job = self._foreground.submit(play)
        while not job.done():
            self._show(so_far[-1], "\n".join(rows), "", from_end=True)
        job.result()

        self._check(so_far)
        keys = "[Enter] next (the bar shows the earlier stages being checked again)"
        while self._show(so_far[-1], "\n".join(rows), keys, from_end=True) != ENTER:
            pass

    def _view(self, stage: Stage, exam: Exam) -> None:
        path = Path(tempfile.gettempdir(), f"stage-{stage.number}-{time.time_ns()}.html")
        write_page(path, f"Stage {stage.number}. {stage.title}", exam.exchanges, source="script")
        open_page(path)
        while self._saved_at() == self._versions[stage.number]:
            if self._show(stage, f"The page is at {path}", "[Enter] back to the task") == ENTER:
                return

    def _show(self, current: Stage, page: str, keys: str, from_end: bool = False) -> str:
        """Put the progress bar above a page. It has a cell for each stage of the course."""
        bar = ""
        for chapter in CHAPTERS:
            for stage in chapter.stages:
                sign, style = (">", "1;33") if stage == current else _CELLS[self._mark(stage)]
                bar += paint(sign, style, sys.stdout)
            bar += " "
        heading = f"[{bar.strip()}]  {paint(_chapter_of(current).heading, '1', sys.stdout)}"
        return self._screen.show(heading, page, keys, from_end)


def _chapter_of(stage: Stage) -> Chapter:
    return next(chapter for chapter in CHAPTERS if stage in chapter.stages)
