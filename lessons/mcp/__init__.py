"""Use tools that other people wrote, through MCP, the Model Context Protocol.

Problem: there are thousands of ready-made tools, and each is a program, not a Python function.
Idea:    such a program, a server, answers two requests: "list your tools" and "call this one".
         The list fills TOOL_SCHEMAS, the call fills TOOL_FUNCTIONS, and the loop does not change.
Try:     python -m lessons.mcp --demo       (no key; the other end is server.py)
         python -m lessons.mcp --mcp lessons/mcp/mcp.json "How many r's are in strawberry?"
Watch:   the last schema in the trace: the server wrote it. Then the y/N question.

A SERVER IS A PROGRAM THAT RUNS UNCONFINED: once started, it can read or delete your files,
whatever you answer. The model reads its descriptions and its results, so they can steer it too.

Read short.py, which holds the whole idea. The rest is for real use: it reads other clients' files,
asks you before each call, and leaves the protocol to the official library.
"""

import argparse
import contextlib
from collections.abc import Iterator
from pathlib import Path

import agent
from agent import AgentError, Json
from lessons._shared.safety import consent
from lessons._shared.tables import temporary_tools
from lessons.mcp import bridge, config, names, results


def _register(tool: names.Tool, trusted: bool) -> None:
    """Put one of a server's tools in the two tables.

    `tool.listing` is the server's own JSON: {"name": "count_letter", "description": …,
    "inputSchema": …}. `tool.name` is ours, example__count_letter, so that servers cannot clash.
    """
    if tool.name in agent.TOOL_FUNCTIONS:  # it would get that other tool's calls
        problem = f"The MCP server {tool.server.name!r} brings a second {tool.name}."
        raise AgentError(f"{problem} Rename the server, or pick others with --mcp-tool.", 2)
    always: set[str] = set()  # the calls to which the user has said "always"

    # To the loop this is a tool like any other. All it does is pass the call on.
    def function(**arguments: object) -> object:
        if not trusted:  # a server may call its tool "read only", but we cannot check that
            consent.require(_describe(tool, arguments), f"Run {tool.name}?", always=always)
        result = tool.server.call_tool(tool.listing["name"], arguments)
        return results.read(result)  # takes the text out of {"content": [{"text": "2"}]}

    # MCP describes arguments in JSON Schema too, so only the names of the fields differ.
    parameters = tool.listing["inputSchema"]
    parameters.setdefault("properties", {})  # some providers insist on it, even when it is empty
    schema = {
        "name": tool.name,
        "description": tool.listing.get("description", ""),
        "parameters": parameters,
    }

    agent.TOOL_SCHEMAS.append({"type": "function", "function": schema})
    agent.TOOL_FUNCTIONS[tool.name] = function


def _describe(tool: names.Tool, arguments: Json) -> str:
    """!r spells out line breaks and invisible characters, so that none can hide a part."""
    lines = [f"The model wants to call {tool.listing['name']!r} on {tool.server.name!r}:"]
    lines += [f"  {name!r}: {value!r}" for name, value in arguments.items()]
    return "\n".join(lines)


@contextlib.contextmanager
def _using(file: config.File, args: argparse.Namespace) -> Iterator[None]:
    """Start the servers, and keep their tools in the tables until the `with` block ends."""
    with bridge.running(file.usable, args.mcp_timeout) as servers:
        absent = set(file.names) - {server.name for server in servers}
        tools = names.name_tools(servers)
        trusted = names.pick(tools, args.mcp_trust, "--mcp-trust", absent)
        if args.mcp_tool:  # you pay for every schema at every step
            tools = names.pick(tools, args.mcp_tool, "--mcp-tool", absent)
        with temporary_tools():
            consent.ask_before_searches()  # a server's results may be private
            for tool in tools:
                _register(tool, trusted=tool in trusted)
            yield  # the caller's `with` block runs here


def connected(args: argparse.Namespace) -> contextlib.AbstractContextManager[None]:
    """Inside `with connected(args):`, the agent has the tools of the servers in the --mcp file."""
    if args.mcp is not None:
        return _using(config.read(args.mcp), args)
    if args.mcp_tool or args.mcp_trust:
        raise AgentError("--mcp-tool and --mcp-trust need servers: add --mcp FILE.", 2)
    return contextlib.nullcontext()


def add_flags(parser: argparse.ArgumentParser) -> None:
    about = "A server runs unconfined. NAME is a server or one tool, and its flag may be repeated."
    add = parser.add_argument_group("MCP", about).add_argument
    add("--mcp", metavar="FILE", type=Path, help="start the servers in this file")
    add("--mcp-tool", metavar="NAME", action="append", default=[], help="offer only this")
    add("--mcp-trust", metavar="NAME", action="append", default=[], help="run this without asking")
    add("--mcp-timeout", metavar="SECONDS", type=float, default=60, help="per start or call (60)")
