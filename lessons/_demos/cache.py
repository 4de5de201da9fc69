"""Prompt caching: one task, billed three ways"""

from collections.abc import Callable

import agent
from agent import Json
from lessons._demos import bars, heading
from lessons.cache import CACHED_PRICE, Meter
from lessons.compaction import Compactor
from lessons.decorator import tool
from lessons.scripted import ScriptedModel, call

NOTICE = """
The model reads each request as one text, which starts with the system prompt and the tools. The
server can reuse its work only up to the first changed character. A clock near the start changes
at every step, so the whole conversation behind it is billed in full, every time. So put what
changes at the end, and leave the start alone.

Adding a tool in mid-task loses the cache too. So does compaction, which shortens old messages: it
should be rare, and pays off only in a long task. docs/reference/measurements.md has figures.
"""


def play() -> None:
    tool(next_page)
    print('A bar is one request: "." is a prefix that the server has cached, and "#" is fresh.')
    ways: dict[str, Callable[[agent.Ask], agent.Ask]] = {
        "Only appending": lambda ask: ask,
        "The time in the system prompt": _with_a_clock,
        "Compaction": lambda ask: Compactor(ask, 11_000),
    }
    bills = {}
    for title, wrap in ways.items():
        heading(title)
        reads = [call("next_page")] * 4
        meter = Meter(ScriptedModel(*reads, "It goes on and on."), _show)
        agent.run_agent("Read four pages.", ask=wrap(meter))
        bills[title] = round(meter.cost)

    heading(f"The bills, if a fresh character costs 1 and a cached one {CACHED_PRICE}")
    bars(bills)


def next_page() -> str:
    """Read on in the book."""
    return "It goes on. " * 215  # as long as a small file


def _show(line: str) -> None:
    print("  " + line.split(" | ")[0])  # a script has no count of its own


def _with_a_clock(ask: agent.Ask) -> agent.Ask:
    def ask_with_the_time(messages: list[Json]) -> Json:
        prompt = f"It is 09:30:{len(messages):02}. {agent.SYSTEM_PROMPT}"  # a scripted clock
        return ask([{"role": "system", "content": prompt}, *messages[1:]])

    return ask_with_the_time
