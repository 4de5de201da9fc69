"""Parallel: slow calls that change nothing can run at the same time."""

import time
from collections.abc import Callable, Iterable

import agent
from agent import Json
from lessons._scenes import heading, say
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
_MARKS_A_SECOND = 30

_spans: dict[str, list[tuple[float, float]]] = {}  # when each city's calls began and ended


def _wait(city: str) -> None:
    began = time.perf_counter()
    time.sleep(_SECONDS[city])
    _spans.setdefault(city, []).append((began, time.perf_counter()))


@tool
def look_up(city: str) -> float:
    """Get a city's population, in millions."""
    _wait(city)
    return _MILLIONS[city]


@tool
def update(city: str, millions: float) -> str:
    """Change a city's population."""
    _wait(city)
    _MILLIONS[city] = millions
    return "saved"


def _time(calls: list[tuple[str, Json]], run_calls: Callable[[list[Json]], Iterable[str]]) -> None:
    """Run the calls as one reply, and draw when each was running."""
    model = ScriptedModel([call(name, **arguments) for name, arguments in calls], "Done.")
    start = time.perf_counter()
    agent.run_agent("Go.", ask=model, run_calls=run_calls)
    seconds = time.perf_counter() - start

    for (name, arguments), outcome in zip(calls, model.results, strict=True):
        began, ended = _spans[arguments["city"]].pop(0)
        first = round((began - start) * _MARKS_A_SECOND)
        last = round((ended - start) * _MARKS_A_SECOND)
        bar = "." * first + "#" * (last - first)
        times = f"{began - start:.2f} to {ended - start:.2f} s"
        say(name, f"{arguments['city']:6}-> {outcome['result']!s:6} {times}  {bar}")
    say("in all", f"{seconds:.2f} s")


def play() -> None:
    print("The tools are slow on purpose, as a search is. The times are measured.")
    READ_ONLY.add("look_up")
    looks: list[tuple[str, Json]] = [("look_up", {"city": city}) for city in _MILLIONS]

    heading("One reply holds four calls. In turn, as agent.py runs them (# is a call at work)")
    _time(looks, agent.run_in_turn)

    heading("The same calls, with run_calls=run_parallel")
    _time(looks, run_parallel)

    heading("run_parallel again, with a call in the middle that writes")
    lima, oslo, hanoi, _ = looks
    _time([lima, oslo, ("update", {"city": "Oslo", "millions": 0.8}), hanoi, oslo], run_parallel)
