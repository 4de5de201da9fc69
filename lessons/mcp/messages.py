"""What several parts of this package have to tell the user."""

import sys

from agent import AgentError


def not_installed(error: ImportError) -> AgentError:
    # A bare `pip` may belong to another Python, if no environment is activated.
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    return AgentError(
        f"MCP needs json5, and version 2 of its SDK ({error}).\n"
        f'With Python 3.11 or later, run: {python} -m pip install "mcp>=2.4,<3" json5',
        2,
    )
