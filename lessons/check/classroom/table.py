"""Grade a class: one row for each program."""

import argparse
import csv
import functools
import io
import os
import re
import tempfile
import textwrap
from collections.abc import Sequence
from concurrent.futures import wait
from pathlib import Path
from typing import NamedTuple

import agent
from lessons._shared import json_file
from lessons._shared.safety.atomic import write_atomically
from lessons._shared.terminal import warn
from lessons.check.classroom import confine, copies, roll
from lessons.check.running import report
from lessons.check.running.pool import pool
from lessons.check.stages.stage import Chapter


class _Row(NamedTuple):
    name: str
    marks: list[list[str]]  # a list for each chapter
    failure: str  # the first
    copy_of: str
    note: str

    @property
    def scores(self) -> list[int]:
        return [marks.count("pass") for marks in self.marks]


def show(args: argparse.Namespace, chapters: Sequence[Chapter]) -> int:
    """Print the table, and return the exit status."""
    notes = roll.programs_at(args.file)
    if args.csv:
        _check_writable(args.csv)  # now, and not after the whole class has been graded
    if args.reports:
        _make_folder(args.reports)
        top = os.path.commonpath([each.absolute().parent for each in notes])
    if not args.unconfined:
        confine.check()
    programs = [path for path in notes if path.is_file()]
    originals = copies.originals(programs)

    def grade(path: Path) -> report.Report:
        if path not in programs:
            return report.Report({}, f"{notes[path]}\n")
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
            scratch = Path(name).resolve()
            copy = confine.copy_of(path, programs, scratch)
            wrapper = (
                None if args.unconfined else functools.partial(confine.flags, programs, scratch)
            )
            verdicts, text = report.full(copy, args.timeout, chapters, wrapper)
        return report.Report(verdicts, text.replace(str(copy), _one_line(path)))

    print("Checking each program against a scripted model.\n")
    _print_columns([f"ch. {chapter.number}" for chapter in chapters], "file")
    rows: list[_Row] = []
    try:
        with pool() as threads:
            jobs = {path: threads.submit(grade, path) for path in notes}
            for path, job in jobs.items():
                while wait([job], timeout=0.1).not_done:  # on Windows, Ctrl-C cannot stop result()
                    pass
                result = job.result()
                row = _row(path, result, chapters, originals.get(path, []), notes[path])
                rows.append(row)
                _print_row(row)
                if args.reports:
                    _save_report(args.reports / path.absolute().relative_to(top), row, result)
    except KeyboardInterrupt:
        warn(f"stopped after {len(rows)} of {len(notes)} rows.")
        raise
    finally:
        if args.csv and rows:
            _save(args.csv, rows, chapters)

    perfect = sum(not row.failure for row in rows)
    print(f"\n{perfect} of {len(rows)} passed every stage. --reports DIR saves the details.")
    return 0 if perfect == len(rows) else 1


def _row(
    path: Path, result: report.Report, chapters: Sequence[Chapter], copy_of: list[str], note: str
) -> _Row:
    marks: list[list[str]] = []
    failures = []
    for chapter in chapters:
        marks.append([])
        for stage in chapter.stages:
            mark, remarks = result.verdicts.get(stage.number, ("skip", {}))
            marks[-1].append(mark)
            if mark == "skip" and remarks:  # the time for grading ran out
                failures.append(f"{stage.number} {stage.title}: {remarks['note']}")
            if mark == "FAIL":
                facts = f"expected {remarks['expected']}; came {remarks['came']}"
                failures.append(f"{stage.number} {stage.title}: {facts}")
    if not result.verdicts:  # there was no program, and the note says why
        failures, note = [note], ""
    texts = map(_one_line, ["".join(failures[:1]), ", ".join(copy_of), note])
    return _Row(_one_line(path), marks, *texts)


def _one_line(text: object) -> str:
    return re.sub(r"[\n\t]", " ", agent.printable(str(text)))


def _print_row(row: _Row) -> None:
    _print_columns([f"{marks.count('pass')}/{len(marks)}" for marks in row.marks], row.name)
    if row.note:
        print(f"    {row.note}")
    if row.copy_of:
        print(f"    copy of: {row.copy_of}")
    for line in textwrap.wrap(row.failure, 95, max_lines=3, placeholder=" ..."):
        print(f"    {line}")


def _print_columns(scores: list[str], name: str) -> None:
    print("".join(f"{score:7}" for score in scores) + name, flush=True)  # a name has any width


# ---- Each student's report ----


def _make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise json_file.cannot_save(path, error) from None


def _save_report(path: Path, row: _Row, result: report.Report) -> None:
    _make_folder(path.parent)
    stages = {number: {"mark": mark, **more} for number, (mark, more) in result.verdicts.items()}
    score = {"passed": sum(row.scores), "out_of": sum(map(len, row.marks))}
    json_file.save(Path(f"{path}.json"), {"file": row.name, **score, "stages": stages})
    write_atomically(Path(f"{path}.txt"), result.text.encode())


# ---- The CSV file ----


def _check_writable(path: Path) -> None:
    if path.suffix.lower() != ".csv":  # or `--csv a.py b.py` would write over a student's work
        raise agent.AgentError(f"Give --csv a name that ends in .csv, not {path}.", 2)
    is_new = not os.path.lexists(path)
    try:
        path.open("ab").close()
        if is_new:
            path.unlink()
    except OSError as error:
        raise _cannot_save(path, error) from None


def _save(path: Path, rows: list[_Row], chapters: Sequence[Chapter]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    stages = [f"{stage.number} {stage.title}" for chapter in chapters for stage in chapter.stages]
    titles = [f"Chapter {chapter.number}" for chapter in chapters]
    writer.writerow(["File", "Passed", *titles, *stages, "Copy of", "First failure", "Note"])
    for row in rows:
        name, copy_of = _never_a_formula(row.name), _never_a_formula(row.copy_of)
        marks = [mark for marks in row.marks for mark in marks]
        writer.writerow(
            [name, sum(row.scores), *row.scores, *marks, copy_of, row.failure, row.note]
        )
    try:
        write_atomically(path, text.getvalue().encode("utf-8-sig"))  # Excel needs the BOM
    except OSError as error:
        raise _cannot_save(path, error) from None


def _never_a_formula(name: str) -> str:
    """A spreadsheet would run =1+1.py. It shows ./=1+1.py, which names the same file."""
    return name if re.match(r"[\w./\\]|$", name) else f"./{name}"


def _cannot_save(path: Path, error: OSError) -> agent.AgentError:
    advice = "Check that its folder exists, and close the file if a spreadsheet has it open."
    return agent.AgentError(f"Cannot save {path}: {error.strerror or error}.\n{advice}", 2)
