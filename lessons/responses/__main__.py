"""The command line."""

import argparse
import sys
from collections.abc import Callable
from typing import Any

import agent
from lessons import scene
from lessons._shared.terminal import show_answer
from lessons.responses import translating


def _run(question: str, ask: Callable[..., Any], args: argparse.Namespace) -> None:
    answer = agent.run_agent(question, ask=translating(ask), max_steps=args.max_steps)
    show_answer(answer)


parser = argparse.ArgumentParser(description="Answer a question over the Responses API.")
sys.exit(agent.main(run=_run, parser=parser, demo=scene("responses")))
