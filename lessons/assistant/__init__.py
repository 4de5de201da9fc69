"""Put the lessons together: a streaming chat that works on your files.

Problem: each lesson adds one thing, and a real assistant needs them all at once.
Idea:    they combine, because each is passed into the same loop at a place of its own.
Try:     python -m lessons.assistant --demo        (no key)
         python -m lessons.assistant --quiet --root my-project
         then "Review the error handling". With these flags it can read, and change nothing.
Watch:   how little there is below. Then leave out --quiet: the trace is still run_agent's.

Read the other lessons first, and then short.py, which joins them in one call. Here, the flags
choose the parts, prompt.py writes the system prompt, and progress.py says how each call went.
"""

import argparse
from collections.abc import Callable
from typing import Any

import agent
from agent import Json
from lessons import chat, compaction, mcp, plan, responses, scene, skills, workspace
from lessons._shared.watch import watched
from lessons.assistant.progress import Progress
from lessons.assistant.prompt import system_prompt
from lessons.chat.going_on import goes_on
from lessons.decorator import remove_tool, tool
from lessons.parallel import run_parallel
from lessons.streaming import stream_agent
from lessons.streaming.printer import Printer

_STEPS_WITH_FILES = 30


class _Usual(int):
    """A --max-steps that nobody typed."""


def _run(first: str, ask: Callable[..., Any], args: argparse.Namespace) -> int:
    if args.root and isinstance(args.max_steps, _Usual):
        args.max_steps = _STEPS_WITH_FILES

    # Each wraps the one before: a request goes through compaction, then responses, to the server.
    if args.responses:
        ask = responses.translating(ask)  # sends it over OpenAI's other API
    ask = watched(ask, streams=True)  # warns if the server drops messages; wrap nothing before it
    ask = compaction.Compactor(ask, args.budget)  # sends less when there is too much

    # The tools for files, commands and HTTP. `changes` remembers each write, for /undo.
    changes = workspace.register(args)
    if args.root:
        tool(plan.update_plan)
    if args.no_search:
        remove_tool("web_search")
    prompt = system_prompt(args)

    # How one turn runs. With --quiet there is no trace, so something else must show the calls.
    observe = Progress() if args.quiet else Printer()
    run_calls = changes.watch(run_parallel)  # tells the file tools where each reply begins

    def answer(question: str, messages: list[Json], **options: Any) -> None:
        changes.catch_up(messages)  # a resumed chat has read files, which may have changed since
        if not goes_on(messages[-1], {"role": "user", "content": question}):
            changes.begin_turn()  # so /undo takes back the work on both sides of a "continue"
        stream_agent(question, observe, messages=messages, run_calls=run_calls, **options)

    # MCP servers add their tools for as long as the chat lasts. The chat owns the messages.
    with mcp.connected(args):
        return chat.converse(first, ask, args, answer, undo=changes.undo, default_system=prompt)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description="A streaming chat that works on your files.",
        epilog=f"With --root, --max-steps is {_STEPS_WITH_FILES} by default.",
    )
    parser.add_argument("--responses", action="store_true", help="ask over the Responses API")
    parser.add_argument("--no-search", action="store_true", help="turn the web search off")
    for lesson in (chat, compaction, skills, workspace, mcp):
        lesson.add_flags(parser)
    parser.set_defaults(max_steps=_Usual(8))
    return parser


def main() -> int:
    return agent.main(run=_run, parser=_parser(), needs_question=False, demo=scene("assistant"))
