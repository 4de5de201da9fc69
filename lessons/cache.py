"""Prompt caching: see what each request costs.

Problem: every step sends the whole conversation again, and you pay for all that the model reads.
Idea:    a server keeps its work on earlier requests, and charges far less for a prefix (the start
         of a request) that it has seen before. This is prompt caching. But the work on each word
         depends on all the words before it. So from the first changed character on, everything is
         fresh, or uncached. That costs the full price, or more if storing it is billed too.
Try:     python -m lessons.cache --demo                                   (no key)
         python -m lessons.cache --quiet "What is 1234 * 5678?"
Watch:   each bar: "." is cached and "#" is fresh. Then the server's own count, if it gives one.

    meter = Meter(agent.connect())
    agent.run_agent("What is 1234 * 5678?", ask=meter)
    print(meter.cost)

The price here is an example. bill.py counts in money, at your provider's prices.

Left out: a server counts tokens of its own string (see template.py), and we count characters of
JSON, so ours is an estimate. Real caches expire, work in blocks, skip short requests, and may
hold an earlier run. We put the tools first, and many templates put the system prompt before them.
The reply costs money too. To stream, put the Meter outside `streamed`.
"""

import argparse
import copy
import os
import sys
from collections.abc import Callable
from typing import Any

import agent
from agent import Ask, Json
from lessons import demo_of
from lessons._shared.terminal import show_answer
from lessons._shared.wire.usage import read_usage

CACHED_PRICE = 0.1  # of the price of fresh text
_BAR = 30  # columns
_AROUND = 30  # the characters shown on each side of a change


class Meter:
    """An `ask` that wraps another, and keeps the bill. It gives each line to `show`."""

    def __init__(self, ask: Ask, show: Callable[[str], None] = print) -> None:
        self.cached = 0  # characters, over all the requests
        self.fresh = 0
        self._ask = ask
        self._show = show
        self._writer = _Writer()
        self._earlier = [""]  # the requests that the server has read, newest first

    @property
    def cost(self) -> float:
        """The bill so far, where one fresh character costs 1."""
        return self.fresh + self.cached * CACHED_PRICE

    def __call__(self, messages: list[Json], **options: Any) -> Any:
        """Python runs this for meter(messages). So the loop can call a Meter like any other ask."""
        # The model reads one string, and the tools come near its start.
        tools = options.get("tools", agent.TOOL_SCHEMAS) or []
        text = self._writer.as_one_text([*tools, *messages])
        response = self._ask(messages, **options)

        # The whole idea: what is cached is the longest prefix shared with an earlier request.
        closest = max(self._earlier, key=lambda earlier: _shared_start(earlier, text))
        cached = _shared_start(closest, text)
        fresh = len(text) - cached
        self.cached += cached
        self.fresh += fresh

        self._show(f"{_bar(cached, fresh)} | {_server_count(response)}")
        if cached < len(closest) and fresh:  # it did more than add to the end
            self._show(f"    was: {_surroundings(closest, cached)}")
            self._show(f"    now: {_surroundings(text, cached)}")

        # Keep this request, and forget any older one that is only its beginning.
        others = [earlier for earlier in self._earlier if not text.startswith(earlier)]
        self._earlier = [text, *others]
        return response


def _shared_start(earlier: str, text: str) -> int:
    if text.startswith(earlier):  # the usual case, and far quicker
        return len(earlier)
    return len(os.path.commonprefix([earlier, text]))


def _bar(cached: int, fresh: int) -> str:
    share = cached / (cached + fresh)
    bar = ("." * int(share * _BAR)).ljust(_BAR, "#")
    return f"{bar} {fresh:6,} fresh, {share:4.0%} cached"


def _surroundings(text: str, place: int) -> str:
    """Show the first changed character between >> and <<."""
    before = text[:place][-_AROUND:]
    after = text[place + 1 :][:_AROUND]
    return agent.printable(f"{before}>>{text[place : place + 1]}<<{after}")


def _server_count(response: Any) -> str:
    usage = read_usage(response)
    if usage is None or usage.cached is None:
        return "server: no count"  # which is not the same as 0
    return f"server: {usage.cached / usage.sent:.0%}, {usage.cached:,} of {usage.sent:,} tokens"


class _Writer:
    """Joins the JSON of a request's parts. That is slow, so it keeps the last request's text."""

    def __init__(self) -> None:
        self._parts: list[Json] = []
        self._text = ""

    def as_one_text(self, parts: list[Json]) -> str:
        if parts[: len(self._parts)] != self._parts:
            self._parts = []
            self._text = ""
        added = parts[len(self._parts) :]
        self._parts += copy.deepcopy(added)  # copies, so that an edit in place is noticed
        self._text += agent.hide_keys("".join(map(agent.as_text, added)))
        return self._text


def _run(question: str, ask: Ask, args: argparse.Namespace) -> None:
    meter = Meter(ask)
    show_answer(agent.run_agent(question, ask=meter, max_steps=args.max_steps))
    bill = f"{meter.fresh:,} fresh + {meter.cached:,} cached x {CACHED_PRICE} = {meter.cost:,.0f}"
    print(f"Estimate, in characters and at an example price: {bill}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="See how much of each request is cached.")
    sys.exit(agent.main(run=_run, parser=parser, demo=demo_of("cache")))
