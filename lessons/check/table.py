"""Grade a class: one row for each program."""

import csv
import io
import os
import re
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import agent
from lessons._shared.atomic import write_atomically
from lessons._shared.terminal import warn
from lessons.check import copies, report
from lessons.check.chapters import CHAPTERS
from lessons.check.stage import Chapter

_LIBRARIES = {*sys.stdlib_module_names, "openai", "dotenv", "pydantic", "requests", "httpx"}


class _Row(NamedTuple):
    name: str
    marks: list[list[str]]  # a list for each chapter
    failure: str  # the first
    copy_of: str = ""

    @property
    def scores(self) -> list[int]:
        return [marks.count("pass") for marks in self.marks]


def show(
    paths: list[Path],
    timeout: float,
    csv_path: Path | None,
    chapters: Sequence[Chapter] = CHAPTERS[:1],
    missing: dict[Path, str] | None = None,
) -> int:
    """Print the table, and return the exit status. Each folder in `missing` gets a row too."""
    if csv_path:
        _check_writable(csv_path)  # now, and not after the whole class has been graded
    _warn_of_hidden_libraries(paths)
    originals = copies.originals(paths)
    missing = missing or {}

    print("Checking each program against a scripted model.\n")
    _print_columns([f"ch. {chapter.number}" for chapter in chapters], "file")
    rows: list[_Row] = []
    try:
        for path in [*paths, *missing]:
            if path in missing:
                skipped = [["skip"] * len(chapter.stages) for chapter in chapters]
                rows.append(_Row(_one_line(path), skipped, _one_line(missing[path])))
            else:
                rows.append(_grade(path, timeout, chapters, originals[path]))
            _print_row(rows[-1])
    except KeyboardInterrupt:
        warn(f"stopped after {len(rows)} of {len(paths) + len(missing)} rows.")
        raise
    finally:
        if csv_path and rows:
            _save(csv_path, rows, chapters)

    perfect = sum(not row.failure for row in rows)
    print(f"\n{perfect} of {len(rows)} passed every stage. Check a file alone to see all of it.")
    return 0 if perfect == len(rows) else 1


def _grade(path: Path, timeout: float, chapters: Sequence[Chapter], copy_of: list[str]) -> _Row:
    marks = []
    failures = []
    for chapter in chapters:
        verdicts = list(report.grade(path, timeout, chapter))
        marks.append([verdict.mark for verdict in verdicts])
        for number, (mark, remarks) in enumerate(verdicts, 1):
            if mark == "FAIL":
                stage = f"{chapter.number}.{number} {chapter.stages[number - 1].title}"
                failures.append(f"{stage}: expected {remarks['expected']}; came {remarks['came']}")
    first_failure = failures[0] if failures else ""
    return _Row(_one_line(path), marks, _one_line(first_failure), _one_line(", ".join(copy_of)))


def _warn_of_hidden_libraries(paths: list[Path]) -> None:
    """Python looks beside a program first, so one student's openai.py would fail the others."""
    for path in paths:
        if path.stem in _LIBRARIES:
            problem = f"{_one_line(path)} hides the library {path.stem} from the programs beside it"
            warn(f"{problem}. Rename it, and check again.")


def _one_line(text: object) -> str:
    return re.sub(r"[\n\t]", " ", agent.printable(str(text)))


def _print_row(row: _Row) -> None:
    _print_columns([f"{marks.count('pass')}/{len(marks)}" for marks in row.marks], row.name)
    if row.copy_of:
        print(f"    copy of: {row.copy_of}")
    for line in textwrap.wrap(row.failure, 95, max_lines=3, placeholder=" ..."):
        print(f"    {line}")


def _print_columns(scores: list[str], name: str) -> None:
    print("".join(f"{score:7}" for score in scores) + name, flush=True)  # a name has any width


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
    stages = [stage.title for chapter in chapters for stage in chapter.stages]
    titles = [f"Chapter {chapter.number}" for chapter in chapters]
    writer.writerow(["File", *stages, "Passed", "Copy of", *titles, "First failure"])
    for row in rows:
        name, copy_of = _never_a_formula(row.name), _never_a_formula(row.copy_of)
        marks = [mark for marks in row.marks for mark in marks]
        writer.writerow([name, *marks, sum(row.scores), copy_of, *row.scores, row.failure])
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
