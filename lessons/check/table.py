"""Grade a class: one row for each program."""

import csv
import io
import re
import sys
from pathlib import Path
from typing import NamedTuple

import agent
from lessons._shared.atomic import write_atomically
from lessons.check import copies, report
from lessons.check.chapters import CHAPTERS

_STAGES = CHAPTERS[0].stages

_LIBRARIES = {*sys.stdlib_module_names, "openai", "dotenv", "pydantic", "requests", "httpx"}


class _Row(NamedTuple):
    name: str
    marks: list[str]
    copy_of: str

    @property
    def passed(self) -> int:
        return self.marks.count("pass")


def show(paths: list[Path], timeout: float, csv_path: Path | None) -> int:
    """Print the table, and return the exit status."""
    if csv_path:
        _check_writable(csv_path)  # now, and not after the whole class has been graded
    _warn_of_hidden_libraries(paths)

    print("Checking each program against a scripted model. The stages are:")
    for number, stage in enumerate(_STAGES, 1):
        print(f"  {number}. {stage.title}")
    print()
    _print_row([str(number) for number in range(1, len(_STAGES) + 1)], "passed", "copy of", "file")

    rows = []
    for path in paths:
        marks = [verdict.mark for verdict in report.grade(path, timeout)]
        row = _Row(_name(path), marks, copies.original_of(path))
        _print_row(row.marks, str(row.passed), row.copy_of, row.name)
        rows.append(row)

    perfect = sum(row.passed == len(_STAGES) for row in rows)
    print(f"\n{perfect} of {len(rows)} passed every stage. Check a file alone to see why it fails.")
    if csv_path:
        _save(csv_path, rows)
    return 0 if perfect == len(rows) else 1


def _warn_of_hidden_libraries(paths: list[Path]) -> None:
    """Python looks beside a program first, so one student's openai.py would fail the others."""
    for path in paths:
        if path.stem in _LIBRARIES:
            problem = f"{_name(path)} hides the library {path.stem} from the programs beside it"
            print(f"Warning: {problem}. Rename it, and check again.", file=sys.stderr)


def _name(path: Path) -> str:
    return re.sub(r"[\n\t]", " ", agent.printable(str(path)))


def _print_row(marks: list[str], passed: str, copy_of: str, name: str) -> None:
    stages = "".join(f"{mark:6}" for mark in marks)
    print(f"{stages}{passed:8}{copy_of:13}{name}")  # the name is last, as its width can be any


# ---- The CSV file ----


def _check_writable(path: Path) -> None:
    if path.suffix.lower() != ".csv":  # or `--csv a.py b.py` would write over a student's work
        raise agent.AgentError(f"Give --csv a name that ends in .csv, not {path}.", 2)
    try:
        path.open("ab").close()
    except OSError as error:
        raise _cannot_save(path, error) from None


def _save(path: Path, rows: list[_Row]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(["File", *[stage.title for stage in _STAGES], "Passed", "Copy of"])
    for row in rows:
        writer.writerow([_never_a_formula(row.name), *row.marks, row.passed, row.copy_of])
    try:
        write_atomically(path, text.getvalue().encode("utf-8-sig"))  # Excel needs the BOM
    except OSError as error:
        raise _cannot_save(path, error) from None


def _never_a_formula(name: str) -> str:
    """A spreadsheet would run =1+1.py. It shows ./=1+1.py, which names the same file."""
    return name if re.match(r"[\w./\\]", name) else f"./{name}"


def _cannot_save(path: Path, error: OSError) -> agent.AgentError:
    advice = "Check that its folder exists, and close the file if a spreadsheet has it open."
    return agent.AgentError(f"Cannot save {path}: {error.strerror or error}.\n{advice}", 2)
