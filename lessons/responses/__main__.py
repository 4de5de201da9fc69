"""The command line."""

import argparse
import sys

import agent
from agent import Ask
from lessons import demo_of
from lessons._shared.terminal import show_answer
from lessons.responses import translating


def _run(question: str, ask: Ask, args: argparse.Namespace) -> None:
    answer = agent.run_agent(question, ask=translating(ask), max_steps=args.max_steps)
    show_answer(answer)


parser = argparse.ArgumentParser(description="Answer a question over the Responses API.")
sys.exit(agent.main(run=_run, parser=parser, demo=demo_of("responses")))
