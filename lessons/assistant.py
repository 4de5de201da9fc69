"""Put the lessons together: a streaming chat that works on your files.

Problem: each lesson adds one thing, and a real assistant needs them all at once.
Idea:    they combine, because each is passed into the same loop at a place of its own.
Try:     python -m lessons.assistant --quiet --root my-project --max-steps 30
         then "Review the error handling". With these flags it can read, and change nothing.
Watch:   how little there is below. Then leave out --quiet: the trace is still run_agent's.

Read the other lessons first. For each question, chat.converse calls `answer` below, which calls
stream_agent, which calls the one loop. That comes to:

    run_agent(
        question,
        messages=messages,                        # chat: the same list at every turn
        ask=streamed(Compactor(ask), Printer()),  # streaming, around compaction, around the request
        run_calls=run_parallel,                   # parallel: calls that only look run together
    )

The tools come from workspace and mcp, which add them to the two tables.
"""

import argparse
import sys
from collections.abc import Callable
from typing import Any

import agent
from lessons import chat, compaction, mcp, responses, workspace
from lessons.parallel import run_parallel
from lessons.streaming import stream_agent
from lessons.streaming.printer import Printer


def _run(first_question: str, ask: Callable[..., Any], args: argparse.Namespace) -> int:
    # Each wraps the one before: a request goes through compaction, then responses, to the server.
    if args.responses:
        ask = responses._translating(ask)  # sends it over OpenAI's other API
    ask = compaction.Compactor(ask, args.budget)  # summarises old turns

    # The tools for files, commands and HTTP. `changes` remembers each write, for /undo.
    changes = workspace.register(args)

    # How one turn runs. With --quiet there is no trace, so the printer shows the calls.
    printer = Printer(show_calls=args.quiet)
    run_calls = changes.watch(run_parallel)  # tells the file tools where each reply begins

    def answer(question: str, **options: Any) -> None:  # options: messages, ask and max_steps
        changes.begin_turn()
        stream_agent(question, printer, run_calls=run_calls, **options)

    # MCP servers add their tools for as long as the chat lasts. The chat owns the messages.
    with mcp.connected(args):
        return chat.converse(first_question, ask, args, answer, undo=changes.undo)


def main() -> int:
    parser = argparse.ArgumentParser(description="A streaming chat that works on your files.")
    parser.add_argument("--responses", action="store_true", help="ask over the Responses API")
    for lesson in (chat, compaction, workspace, mcp):
        lesson.add_flags(parser)
    return agent.main(run=_run, parser=parser, needs_question=False)


if __name__ == "__main__":
    sys.exit(main())
