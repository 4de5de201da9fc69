"""The command line, and the script that stands in for a model in the demo."""

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import agent
from agent import AgentError, Json
from lessons.mcp import _using, add_flags, connected


def _run(question: str, ask: Callable[..., Any], args: argparse.Namespace) -> None:
    if args.demo:
        return _demo(args)
    if args.mcp is None:
        raise AgentError("Name the file that lists your servers, with --mcp FILE.", 2)
    with connected(args):
        answer = agent.run_agent(question, ask=ask, max_steps=args.max_steps)
        agent.show_answer(answer)


def _demo(args: argparse.Namespace) -> None:
    if args.mcp is not None:
        raise AgentError("The demo brings its own server. Give --mcp a question instead.", 2)
    example = {"command": sys.executable, "args": [str(Path(__file__).with_name("server.py"))]}
    with _using({"example": example}, args):
        question = "How many r's are in strawberry?"
        answer = agent.run_agent(question, ask=_scripted_model, max_steps=args.max_steps)
        agent.show_answer(answer)


def _scripted_model(messages: list[Json]) -> Json:
    """Call the server's tool, then repeat its result."""
    reply: Json = {"role": "assistant", "content": ""}
    if messages[-1]["role"] == "user":
        arguments = '{"text": "strawberry", "letter": "r"}'
        function = {"name": "example__count_letter", "arguments": arguments}
        reply["tool_calls"] = [{"id": "call_1", "type": "function", "function": function}]
    else:
        result = json.loads(messages[-1]["content"])
        if result["ok"]:
            reply["content"] = f"There are {result['result']} r's in strawberry."
        else:
            reply["content"] = f"I could not count them: {result['error']}."
    return {"model": "scripted demo", "choices": [{"message": reply}]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Answer a question with MCP servers' tools.")
    add_flags(parser)
    sys.exit(agent.main(run=_run, parser=parser))
