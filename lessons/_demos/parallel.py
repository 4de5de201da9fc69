"""Parallel: slow calls that change nothing can run at the same time."""

import time

import agent
from agent import Json, RunCalls
from lessons._demos import heading, say
from lessons.decorator import tool
from lessons.parallel import READ_ONLY, run_parallel
from lessons.scripted import call

NOTICE = """
In turn, the waits add up. Together, they take about as long as the slowest. The results still go
back in the order of the calls, whichever ends first.

A tool that changes something runs alone: after all that came before it, and before all that
follows. That is why the last look_up sees the new figure.
"""

_MILLIONS = {"Lima": 10.0, "Oslo": 0.7, "Hanoi": 8.5, "Accra": 2.6}  # sample figures
_SECONDS = {"Lima": 0.4, "Oslo": 0.2, "Hanoi": 0.3, "Accra": 0.2}


def _time(calls: list[Json], run_calls: RunCalls) -> None:
    """Run the calls as one reply. Each draws a bar, to show when it was running."""

    @tool
    def look_up(city: str) -> str:
        bar = "." * round(30 * (time.perf_counter() - start)) + "#" * round(30 * _SECONDS[city])
        time.sleep(_SECONDS[city])
        return f"{city:6}-> {_MILLIONS[city]:4.1f}  {bar}"

    @tool
    def update(city: str) -> object:
        _MILLIONS[city] += 0.1
        return look_up(city)

    start = time.perf_counter()
    for each, result in zip(calls, run_calls(calls), strict=True):
        say(each["function"]["name"], agent.read_json(result)["result"])
    say("in all", f"{time.perf_counter() - start:.2f} s")


def play() -> None:
    print("The tools are slow on purpose, as a search is. The times are measured.")
    READ_ONLY.add("look_up")
    looks = [call("look_up", city=city) for city in _MILLIONS]

    heading("One reply holds four calls. In turn, as agent.py runs them (# is a call at work)")
    _time(looks, agent.run_in_turn)

    heading("The same calls, with run_calls=run_parallel")
    _time(looks, run_parallel)

    heading("run_parallel again, with a call in the middle that writes")
    lima, oslo, hanoi, _ = looks
    _time([lima, oslo, call("update", city="Oslo"), hanoi, oslo], run_parallel)
