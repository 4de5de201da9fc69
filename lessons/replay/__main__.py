"""The command line: record a run, play one, or list the ones that ship."""

import argparse
import os
import sys
import textwrap
from pathlib import Path
from typing import Any

import agent
from agent import AgentError
from lessons._shared import own_tools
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
}


def _list_shipped() -> None:
    print("Real, unedited runs of a small model, SmolLM2-1.7B-Instruct. What to notice:\n")
    for name, note in _SHIPPED.items():
        print(textwrap.fill(f"  {name:16}{note}", 99, subsequent_indent=" " * 18))
    print(f"\nPlay one with: {_COMMAND} goes-well --step")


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
    args = parser.parse_args()

    if args.file is None:
        return agent.run_program(_list_shipped)
    path = Path(args.file)
    shipped = args.file in _SHIPPED and not path.is_file()

    def start() -> None:
        try:
            play(Path(__file__).with_name(f"{args.file}.json") if shipped else path, args.step)
        finally:
            if shipped:
                agent.trace("What to notice", [_SHIPPED[args.file]])

    return agent.run_program(start, quiet=args.quiet)


def _start_recording() -> int:
    parser = argparse.ArgumentParser(prog=_COMMAND, description="Answer, and save the run.")
    add = parser.add_argument
    add("--record", metavar="FILE", type=Path, required=True, help="a file that does not exist yet")
    own_tools.add_flags(parser)
    return agent.main(run=_record, parser=parser)


def _record(question: str, ask: Any, args: argparse.Namespace) -> None:
    if os.path.lexists(args.record):
        raise AgentError(f"{args.record} exists already. Delete it, or record to another name.", 2)
    prompt, tools = own_tools.load(args)
    model = "scripted demo" if args.demo else ask.settings.model
    record(args.record, question, ask, model, tools, args.max_steps, prompt)


if __name__ == "__main__":
    # Recording needs a model and a question, and playing needs neither, so each has its own flags.
    recording = any(word.startswith("--record") for word in sys.argv)
    sys.exit(_start_recording() if recording else _start_playing())
