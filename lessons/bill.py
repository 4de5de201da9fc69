"""Count the bill in money, stop at a limit, and predict it beforehand.

Problem: an agent picks its own number of steps, and each step sends more than the one before.
Idea:    every response has a "usage": the tokens that the model read and wrote. Multiply those by
         your provider's prices, and add them up.
Try:     python -m lessons.bill --demo        (no key)
         python -m lessons.bill --quiet --prices 1 0.1 4 --limit 0.01 "What is 1234 * 5678?"
Watch:   the input grows at every step. Replies are short, so most of the tokens are input.

A token is a piece of text from the model's fixed vocabulary. A common word is one token, and a rare
one is several. The program that splits text into tokens, the tokenizer, comes with the model.
Here is one sentence in two languages, as the tokenizer of XLM-RoBERTa splits it:

    The| agent| re|read|s| the| whole| conversation|.       41 characters,  9 tokens
     |智能|体|每次都|重|读|整|段|对话|。                    13 characters, 10 tokens

(It adds a space at the start.) SmolLM2's tokenizer knows little Chinese, and splits the same two
sentences into 8 tokens and 26. So only your own server's count is exact.

Providers give three prices, each for a million tokens: fresh (uncached) input, cached input (a
prefix that the server has seen before: see cache.py on prompt caching), and output, which the model
writes. Look up yours, in any currency. Some charge more for a fresh token, to write it to the
cache: then give that price as `fresh`. Every price on this page is made up.

    bill = Bill(agent.connect(), Prices(fresh=1, cached=0.1, output=4), limit=0.05)
    agent.run_agent("What is 1234 * 5678?", ask=bill)
    print(bill.total)

Left out: the request that crosses the limit is still paid for, since its cost is known only
afterward. A higher price for a very long request is not counted. Only the provider's own bill is
exact.
"""

import argparse
import math
import re
import sys
from typing import Any, NamedTuple

import agent
from agent import AgentError, Ask, Json
from lessons import demo_of
from lessons._shared.terminal import show_answer
from lessons._shared.wire.retries import broken_tries
from lessons._shared.wire.usage import read_usage

# The errors of a request that the server refused, or never got. The model did no work for those.
_FREE = r"HTTP \d|Too long|No reply.*Connect(Error|Timeout)"


class Prices(NamedTuple):
    """What a million tokens of each kind cost. A NamedTuple is a tuple whose items have names."""

    fresh: float
    cached: float
    output: float

    def cost(self, fresh: int, cached: int, output: int) -> float:
        return (fresh * self.fresh + cached * self.cached + output * self.output) / 1_000_000


class Bill:
    """An `ask` that wraps another, and adds up what its responses cost."""

    def __init__(self, ask: Ask, prices: Prices, limit: float | None = None) -> None:
        self.total: float | None = 0  # None means "unknown"
        self._ask = ask
        self._prices = prices
        self._limit = limit
        if not all(0 <= amount < math.inf for amount in [*prices, limit or 0]):
            # The 2 is the program's exit status, which by custom means "bad usage".
            raise AgentError("Give each price, and any limit, as a number of 0 or more.", 2)

    def __call__(self, messages: list[Json], **options: Any) -> Any:
        """Python runs this for bill(messages). So the loop can call a Bill like any other ask."""
        if options.get("stream"):  # a reply that comes in pieces has no count yet (see streaming)
            raise AgentError("Put the Bill outside the stream: Bill(streamed(ask, observe), ...).")
        if self._limit is not None:
            self._check_limit(self._limit)

        try:
            with broken_tries() as broken:  # notes the SDK's own retries, which are billed too
                response = self._ask(messages, **options)
        except BaseException as error:  # Ctrl-C too
            if broken or not re.match(_FREE, str(error)):
                self.total = None  # a response that broke off is paid for, and has no count
            raise

        # This reads response["usage"], such as {"prompt_tokens": 244, "completion_tokens": 36}.
        # Some servers add "cached_tokens": how many of those 244 they had seen before.
        usage = read_usage(response)
        if broken or usage is None or self.total is None:
            self.total = None  # one response of unknown cost makes the total unknown
        else:
            cached = usage.cached or 0  # if the server does not say, take them all as fresh
            cost = self._prices.cost(usage.sent - cached, cached, usage.output)
            self.total += cost
        return response

    def _check_limit(self, limit: float) -> None:
        if self.total is None:
            problem = "A response broke off or had no token count, so the limit cannot be kept."
            advice = "Start again, or drop the limit. For a count, a stream may need include_usage."
            raise AgentError(f"{problem}\n{advice}")
        if self.total >= limit:
            raise AgentError(f"Stopped: the bill is {self.total:.6f}, and the limit is {limit:g}.")


def predict(prices: Prices, *, first: int, added: int, steps: int, reply: int) -> float:
    """Predict a task's bill, if the cache never misses. That is the least that it can cost.

    `first` is the tokens of the first request, and `added` is what each step adds to the next: a
    reply and its results. `reply` is the tokens that the model writes in one step.

    Say that three requests have 100, 150 and 200 tokens. Each starts with the one before, so only
    100 + 50 + 50 = 200 are fresh, which is the size of the last. The other 250 are cached.
    """
    requests = [first + added * step for step in range(steps)]
    fresh = max(requests, default=0)  # the last request, which is the largest
    cached = sum(requests) - fresh
    return prices.cost(fresh, cached, reply * steps)


def predict_range(prices: Prices, **sizes: int) -> tuple[float, float]:
    """Predict the bill with a perfect cache, and with none. A real one falls between the two."""
    no_cache = prices._replace(cached=prices.fresh)
    return predict(prices, **sizes), predict(no_cache, **sizes)


def _run(question: str, ask: Ask, args: argparse.Namespace) -> None:
    if args.prices is None:
        raise AgentError("Give your provider's prices, as in --prices 1 0.1 4. See --help.", 2)
    bill = Bill(ask, Prices(*args.prices), args.limit)

    def ask_and_show(messages: list[Json]) -> Any:
        response = bill(messages)
        total = "unknown" if bill.total is None else f"{bill.total:.6f}"
        print(f"{_describe(response)} | the bill so far: {total}")
        return response

    show_answer(agent.run_agent(question, ask=ask_and_show, max_steps=args.max_steps))


def _describe(response: Any) -> str:
    usage = read_usage(response)
    if usage is None:
        return "no token count"
    cached = "no count of cached ones" if usage.cached is None else f"{usage.cached:,} cached"
    return f"{usage.sent:,} tokens sent ({cached}), {usage.output:,} output"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Answer a question, and count the bill in money.")
    add = parser.add_argument
    kinds = ("FRESH", "CACHED", "OUTPUT")
    add("--prices", metavar=kinds, nargs=3, type=float, help="for a million tokens of each kind")
    add("--limit", metavar="MONEY", type=float, help="send no more once the bill has reached this")
    sys.exit(agent.main(run=_run, parser=parser, demo=demo_of("bill")))
