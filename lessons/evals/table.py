"""Print the results. The question goes last, so that wide characters cannot shift a column."""

import textwrap
from collections import Counter
from statistics import mean

import agent
from agent import Json
from lessons.evals import Run

_HEADING = "case   passed  steps  tokens  "
_TEXT_WIDTH = 98 - len(_HEADING)


def show(cases: list[Json], results: dict[int, list[Run]]) -> None:
    """`results` holds the finished runs, under each case's number."""
    print(f"{_HEADING}question, and why it failed")
    all_runs = []
    for number, runs in results.items():
        all_runs += runs
        _print_row(_figures(str(number), runs), cases[number - 1]["question"])
        faults = Counter(fault for run in runs for fault in run.faults)
        for fault, count in faults.items():
            times = f"({count} of {len(runs)}) " if len(runs) > 1 else ""
            _print_row("", f"- {times}{fault}")

    _print_row(
        _figures("all", all_runs), "(steps and tokens are the mean for one run; ? is no count)"
    )


def _figures(label: str, runs: list[Run]) -> str:
    passes = sum(not run.faults for run in runs)
    score = f"{passes}/{len(runs)}"
    steps = mean(run.steps for run in runs)
    counts = [run.tokens or 0 for run in runs]
    tokens = f"{mean(counts):.0f}" if all(counts) else "?"
    return f"{label:>4} {score:>8} {steps:>6.1f} {tokens:>7}"


def _print_row(figures: str, text: str) -> None:
    text = " ".join(agent.printable(text).split())
    width = _TEXT_WIDTH if text.isascii() else _TEXT_WIDTH // 2  # Chinese takes two columns
    for line in textwrap.wrap(text, width, subsequent_indent="  "):
        print(figures.ljust(len(_HEADING)) + line)
        figures = ""
