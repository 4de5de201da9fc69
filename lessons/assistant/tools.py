"""Two tools from the pages, made to keep to the workspace's fence."""

import argparse
from functools import partial

from lessons import memory
from lessons._shared.project import import_nothing_from_here
from lessons.decorator import remove_tool, tool
from lessons.workspace.changes import Changes
from lessons.workspace.fence import Fence
from lessons.workspace.files import Files
from lessons.workspace.shell import Shell


def _offer_remember(fence: Fence, changes: Changes) -> None:
    """As for any other write, --deny, --confirm and /undo hold."""

    def remember(fact: str) -> str:
        fence.check("MEMORY.md")
        text = memory.with_fact(fence.root, fact)
        return Files(fence, changes).write_file("MEMORY.md", text)  # we read it, not the model

    tool(remember, description=memory.remember.__doc__)


def _confine_commands(args: argparse.Namespace, fence: Fence, changes: Changes) -> None:
    """Put a run_command that is confined, and asks nobody, in place of the workspace's."""
    from lessons import sandbox

    for name in ("search", "read", "edit", "run"):  # that import brought the coder's, unfenced
        remove_tool(name)
    import_nothing_from_here()  # a command could now put a module there

    writable = args.write and not args.confirm  # a command's writes could not be confirmed
    is_closed = fence._denies if args.deny else None
    flags = partial(sandbox.flags, fence.root, writable=writable, is_closed=is_closed)
    sandbox.check()
    flags()  # if this folder cannot be confined, say so before the first request
    tool(Shell(fence.root, args.timeout, wrapper=flags, on_run=changes._note_command).run_command)
