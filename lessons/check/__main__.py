"""The command line: play each stage, and say how it went."""

import argparse
import re
import signal
import sys
import textwrap
from pathlib import Path

import agent
from lessons.check import _STAGES, _TASK, _Stage
from lessons.check.exam import Exam
from lessons.check.rules import Mistake

_BASIC_STAGES = 2  # every later stage needs these to work


def _grade(path: Path, timeout: float) -> int:
    if not path.is_file():
        raise agent.AgentError(f"{path} is not a file. Name your program, as in my_agent.py.", 2)
    print(agent.printable(f"Checking {path} against a scripted model.\n"))

    passed = 0
    for number, stage in enumerate(_STAGES, 1):
        title = f"{number}. {stage.title}"
        if number > passed + 1 and passed < _BASIC_STAGES:
            print(f"skip  {title}")
        elif _passes(title, stage, Exam(path, timeout)):
            passed += 1

    print(f"\n{passed} of {len(_STAGES)} stages passed.")
    return 0 if passed == len(_STAGES) else 1


def _passes(title: str, stage: _Stage, exam: Exam) -> bool:
    try:
        with exam:
            stage.play(exam)
    except Mistake as mistake:
        print(f"FAIL  {title}")
        _explain("expected", mistake.expected)
        _explain("came", mistake.came)
        _explain("why", mistake.why or stage.why)
        _explain("hint", mistake.hint or stage.hint)
        return False
    print(f"pass  {title}")
    if exam.note:
        _explain("note", exam.note)
    return True


def _explain(label: str, text: str) -> None:
    text = re.sub(r"\bsk-[\w-]{8,}", "[API key]", text)  # a traceback may quote one from the code
    for line in agent.printable(text).splitlines():
        for row in textwrap.wrap(agent.cut(line), 80):
            print(f"{'':9}{label:10}{row}")
            label = ""


def _main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m lessons.check",
        description=_TASK,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("file", nargs="?", type=Path, help="your agent")
    add("--timeout", metavar="SECONDS", type=float, default=20, help="longest wait for it (20)")
    args = parser.parse_args()
    if not args.timeout > 0:
        parser.error("--timeout must be more than 0")
    if args.file is None:
        print(_TASK)
        return 0

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # as Ctrl-C, which ends the program
    return agent.run_program(lambda: _grade(args.file, args.timeout))


if __name__ == "__main__":
    sys.exit(_main())
