"""Give the model tools that touch the world, and no more of them than it needs.

Problem: whatever the model reads can steer it (see failures.py), so a prompt protects nothing.
Idea:    least privilege. Each power is off until a flag turns it on, and a tool that is off is not
         registered: the model is not offered it, and cannot run it by guessing its name.
Try:     python -m lessons.workspace --demo        (no key; it plays short.py)
         python -m lessons.workspace --root . "Summarize README.md, and save that as notes.txt"
Watch:   the tool schemas in the trace, and what becomes of the saving. Then add --write --confirm.

The tools are in files.py, search.py, shell.py and web.py. Behind them, fence.py decides which paths
are open, changes.py shows and undoes writes, and numbering.py refuses edits to outdated text.
A web search could leak what the model has read, so from now on each one asks you first.
"""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import agent
from agent import AgentError, Ask
from lessons import demo_of
from lessons._shared.safety.consent import ask_before_searches, failing_if_unanswered
from lessons._shared.safety.project import refuse_the_home_folder
from lessons._shared.terminal import show_answer, tell
from lessons.decorator import remove_tool, tool
from lessons.workspace.changes import Changes
from lessons.workspace.fence import Fence
from lessons.workspace.files import Files
from lessons.workspace.shell import Shell
from lessons.workspace.web import Web

_NAMES = """list_dir read_file search_files find_files write_file edit_file replace_text
    run_command http_request""".split()


def register(args: argparse.Namespace) -> Changes:
    """Register the tools that the flags turn on, and no others. Return the record of writes."""
    changes = Changes(confirm=args.confirm)
    try:
        _check_flags(args)
        functions = _choose_tools(args, changes)
    except (ValueError, OSError) as error:
        raise AgentError(f"{error}.", 2) from None

    for name in _NAMES:
        remove_tool(name)
    for function in functions:
        tool(function)  # the same as @tool above it
    if functions:
        ask_before_searches()
    return changes


def _choose_tools(args: argparse.Namespace, changes: Changes) -> list[Callable[..., Any]]:
    functions: list[Callable[..., Any]] = []
    if args.allow_host:
        functions.append(Web(args.allow_host, args.timeout).http_request)
    if args.root is None:
        return functions

    refuse_the_home_folder(args.root)
    fence = Fence(args.root, args.allow, args.deny)
    fence.check_denied_places()

    files = Files(fence, changes)
    functions += [files.list_dir, files.read_file, *_search_tools(fence)]
    if args.write:
        functions += [files.write_file, files.edit_file, files.replace_text]
    if args.shell:
        functions.append(Shell(fence.root, args.timeout, on_run=changes.note_command).run_command)
    return functions


def _search_tools(fence: Fence) -> list[Callable[..., Any]]:
    try:
        from lessons.workspace.search import Search
    except ImportError:
        install = f"{sys.executable} -m pip install -U pathspec regex"
        tell(f"To let the model search the files too, run: {install}")
        return []
    search = Search(fence)
    return [search.search_files, search.find_files]


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("workspace").add_argument
    add("--root", metavar="DIR", type=Path, help="let the model read and search this folder")
    add("--write", action="store_true", help="let it write and edit files there too")
    add("--confirm", action="store_true", help="ask before each write")
    add("--allow", metavar="PATH", action="append", default=[], help="add a file or folder")
    add("--deny", metavar="PATH", action="append", default=[], help='close one, or all "*.pem"')
    add("--shell", action="store_true", help="let it run commands that you approve; not confined")
    add("--allow-host", metavar="HOST", action="append", default=[], help="let it send HTTP there")
    add("--timeout", metavar="SECONDS", type=float, default=60, help="per command or request (60)")


def _check_flags(args: argparse.Namespace) -> None:
    if not 0 < args.timeout <= 86400:
        raise ValueError("--timeout must be above 0 seconds, and at most 86400")
    if args.root is None:
        if args.write or args.shell or args.allow or args.deny:
            raise ValueError("--write, --shell, --allow and --deny need a folder: add --root DIR")
    elif not args.root.is_dir():
        raise ValueError(f"--root {args.root} is not a folder. Give one that exists")


@failing_if_unanswered()
def _run(question: str, ask: Ask, args: argparse.Namespace) -> None:
    changes = register(args)
    run_calls = changes.watch(agent.run_in_turn)  # tells the file tools where each reply begins
    answer = agent.run_agent(question, ask=ask, run_calls=run_calls, max_steps=args.max_steps)
    show_answer(answer)


def main() -> int:
    parser = argparse.ArgumentParser(description="Answer a question, with the workspace tools.")
    add_flags(parser)
    return agent.main(run=_run, parser=parser, demo=demo_of("workspace"))
