"""Run one reply's tool calls at the same time.

Problem: a model often asks for several searches at once, and each waits for the one before.
Idea:    tools mostly wait, so threads are enough. But only read-only tools may overlap:
         a read that follows a write has to see the write.
Try:     python -m lessons.parallel --demo        (no key)
         python -m lessons.parallel "Search for the population of Lima, Oslo, Hanoi and Accra"
Watch:   the times in the trace: the results arrive together, and still in the order asked.

In short, if every tool were read-only (a thread is a line of work that runs beside the others):

    from concurrent.futures import ThreadPoolExecutor

    def run_one(call):
        return agent.execute_tool(call["function"]["name"], call["function"]["arguments"])

    def run_all(calls):
        with ThreadPoolExecutor() as threads:
            return list(threads.map(run_one, calls))

    agent.run_agent("What are 6 * 7 and 8 * 9?", run_calls=run_all)
"""

import argparse
import contextvars
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future, wait
from itertools import groupby

import agent
from agent import Ask, Json
from lessons import demo_of
from lessons._shared.terminal import show_answer

# Tools that change nothing and never ask the user. A tool runs alone until you add it here,
# so a tool that you forget is slower, but still safe.
READ_ONLY = {
    "calculate",
    "get_current_time",
    "web_search",
    "list_dir",
    "read_file",
    "search_files",
    "find_files",
    "load_skill",
    "read",
    "search",
    "search_docs",
}
_AT_ONCE = 8  # so that a reply with a hundred searches does not start them all together


def run_parallel(calls: list[Json]) -> Iterator[str]:
    """Yield the results in the order of the calls. Read-only neighbors run at once."""
    # groupby splits read, read, write, read into three groups, and keeps their order.
    for read_only, group in groupby(calls, _is_read_only):
        if read_only:
            yield from _run_together(list(group))
        else:
            yield from agent.run_in_turn(list(group))


def _is_read_only(call: Json) -> bool:
    return call["function"]["name"] in READ_ONLY


def _run_together(calls: list[Json]) -> Iterator[str]:
    for first in range(0, len(calls), _AT_ONCE):
        futures = [_start(call) for call in calls[first : first + _AT_ONCE]]
        for future in futures:
            while not future.done():  # on Windows, Ctrl-C cannot interrupt result()
                wait([future], timeout=0.1)
            yield future.result()


def _start(call: Json) -> Future[str]:
    """Start a call on a thread. Return a Future: a box that the thread will fill later."""
    future: Future[str] = Future()

    def work() -> None:
        try:
            [result] = agent.run_in_turn([call])  # a failure is a result, and disturbs no other
            future.set_result(result)
        except BaseException as error:
            future.set_exception(error)

    # A new thread starts with no context variables, such as whose request this is. Copy ours.
    context = contextvars.copy_context()

    # Python exits without waiting for a daemon thread. For a ThreadPoolExecutor it would wait,
    # and then Ctrl-C could not end a run whose tool hangs.
    threading.Thread(target=context.run, args=[work], daemon=True).start()
    return future


def _run(question: str, ask: Ask, args: argparse.Namespace) -> None:
    answer = agent.run_agent(question, ask=ask, run_calls=run_parallel, max_steps=args.max_steps)
    show_answer(answer)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Answer a question, running calls in parallel.")
    sys.exit(agent.main(run=_run, parser=parser, demo=demo_of("parallel")))
