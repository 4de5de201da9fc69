"""The command line: record a run, play one, or list the ones that ship."""

import argparse
import os
import sys
import textwrap
from pathlib import Path
from typing import Any

import agent
from agent import AgentError
from lessons import demo_of
from lessons._shared import own_tools
from lessons._shared.safety.consent import failing_if_unanswered
from lessons._shared.safety.lock import locked
from lessons._shared.terminal import run_program, tell
from lessons._shared.wire.connection import settings_of
from lessons.replay import file
from lessons.replay.play import play
from lessons.replay.record import record

_COMMAND = "python -m lessons.replay"

# What to notice in each. The notes are here so that the files stay just as they were recorded.
_SHIPPED = {
    "goes-well": "The model writes a call, the loop runs it, and the answer repeats the result.",
    "drops-brackets": (
        "Compare the call with the question: the tool is right about the wrong sum. "
        "Then compare the answer with the result: the model misreports that too."
    ),
    "invents": (
        "The calculator has no gcd, and says so. The model does not try again: it makes up "
        "an answer. The true one is 42."
    ),
    "repeats": "Every call succeeds, and the model makes it again. Only the step cap ends the run.",
    "fixes-a-bug": (
        "The model reads before it edits, quotes the old text exactly, and answers only after "
        "the test has passed."
    ),
}


def _list_shipped() -> None:
    print("Real, unedited runs of small models:\n")
    for name in _SHIPPED:
        recording = file.load(file.SHIPPED[name])
        question = textwrap.shorten(recording["messages"][1]["content"], 50, placeholder=" ...")
        print(f"  {name:16}{recording['model']:29} {question}")
    print(f"\nPlay one, and guess each reply before it comes: {_COMMAND} goes-well --step")


def _start_playing() -> int:
    parser = argparse.ArgumentParser(
        prog=_COMMAND,
        description="Play a recorded run, with no key and no network.",
        epilog=f'To make one: {_COMMAND} --record FILE "question". Add --help for its flags.',
    )
    add = parser.add_argument
    add("file", nargs="?", help="a file, or the name of a shipped recording; none lists those")
    add("--step", action="store_true", help="wait for Enter before each of the model's replies")
    add("--quiet", action="store_true", help="show no trace")
    add("--demo", action="store_true", help="record and replay a scripted model: no key")
    own_tools.add_flags(parser)  # so that one command line serves to record and to play
    args = parser.parse_args()
    if args.tools:
        parser.error("a recording plays with the tools that it had: --tools goes with --record")
    if args.demo and args.file:
        parser.error("give either a recording or --demo")

    if args.demo:
        return run_program(demo_of("replay"))
    if args.file is None:
        return run_program(_list_shipped)
    path = file.find(args.file)
    shipped = path != Path(args.file)
    status = run_program(lambda: play(path, args.step), quiet=args.quiet)

    # This comes last, and not after Ctrl-C, since it gives away what there was to guess.
    if shipped and not args.quiet and status != file.STOPPED:
        tell("\n" + textwrap.fill(f"What to notice: {_SHIPPED[args.file]}", 99))
    return status


def _start_recording() -> int:
    parser = argparse.ArgumentParser(prog=_COMMAND, description="Answer, and save the run.")
    add = parser.add_argument
    add("--record", metavar="FILE", type=Path, required=True, help="a file that does not exist yet")
    own_tools.add_flags(parser)
    return agent.main(run=_record, parser=parser)


@failing_if_unanswered()
def _record(question: str, ask: Any, args: argparse.Namespace) -> None:
    with locked(args.record, "Record to another name."):
        if os.path.lexists(args.record):
            raise AgentError(f"{args.record} exists already. Delete it, or use another name.", 2)
        prompt, tools = own_tools.load(args)
        model = "scripted demo" if args.demo else settings_of(ask)[1]
        record(args.record, question, ask, model, tools, args.max_steps, prompt)


if __name__ == "__main__":
    # Recording needs a model and a question, and playing needs neither, so each has its own flags.
    recording = any(word.startswith("--record") for word in sys.argv)
    sys.exit(_start_recording() if recording else _start_playing())
