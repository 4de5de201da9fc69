"""Two tools from the pages, made to keep to the workspace's fence."""

import argparse
from functools import partial

from lessons import memory, sandbox
from lessons.decorator import tool
from lessons.workspace.changes import Changes
from lessons.workspace.fence import Fence
from lessons.workspace.shell import Shell


def offer_remember(fence: Fence, changes: Changes) -> None:
    """As for any other write, --deny, --confirm and /undo hold."""

    def remember(fact: str) -> str:
        path = fence.check("MEMORY.md")
        changes.write(path, "MEMORY.md", memory.with_fact(fence.root, fact).encode())
        return "Saved."

    tool(remember, description=memory.remember.__doc__)


def confine_commands(args: argparse.Namespace, fence: Fence, changes: Changes) -> str:
    """Put a confined run_command in place of the workspace's. Return any words for the prompt."""
    writable = args.write and not args.confirm  # a command's writes could not be confirmed
    is_closed = fence.denies if args.deny else None
    flags = partial(sandbox.flags, fence.root, writable=writable, is_closed=is_closed)
    tool(Shell(fence.root, args.timeout, wrapper=flags, on_run=changes.note_command).run_command)
    return sandbox.prepare(fence.root, writable=writable, is_closed=is_closed)
