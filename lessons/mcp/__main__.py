"""The command line."""

import argparse
import sys
from collections.abc import Callable
from typing import Any

import agent
from agent import AgentError
from lessons import scene
from lessons._shared.consent import failing_if_unanswered
from lessons._shared.terminal import show_answer
from lessons.mcp import add_flags, connected


@failing_if_unanswered()
def _run(question: str, ask: Callable[..., Any], args: argparse.Namespace) -> None:
    if args.mcp is None:
        raise AgentError("Name the file that lists your servers, with --mcp FILE.", 2)
    with connected(args):
        answer = agent.run_agent(question, ask=ask, max_steps=args.max_steps)
        show_answer(answer)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Answer a question with MCP servers' tools.")
    add_flags(parser)
    sys.exit(agent.main(run=_run, parser=parser, demo=scene("mcp")))
