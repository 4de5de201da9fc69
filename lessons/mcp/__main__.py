"""The command line."""

import argparse
import sys

import agent
from agent import AgentError, Ask
from lessons import demo_of
from lessons._shared.safety.consent import failing_if_unanswered
from lessons._shared.terminal import show_answer
from lessons.mcp import add_flags, connected


@failing_if_unanswered()
def _run(question: str, ask: Ask, args: argparse.Namespace) -> None:
    if args.mcp is None:
        raise AgentError("Name the file that lists your servers, with --mcp FILE.", 2)
    with connected(args):
        answer = agent.run_agent(question, ask=ask, max_steps=args.max_steps)
        show_answer(answer)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Answer a question with MCP servers' tools.")
    add_flags(parser)
    sys.exit(agent.main(run=_run, parser=parser, demo=demo_of("mcp")))
