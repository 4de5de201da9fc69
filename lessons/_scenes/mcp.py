"""MCP, the Model Context Protocol: another program brings the tools."""

import argparse
import json
import sys
from pathlib import Path

import agent
from lessons import mcp
from lessons._scenes import heading, narrated, say, write_files
from lessons.scripted import ScriptedModel, call

NOTICE = """
The agent has no code that counts letters. A separate program, an MCP server, did the work.
"List your tools" gave us a schema to show the model, and "call this one" gave us the result.

To the model and to the loop, it was a tool like any other. So any of thousands of servers can add
tools in the same way. A server runs with your permissions, so outside this demo you approve every
call.
"""

_SERVER = Path(mcp.__file__).with_name("server.py")


def play() -> None:
    heading("The agent alone")
    say("tools", ", ".join(agent.TOOL_FUNCTIONS))

    example = {"command": sys.executable, "args": [str(_SERVER)]}
    write_files({"mcp.json": json.dumps({"mcpServers": {"example": example}})})
    parser = argparse.ArgumentParser()
    mcp.add_flags(parser)
    args = parser.parse_args(["--mcp", "mcp.json", "--mcp-trust", "example"])

    with mcp.connected(args):
        heading('We start the program server.py, name it "example", and send it: list your tools')
        schema = agent.TOOL_SCHEMAS[-1]["function"]
        say("name", schema["name"])
        say("it does", schema["description"])
        say("it takes", ", ".join(schema["parameters"]["properties"]))
        say("tools", ", ".join(agent.TOOL_FUNCTIONS))

        heading("The model calls the new tool, so we send the server: call this one")
        _ask(schema["name"])

    heading("The server has ended")
    say("tools", ", ".join(agent.TOOL_FUNCTIONS))


def _ask(tool: str) -> None:
    model: ScriptedModel = ScriptedModel(
        call(tool, text="strawberry", letter="r"),
        lambda messages: f"There are {model.results[0].get('result')} r's in strawberry.",
    )
    question = "How many r's are in strawberry?"
    say("question", question)
    say("answer", agent.run_agent(question, ask=model, run_calls=narrated()))
