"""Parallel: slow calls that change nothing can run at the same time."""

import json
import time

import agent
from agent import Json, RunCalls
from lessons._demos import heading, say
from lessons.decorator import tool
from lessons.parallel import READ_ONLY, run_parallel
from lessons.scripted import ScriptedModel, call

NOTICE = """
In turn, the waits add up. Together, they take about as long as the slowest. The results still go
back in the order of the calls, whichever ends first.

A tool that changes something runs alone: after all that came before it, and before all that
follows. That is why the last look_up sees the new figure.
"""

_MILLIONS = {"Lima": 10.0, "Oslo": 0.7, "Hanoi": 8.5, "Accra": 2.6}  # sample figures
_SECONDS = {"Lima": 0.4, "Oslo": 0.2, "Hanoi": 0.3, "Accra": 0.2}


def look_up(city: str) -> tuple[float, float]:
    """Say when this call began, and give a city's population in millions."""
    began = time.perf_counter()
    time.sleep(_SECONDS[city])
    return began, _MILLIONS[city]


def update(city: str) -> object:
    """Add a tenth of a million."""
    _MILLIONS[city] += 0.1
    return look_up(city)


def _time(calls: list[Json], run_calls: RunCalls) -> None:
    """Run the calls as one reply, and draw when each was running."""
    model = ScriptedModel(calls, "Done.")
    start = time.perf_counter()
    agent.run_agent("Go.", ask=model, run_calls=run_calls)

    for each, outcome in zip(calls, model.results, strict=True):
        city = json.loads(each["function"]["arguments"])["city"]
        began, millions = outcome["result"]
        bar = "." * round(30 * (began - start)) + "#" * round(30 * _SECONDS[city])
        say(each["function"]["name"], f"{city:6}-> {millions:4.1f}  {bar}")
    say("in all", f"{time.perf_counter() - start:.2f} s")


def play() -> None:
    tool(look_up)
    tool(update)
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
