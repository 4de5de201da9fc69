"""The command line: a report on one program, or a table of many."""

import argparse
import signal
import sys
from pathlib import Path

import agent
from lessons import scene
from lessons.check import report, roll, table
from lessons.check.chapters import CHAPTERS
from lessons.check.stage import Chapter


def _check(
    paths: list[Path], timeout: float, csv_path: Path | None, chapters: list[Chapter]
) -> int:
    if len(paths) == 1 and paths[0].is_file() and not csv_path:
        return report.show(paths[0], timeout, chapters)
    programs, missing = roll.programs_at(paths)
    return table.show(programs, timeout, csv_path, chapters, missing)


def _task(chapter: Chapter) -> str:
    flag = f" --chapter {chapter.number}" if chapter.number > 1 else ""
    return (
        f"Chapter {chapter.number} of {len(CHAPTERS)}. {chapter.title}\n\n{chapter.task}\n\n"
        f"Then run `python -m lessons.check my_agent.py{flag}`.\n"
        "The model is scripted, so you need no key."
    )


def _stop_on_signals() -> None:
    """Treat a kill, or a closed terminal, as Ctrl-C. That ends the learner's program too."""
    endings = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]

    def interrupt(*_: object) -> None:
        for each in endings:  # a closing terminal sends two, and the second must not cut us short
            signal.signal(each, signal.SIG_IGN)
        raise KeyboardInterrupt

    for each in endings:
        if signal.getsignal(each) != signal.SIG_IGN:  # as it is under nohup
            signal.signal(each, interrupt)


def _main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m lessons.check",
        description=_task(CHAPTERS[0]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("file", nargs="*", type=Path, help="your agent; several, or a folder, give a table")
    numbers = [str(chapter.number) for chapter in CHAPTERS]
    add("--chapter", choices=[*numbers, "all"], default="1", help="what to grade, or to state (1)")
    add("--timeout", metavar="SECONDS", type=float, default=20, help="longest wait for it (20)")
    add("--csv", metavar="FILE", type=Path, help="save the table for a spreadsheet")
    add("--demo", action="store_true", help="watch a sample agent fail, and then pass")
    args = parser.parse_args()
    if not args.timeout > 0:
        parser.error("--timeout must be more than 0")
    if args.demo and args.file:
        parser.error("give either a file or --demo")
    if args.csv and not args.file:
        parser.error("name the programs too, as in: class --csv marks.csv")

    chapters = [each for each in CHAPTERS if args.chapter in (str(each.number), "all")]
    _stop_on_signals()
    if args.demo:
        return agent.run_program(scene("check"))
    if args.file:
        return agent.run_program(lambda: _check(args.file, args.timeout, args.csv, chapters))
    print("\n\n\n".join(map(_task, chapters)))
    return 0


if __name__ == "__main__":
    sys.exit(_main())
