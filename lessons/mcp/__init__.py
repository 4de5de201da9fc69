"""Use tools that other people wrote, through MCP, the Model Context Protocol.

Problem: there are thousands of ready-made tools, and each is a program, not a Python function.
Idea:    such a program, a server, answers two requests: "list your tools" and "call this one".
         The list fills TOOL_SCHEMAS, the call fills TOOL_FUNCTIONS, and the loop does not change.
Try:     python -m lessons.mcp --demo       (no key; the other end is server.py)
         python -m lessons.mcp --mcp lessons/mcp/mcp.json "How many r's are in strawberry?"
Watch:   the last schema in the trace: the server wrote it. Then the y/N question.

A SERVER IS A PROGRAM THAT RUNS UNCONFINED: once started, it can read or delete your files,
whatever you answer. The model reads its descriptions and its results, so they can steer it too.

In short, with the official library. It is async: `await` waits for the server's reply, and
asyncio.run lets plain code call such a function. This starts the server anew for each request:

    import agent, asyncio, sys
    from mcp import Client, StdioServerParameters

    # "Stdio" means that we start the program, and talk through its standard input and output.
    program = StdioServerParameters(command=sys.executable, args=["-m", "lessons.mcp.server"])

    async def list_tools():
        async with Client(program) as client:  # starts the server, and stops it afterwards
            return (await client.list_tools()).tools

    async def call_tool(name, arguments):
        async with Client(program) as client:
            return (await client.call_tool(name, arguments)).content[0].text

    def make_function(name):
        return lambda **arguments: asyncio.run(call_tool(name, arguments))

    for tool in asyncio.run(list_tools()):
        schema = dict(name=tool.name, description=tool.description, parameters=tool.input_schema)
        agent.TOOL_SCHEMAS.append({"type": "function", "function": schema})
        agent.TOOL_FUNCTIONS[tool.name] = make_function(tool.name)

    agent.run_agent("How many r's are in strawberry?")

The --mcp file gives each server a name, and that same command and args:

    {"mcpServers": {"example": {"command": "python", "args": ["-m", "lessons.mcp.server"]}}}

_register, below, does the same, but asks you first. You may stop after it: the rest reads that
file, and keeps each server running between calls.
"""

import argparse
import contextlib
from collections.abc import Iterator
from pathlib import Path

import agent
from agent import AgentError, Json
from lessons._shared import consent
from lessons.mcp import _bridge, _config, _names, _results


def _register(tool: _names.Tool, trusted: bool) -> None:
    """Put one of a server's tools in the two tables.

    `tool.listing` is the server's own JSON: {"name": "count_letter", "description": …,
    "inputSchema": …}. `tool.name` is ours, example__count_letter, so that servers cannot clash.
    """

    # To the loop this is a tool like any other. All it does is pass the call on.
    def function(**arguments: object) -> object:
        if not trusted:  # a server may call its tool "read only", but that is only its word
            # !r spells out line breaks and invisible characters, so that none can hide a part.
            what = f"The model wants to call an MCP server with:\n  {arguments!r}"
            if not consent.agrees(what, f"Run {tool.name}?"):
                raise PermissionError("the user declined this call")
        result = tool.server.call_tool(tool.listing["name"], arguments)
        return _results.read(result)  # takes the text out of {"content": [{"text": "2"}]}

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


def _unregister(tool: _names.Tool) -> None:
    agent.TOOL_FUNCTIONS.pop(tool.name, None)
    schema = agent._by_name(agent.TOOL_SCHEMAS).get(tool.name)
    if schema:
        agent.TOOL_SCHEMAS.remove(schema)


@contextlib.contextmanager
def _using(settings: dict[str, Json], args: argparse.Namespace) -> Iterator[None]:
    """Start the servers, and keep their tools in the tables until the `with` block ends."""
    with _bridge.running(settings, args.mcp_timeout) as servers:
        tools = _names.name_tools(servers)
        trusted = _names.pick(tools, args.mcp_trust, "--mcp-trust")
        if args.mcp_tool:  # you pay for every schema at every step
            tools = _names.pick(tools, args.mcp_tool, "--mcp-tool")
        _names.check_unique(tools)
        try:
            for tool in tools:
                _register(tool, trusted=tool in trusted)
            yield  # the caller's `with` block runs here
        finally:
            for tool in tools:
                _unregister(tool)


def connected(args: argparse.Namespace) -> contextlib.AbstractContextManager[None]:
    """Inside `with connected(args):`, the agent has the tools of the servers in the --mcp file."""
    if args.mcp is not None:
        return _using(_config.read(args.mcp), args)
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
