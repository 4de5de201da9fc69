"""The command line: a report on one program, or a table of many."""

import argparse
import glob
import signal
import sys
from pathlib import Path

import agent
from lessons import scene
from lessons.check import _TASK, report, table


def _check(paths: list[Path], timeout: float, csv_path: Path | None) -> int:
    if len(paths) == 1 and paths[0].is_file() and not csv_path:
        return report.show(paths[0], timeout)
    programs = [program for path in paths for program in _programs_at(path)]
    return table.show(list(dict.fromkeys(programs)), timeout, csv_path)


def _programs_at(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if path.is_dir():
        found = [each for each in path.glob("[!.]*") if each.suffix.lower() == ".py"]
        advice = f'It holds no .py file either. For a folder each, try "{path / "*" / "*.py"}".'
    else:
        found = [Path(name) for name in glob.glob(str(path))]  # Windows leaves a * to us
        advice = "Name your program, as in my_agent.py."

    programs = sorted(each for each in found if each.is_file())
    if not programs:
        raise agent.AgentError(f"{path} is not a file. {advice}", 2)
    return programs


def _main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m lessons.check",
        description=_TASK,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("file", nargs="*", type=Path, help="your agent; several, or a folder, give a table")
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

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # as Ctrl-C, which ends the program
    if args.demo:
        return agent.run_program(scene("check"))
    if args.file:
        return agent.run_program(lambda: _check(args.file, args.timeout, args.csv))
    print(_TASK)
    return 0


if __name__ == "__main__":
    sys.exit(_main())
