"""The cache: one task, billed four ways"""

import contextlib
import io
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

import agent
from agent import Json
from lessons._scenes import heading
from lessons.cache import CACHED_PRICE, Meter
from lessons.compaction import Compactor
from lessons.scripted import ScriptedModel, call

NOTICE = """
The model reads each request as one text: the tools, the system prompt, then the messages. The
server can reuse its work only up to the first changed character. A clock near the start changes
at every step, so the whole conversation behind it is paid for afresh, every time. So put what
changes at the end, and leave the start alone.

Each new tool (here at steps 3 and 6) costs the same way. So does compaction, which shortens old
messages: it should come seldom, and pays off only in a long task.
"""

_STEPS = 6
_LONG = 40
_BUDGET = 14_000
_Ask = Callable[..., Any]


def play() -> None:
    print('A bar is one request: "." is a start that the server has seen before, and "#" is fresh.')
    print(f"A fresh character costs 1, and a cached one {CACHED_PRICE}, which is an example price.")
    ways: dict[str, Callable[[_Ask], _Ask]] = {
        "Only appending": lambda ask: ask,
        "The time in the system prompt": _with_a_clock,
        "A tool list that changes": _with_changing_tools,
        "Compaction": lambda ask: Compactor(ask, _BUDGET),
    }
    meters = {title: _bill(title, wrap) for title, wrap in ways.items()}

    heading("The bills")
    base = meters["Only appending"].cost
    for title, meter in meters.items():
        parts = f"{meter.fresh:6,} fresh + {meter.cached:6,} cached x {CACHED_PRICE}"
        print(f"  {title:30} {parts} = {meter.cost:6,.0f}   {meter.cost / base:.1f} times")

    with contextlib.redirect_stderr(io.StringIO()):  # leave out the line for each compaction
        plain = _run(ways["Only appending"], _LONG, lambda line: None)
        compacted = _run(ways["Compaction"], _LONG, lambda line: None)
    ratio = compacted.cost / plain.cost
    print(f"  With {_LONG} steps, compaction costs {ratio:.1f} times as much as only appending.")


def _bill(title: str, wrap: Callable[[_Ask], _Ask]) -> Meter:
    heading(title)
    changes = 0

    def show(line: str) -> None:
        nonlocal changes
        changes += "was:" in line
        if "fresh" in line or changes == 1:  # one change is enough to look at
            print("  " + line.split(" | ")[0])  # a script has no count of its own

    return _run(wrap, _STEPS, show)


def _run(wrap: Callable[[_Ask], _Ask], steps: int, show: Callable[[str], None]) -> Meter:
    # Each result is a number of some 2,500 digits, as long as a small file.
    sums = [call("calculate", expression=f"factorial({1000 + n})") for n in range(steps)]
    meter = Meter(ScriptedModel(*sums, "There they are."), show)
    agent.run_agent("Work out the factorials from 1000 up.", ask=wrap(meter), max_steps=steps + 1)
    return meter


def _with_a_clock(ask: _Ask) -> _Ask:
    def ask_with_the_time(messages: list[Json]) -> Any:
        now = datetime(2026, 1, 1, 9, 30) + timedelta(seconds=len(messages))  # a scripted clock
        system = {"role": "system", "content": f"It is {now:%H:%M:%S}. {agent.SYSTEM_PROMPT}"}
        return ask([system, *messages[1:]])

    return ask_with_the_time


def _with_changing_tools(ask: _Ask) -> _Ask:
    def ask_with_more_tools(messages: list[Json]) -> Any:
        step = len(messages) // 2
        return ask(messages, tools=agent.TOOL_SCHEMAS[: 1 + step // 3])  # one more, now and then

    return ask_with_more_tools
