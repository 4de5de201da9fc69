"""The command line: state a task, or grade, watch or measure a program, or grade a class."""

import argparse
import re
import signal
import subprocess
import sys
from pathlib import Path

import agent
from lessons import demo_of
from lessons._shared.terminal import run_program
from lessons.check.running import report
from lessons.check.stages import shows
from lessons.check.stages.chapters import CHAPTERS, STAGES
from lessons.check.stages.stage import Chapter


def _check(args: argparse.Namespace, chapters: list[Chapter]) -> int:
    """Each mode is imported only when it is chosen, so that one stage starts sooner."""
    path = args.file[0]
    if args.watch:
        from lessons.check.watching.watch import Watch

        with Watch(path, args.timeout) as watch:
            watch.follow(chapters)
    elif args.live:
        from lessons.check.live.measure import measure

        measure(path, args.tries, args.timeout)
        return 0
    elif len(args.file) > 1 or not path.is_file() or args.csv or args.reports:
        from lessons.check.classroom import table

        return table.show(args, chapters)
    else:
        status = report.show(path, args.timeout, chapters)
        if status or args.stage:
            return status
        report.say()
        for row in shows.play(chapters[-1], path, args.timeout):
            report.say(report.styled(row))
    print(f"\n{_what_next(path, chapters[-1].number)}")
    return 0


def _what_next(path: Path, finished: int) -> str:
    if finished == len(CHAPTERS):
        return "Chapter 5 is done, and with it the course."
    return f"Chapter {finished} is done. Next:\n{_watch_command(path, finished + 1)}"


def _watch_command(path: Path, chapter: int) -> str:
    name = agent.printable(subprocess.list2cmdline([path]))  # in quotes, if it has a space
    return f"python -m lessons.check {name} --chapter {chapter} --watch"


def _task(chapter: Chapter) -> str:
    command = _watch_command(Path("my_agent.py"), chapter.number)
    ending = f"Take the stages one at a time. The model is scripted, so you need no key:\n{command}"
    tasks = [stage.task for stage in chapter.stages]
    return "\n\n".join([chapter.heading, chapter.opening, *tasks, ending])


def _chosen(args: argparse.Namespace) -> list[Chapter]:
    """With --stage, return a chapter of that stage alone, or for --watch, from that stage on."""
    if not args.stage:
        default = CHAPTERS if args.watch else CHAPTERS[:1]
        return list(args.chapter or default)
    number, place = map(int, args.stage.split("."))
    chapter = CHAPTERS[number - 1]
    return [chapter._replace(stages=chapter.stages[place - 1 : None if args.watch else place])]


def _chapters(text: str) -> tuple[Chapter, ...]:
    found = re.fullmatch(r"([1-5])(?:-([1-5]))?", text.replace("all", "1-5"))
    if not found or found[1] > (found[2] or found[1]):
        raise argparse.ArgumentTypeError("give a number from 1 to 5, a range such as 1-3, or all")
    return CHAPTERS[int(found[1]) - 1 : int(found[2] or found[1])]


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


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m lessons.check",
        description="Grade your agent against a scripted model. With no file, state the task.",
    )
    add = parser.add_argument
    add("file", nargs="*", type=Path, help="your agent; several, or a folder, give a table")
    add("--chapter", metavar="N", type=_chapters, help="such as 2, 1-3 or all (1)")
    add("--stage", metavar="N.N", choices=STAGES, help="one stage alone, such as 3.4")
    add("--watch", action="store_true", help="go stage by stage, and try again at each save")
    add("--live", action="store_true", help="measure it on the real model in your settings")
    add("--tries", metavar="N", type=int, default=3, help="for --live: tries for each task (3)")
    add("--answer", action="store_true", help="print our solution to a --stage")
    add("--timeout", metavar="SECONDS", type=float, default=20, help="longest wait for it (20)")
    add("--csv", metavar="FILE", type=Path, help="save the table for a spreadsheet")
    add("--reports", metavar="DIR", type=Path, help="save each full report, as text and JSON")
    add("--unconfined", action="store_true", help="for a table: run students' code as you")
    add("--demo", action="store_true", help="watch a sample agent fail, and then pass")
    args = parser.parse_args()
    if not args.timeout > 0:
        parser.error("--timeout must be more than 0")
    if args.demo and args.file:
        parser.error("give either a file or --demo")
    if any(path.suffix.lower() == ".zip" for path in args.file):
        parser.error("a zip cannot be graded: unzip it first")
    if args.chapter and args.stage:
        parser.error("give either --chapter or --stage")
    if args.answer and not args.stage:
        parser.error("name the stage too, as in: --stage 3.4 --answer")
    saves = args.csv or args.reports
    if args.watch and (len(args.file) != 1 or args.file[0].is_dir() or saves):
        parser.error("--watch takes one file and saves nothing, as in: my_agent.py --watch")
    is_one_file = len(args.file) == 1 and args.file[0].is_file()
    if args.live and (not is_one_file or saves or args.watch or args.chapter or args.stage):
        parser.error("--live takes one file that exists, as in: my_agent.py --live --tries 3")
    if args.tries < 1:
        parser.error("--tries must be 1 or more")
    if saves and not args.file:
        parser.error("name the programs too, as in: class --csv marks.csv")
    return args


def _main(args: argparse.Namespace) -> int | None:
    if args.demo:
        return demo_of("check")()
    if args.answer:
        print(STAGES[args.stage].answer)
    elif args.file:
        return _check(args, _chosen(args))
    elif args.stage:
        print(STAGES[args.stage].task)
    else:
        print("\n\n\n".join(map(_task, _chosen(args))))
    return 0


if __name__ == "__main__":
    _stop_on_signals()
    sys.exit(run_program(lambda: _main(_parse_arguments())))
