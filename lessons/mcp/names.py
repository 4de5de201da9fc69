"""Give each tool a name of its own, and find the tools that a flag names."""

import re
import zlib
from typing import TYPE_CHECKING, NamedTuple

import agent
from agent import AgentError, Json

if TYPE_CHECKING:  # only for annotations: it imports the SDK
    from lessons.mcp.client import Server


class Tool(NamedTuple):
    name: str  # what the model calls it
    server: "Server"
    listing: Json  # what the server says of it: its own name for it, a description and a schema


def name_tools(servers: list["Server"]) -> list[Tool]:
    return [
        Tool(_full_name(server.name, listing["name"]), server, listing)
        for server in servers
        for listing in server.tools
    ]


def _full_name(server: str, tool: str) -> str:
    """Two servers may each have a "search", so the server's name goes first: web__search."""
    name = f"{server}__{tool}"
    accepted = re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name)  # by providers
    unambiguous = name.split("__")[0] == server  # a__b__c could be a's tool, or a__b's
    if accepted and unambiguous:
        return name

    # Respelling can make two names alike. A checksum of the real ones keeps them apart.
    checksum = zlib.crc32(ascii((server, tool)).encode())
    return f"{_respelled(server, tool)[:55]}_{checksum:08x}"


def _respelled(server: str, tool: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_-]", "_", f"{server[:24]}__{tool}")
    return name if re.match(r"[A-Za-z_]", name) else f"_{name}"


def pick(tools: list[Tool], names: list[str], flag: str, absent: set[str]) -> list[Tool]:
    """Return the tools that are named, on their own or by their server.

    `absent` are the file's servers that are not running. To name one, or its tools, is no error.
    """
    server_names = {tool.server.name for tool in tools}
    tool_names = {tool.name for tool in tools}
    for name in names:
        if name in server_names | absent and name in tool_names:
            raise AgentError(f"{flag} {name} is both a server and a tool. Rename the server.", 2)
        if name not in server_names | tool_names and not _belongs_to_any(absent, name):
            choices = ", ".join(sorted(server_names | tool_names)) or "none"
            problem = f"{flag} {name!r} matches no tool."
            raise AgentError(f"{problem} The names are: {agent.cut(choices, 5000)}", 2)
    return [tool for tool in tools if tool.name in names or tool.server.name in names]


def _belongs_to_any(servers: set[str], name: str) -> bool:
    starts = [start for server in servers for start in (f"{server}__", _respelled(server, ""))]
    return name in servers or name.startswith(tuple(starts))
