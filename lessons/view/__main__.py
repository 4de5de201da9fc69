"""The command line: show a file, a running program or the demo."""

import argparse
import os
import signal
import sys
import tempfile
from pathlib import Path

import agent
from lessons import demo_of
from lessons._shared.mock import runner
from lessons._shared.terminal import run_program
from lessons.replay import file
from lessons.view.page import check_place, open_page, write_page
from lessons.view.saved import show_file, show_run


def _show_program(out: Path, program: Path, words: list[str]) -> int:
    from lessons.view.relay import relay  # imported here because the SDK takes a second

    with relay() as (environment, exchanges):
        process = runner.start(program, words, environment)
        # Ctrl-C reaches the program too. A chat goes on after one, so it is not ours to act on.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        code = process.wait()
    status = code if code >= 0 else 128 - code  # ended by a signal, as a shell reports it
    write_page(out, "", exchanges, ending={"status": status})
    return status


def _show_demo(out: Path) -> None:
    from lessons._demos.view import played

    demo_of("view")()
    show_run(out, played, source="script")


def _view() -> int:
    parser = argparse.ArgumentParser(
        usage='python -m lessons.view (FILE | --run PROGRAM "task" | --demo) [--out PAGE]',
        description="Show a run as a web page. FILE is a recording, its name, or a chat history.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--run", metavar="PROGRAM", type=Path, help="run it on your model, with the other words")
    add("--demo", action="store_true", help="a scripted coding run: no key, no network")
    add("--out", metavar="PAGE", type=Path, help="the file to write; by default a temporary one")
    args, words = parser.parse_known_args()
    files = [] if args.run else words
    if len(files) + bool(args.run) + args.demo != 1:
        parser.error("give one FILE, or --run, or --demo")

    out = args.out or Path(tempfile.gettempdir(), f"run-{os.urandom(6).hex()}.html")
    check_place(out)
    status = 0
    if args.run:
        status = _show_program(out, args.run, words)
    elif args.demo:
        _show_demo(out)
    else:
        agent.load_settings()  # to know which keys to hide
        show_file(out, file.find(files[0]))
    open_page(out)
    return status


if __name__ == "__main__":
    sys.exit(run_program(_view))
