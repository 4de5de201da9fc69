"""MCP, the Model Context Protocol: another program brings the tools.

Try: python -m lessons.mcp --demo        (no key)

A server is a program that we start. What we write to `server.stdin` reaches it as if we had typed
it, and what it prints comes to us in `server.stdout`. Each message is one line of JSON. After a
greeting, two requests are all that an agent needs:

    "tools/list"    which tools do you have?    fills agent.TOOL_SCHEMAS
    "tools/call"    run this one                fills agent.TOOL_FUNCTIONS

A server of your own can be this short. server.py, which is used below, is much the same.

    from mcp.server import MCPServer
    server = MCPServer("example")

    @server.tool()
    def count_letter(text: str, letter: str) -> int:
        "Count how often a letter occurs in a text."
        return text.count(letter)

    server.run()

Every line is printed, as "we" or "server". If it stalls, the last one shows who is waiting.

Left out: asking you before a call, time limits, long lists, results that are not text, servers on
the web, putting the server's name before each tool's, and newer versions, which skip the greeting.
"""

import importlib
import itertools
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import agent
from agent import Json
from lessons import demo_of
from lessons._demos import heading, say
from lessons._shared.terminal import run_program
from lessons.mcp.messages import not_installed
from lessons.scripted import ScriptedModel, call

_ids = itertools.count(1)  # each request gets a number, and its answer repeats it


def start(command: list[str]) -> Any:
    """Start a server, and greet it."""
    pipe = subprocess.PIPE  # connects it to us, in place of the keyboard and the screen
    server = subprocess.Popen(command, stdin=pipe, stdout=pipe, encoding="utf-8")

    us = {"name": "mini-agent", "version": "1"}
    greeting = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": us}
    request(server, "initialize", greeting)  # we say which version we speak, and so does it
    send(server, {"method": "notifications/initialized"})  # "ready": no id, so it gets no answer
    return server


def add_tools(server: Any) -> None:
    """Put each of the server's tools in the agent's two tables."""
    for tool in request(server, "tools/list", {})["tools"]:
        schema = {
            "name": tool["name"],
            "description": tool.get("description") or "",  # a server need not give one
            "parameters": tool["inputSchema"],  # it is JSON Schema too, under another name
        }
        agent.TOOL_SCHEMAS.append({"type": "function", "function": schema})
        agent.TOOL_FUNCTIONS[tool["name"]] = make_function(server, tool["name"])


def make_function(server: Any, name: str) -> Any:
    """Return what the loop takes for an ordinary tool. All it does is pass the call on."""

    def function(**arguments: object) -> Any:
        result = request(server, "tools/call", {"name": name, "arguments": arguments})
        text = result["content"][0]["text"]
        if result.get("isError"):
            raise RuntimeError(text)
        return text

    return function


def request(server: Any, method: str, params: Json) -> Any:
    """Write one line to the server, and wait for the line that answers it."""
    request_id = next(_ids)
    send(server, {"id": request_id, "method": method, "params": params})
    for line in server.stdout:
        say("server", line)
        reply = json.loads(line)
        if reply.get("id") == request_id:  # any other line is only news, such as its progress
            return reply["result"]
    raise RuntimeError("the server ended before it answered")


def send(server: Any, message: Json) -> None:
    line = json.dumps({"jsonrpc": "2.0", **message})  # JSON-RPC is the name of this format
    say("we", line)
    print(line, file=server.stdin, flush=True)


# ---- The demo ----

NOTICE = """
The agent has no code that counts letters. A separate program, an MCP server, did the work.
"tools/list" gave us a schema to show the model, and "tools/call" gave us the result.

To the model and to the loop, it was a tool like any other. So any of thousands of servers can add
tools in the same way. A server runs with your permissions, so with --mcp FILE you approve every
call.
"""


def _repeat_the_result(messages: list[Json]) -> str:
    return f"There are {json.loads(messages[-1]['content'])['result']} r's in strawberry."


def play() -> None:
    try:
        importlib.import_module("mcp.server.mcpserver")  # server.py needs it; this file does not
    except ImportError as error:
        raise not_installed(error) from None

    heading("We start the program server.py, and greet it")
    command = [sys.executable, str(Path(__file__).with_name("server.py"))]
    with start(command) as server:  # at the end this closes its input, and so it stops
        heading("We ask for its tools, and add them to our own")
        add_tools(server)
        say("tools", ", ".join(agent.TOOL_FUNCTIONS))

        heading("The model calls the new tool, and we pass the call on")
        question = "How many r's are in strawberry?"
        count = call("count_letter", text="strawberry", letter="r")
        say("question", question)
        say("answer", agent.run_agent(question, ask=ScriptedModel(count, _repeat_the_result)))


if __name__ == "__main__":
    sys.exit(run_program(demo_of("mcp")))
