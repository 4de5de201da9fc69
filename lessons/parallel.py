"""Run one reply's tool calls at the same time.

Problem: a model often asks for several searches at once, and each waits for the one before.
Idea:    tools mostly wait, so threads are enough. But only tools that just look may overlap:
         a read that follows a write has to see the write.
Try:     python -m lessons.parallel "Search for the population of Lima, Oslo, Hanoi and Accra"
Watch:   the times in the trace: the results arrive together, and still in the order asked.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from typing import Any

import agent
from agent import Json

# Tools that change nothing and never ask the user. A tool runs alone until you add it here,
# so forgetting to costs time and never data.
READ_ONLY = {"calculate", "get_current_time", "web_search", "list_dir", "read_file"}


def run_parallel(calls: list[Json]) -> Iterator[str]:
    """Yield the results in the order of the calls. Read-only neighbours run at once."""
    for read_only, group in groupby(calls, lambda call: call["function"]["name"] in READ_ONLY):
        if not read_only:
            yield from agent.run_calls(list(group))
            continue
        pool = ThreadPoolExecutor(max_workers=8)
        try:
            # execute_tool turns a failure into a result, so one cannot disturb the others.
            yield from pool.map(_run_one, group)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # on Ctrl-C, do not wait for the rest


def _run_one(call: Json) -> str:
    [result] = agent.run_calls([call])
    return result


def _run(question: str, ask: Callable[..., Any], args: argparse.Namespace) -> None:
    answer = agent.run_agent(question, ask=ask, run_calls=run_parallel, max_steps=args.max_steps)
    print(agent.printable(answer))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Answer a question, running calls in parallel.")
    sys.exit(agent.main(run=_run, parser=parser))
