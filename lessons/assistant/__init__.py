"""Put the lessons together: a streaming chat that works on your files.

Problem: each lesson adds one thing, and a real assistant needs them all at once.
Idea:    they combine, because each is passed into the same loop at a place of its own.
Try:     python -m lessons.assistant --demo        (no key)
         python -m lessons.assistant --root my-project
         then "Review the error handling". With these flags it can read, and change nothing.
Watch:   how little there is below. Then add --trace: the trace is still run_agent's.

Read the other lessons first, and then together.py, which joins them on one page. Here, the flags
choose the parts, prompt.py writes the system prompt, tools.py fits memory and the sandbox to the
workspace, progress.py says how each call went, and tokens.py counts.
"""

import argparse
from typing import Any

import agent
from agent import AgentError, Ask, Json
from lessons import chat, compaction, demo_of, mcp, memory, responses, skills, subagent, workspace
from lessons._shared.terminal import tell
from lessons._shared.wire.connection import guarded
from lessons.assistant.progress import showing_progress
from lessons.assistant.prompt import system_prompt
from lessons.assistant.tokens import Tokens
from lessons.assistant.tools import confine_commands, offer_remember
from lessons.chat.going_on import goes_on
from lessons.chat.prompt import with_piped_text
from lessons.decorator import remove_tool
from lessons.parallel import READ_ONLY, run_parallel
from lessons.streaming import stream_agent
from lessons.streaming.printer import DIM, Printer
from lessons.workspace.fence import Fence

_STEPS_WITH_FILES = 30


class _Usual(int):
    """A --max-steps that nobody typed."""


def _run(first: str, ask: Ask, args: argparse.Namespace) -> int:
    if args.sandbox and not args.shell:
        raise AgentError("--sandbox confines commands, so it needs --shell.", 2)
    if args.once:
        typed, first = first, with_piped_text(first)
        if typed and first != typed:  # the text may be private, and nobody could approve a search
            args.no_search = True
        if not first.strip():
            raise AgentError("--once needs a question.", 2)
    if args.root and isinstance(args.max_steps, _Usual):
        args.max_steps = _STEPS_WITH_FILES

    # The tools for files, commands and HTTP. `changes` remembers each write, for /undo.
    changes = workspace.register(args)
    if args.no_search or args.sandbox:  # a query is a way out
        remove_tool("web_search")
    if args.root or args.allow_host or args.skills or args.mcp:  # each search will ask you first
        READ_ONLY.discard("web_search")  # so it takes its turn, and is no tool for a subagent

    # Each wraps the one before: a request goes through compaction, then responses, to the server.
    if args.responses:
        ask = responses.translating(ask)  # sends it over OpenAI's other API
    tokens = Tokens(guarded(ask))
    ask = changes.watch_requests(tokens)  # tells the file tools which reads were really sent
    ask = compaction.Compactor(ask, args.budget)  # sends less when there is too much

    def offer_subagents() -> str:
        tools = READ_ONLY.intersection(agent.TOOL_FUNCTIONS)
        return subagent.register(tools, ask=ask, run_calls=run_parallel, max_steps=args.max_steps)

    paragraphs = []
    if args.root:
        fence = Fence(args.root, args.allow, args.deny)
        paragraphs.append(offer_subagents())
        if args.write:
            offer_remember(fence, changes)
            paragraphs.append(memory.PROMPT)
        if args.sandbox:
            paragraphs.append(confine_commands(args, fence, changes))
    prompt = system_prompt(args, *paragraphs)

    # How one turn runs.
    run_calls = changes.watch(run_parallel)  # tells the file tools where each reply begins
    if args.quiet:  # with no trace, something else must show the calls
        run_calls = showing_progress(run_calls)

    def answer(question: str, messages: list[Json], **options: Any) -> None:
        changes.catch_up(messages)
        if not goes_on(messages[-1], {"role": "user", "content": question}):
            changes.begin_turn()  # so /undo takes back the work on both sides of a "continue"
        if args.root:
            offer_subagents()  # each turn has its own
        try:
            stream_agent(question, Printer(), messages=messages, run_calls=run_calls, **options)
        finally:  # a turn that failed was paid for too
            tell(tokens.report(), DIM)

    # MCP servers add their tools for as long as the chat lasts. The chat owns the messages.
    lines = [first] if args.once else None
    with mcp.connected(args):
        return chat.converse(
            first, ask, args, answer, undo=changes.undo, default_system=prompt, lines=lines
        )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description="A streaming chat that works on your files.",
        epilog=f"With --root, --max-steps is {_STEPS_WITH_FILES} by default.",
    )
    add = parser.add_argument
    add("--trace", dest="quiet", action="store_false", help="show every request and response")
    add("--responses", action="store_true", help="ask over the Responses API")
    add("--no-search", action="store_true", help="turn the web search off")
    add("--sandbox", action="store_true", help="with --shell: confine commands, and do not ask")
    add("--once", action="store_true", help="answer the question and any piped text; exit")
    for lesson in (chat, compaction, skills, workspace, mcp):
        lesson.add_flags(parser)
    parser.set_defaults(max_steps=_Usual(8), quiet=True)
    return parser


def main() -> int:
    return agent.main(run=_run, parser=_parser(), needs_question=False, demo=demo_of("assistant"))
