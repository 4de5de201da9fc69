"""The bill: predict it from two steps, and see how it grows"""

from lessons._demos import heading
from lessons.bill import Bill, Prices, predict, predict_range
from lessons.replay import file
from lessons.scripted import ScriptedModel

NOTICE = """
A token is a piece of text, often a word. Two steps predict the rest only if the rest are like them.
In the second run, one long reply went with every later request. So predict, and set a limit too.

Twice the steps are twice the requests, and each is on average about twice as long. So without a
cache a long task costs about four times as much. With prompt caching, the old part is cheap.

Your turn, at these prices. The first request is 2,000 tokens. Each step adds 1,000, of which the
model writes 100. What do 10 steps cost, without a cache and with one? The answer is just below.

The requests are 2,000 + 3,000 + ... + 11,000 = 65,000 tokens, and the output is 1,000. That costs
0.065 + 0.004 = 0.069. With a cache only 11,000 are fresh: 0.011 + 0.0054 + 0.004 = 0.0204.
"""

_REAL_DAY = """\
  (github.com/badlogic/pi-mono, large-session.jsonl, November 2025; MIT license)
  Its 439 requests grew from 1,687 tokens to 177,604. They sent 47.5 million, of which 43.2 million
  were cached, and got 83,000 back. A million cost $0.30 to read from the cache, $15 as output, and
  $3.75 to write to the cache: that is the price to give as `fresh`, and not the plain one of $3.
  The day cost $30.33. With no cache, at $3, it would have cost $143.83.
  Half of the bill was 36 requests that missed the cache, and wrote much of it again."""

_PRICES = Prices(fresh=1, cached=0.1, output=4)
_NO_CACHE = _PRICES._replace(cached=_PRICES.fresh)


def play() -> None:
    print("Its script is two recordings of real runs, with the server's own token counts.")
    print("The prices are made up: a million tokens cost 1 if fresh, 0.1 if cached, 4 if output.")
    _predict_a_recording("repeats")
    _predict_a_recording("fixes-a-bug")

    heading("Longer tasks: the first request is 1,000 tokens, and each step adds 500")
    print("  steps   from a cache that never misses   to none")
    for steps in (10, 20, 40, 80):
        least, most = predict_range(_PRICES, first=1000, added=500, steps=steps, reply=50)
        print(f"{steps:7} {least:32.3f} {most:9.3f}")

    heading("A real day's work with Claude Sonnet 4.5, as the pi coding agent published it")
    print(_REAL_DAY)
    day = predict_range(Prices(3.75, 0.3, 15), first=1687, added=402, steps=439, reply=189)
    print("  From those sizes and prices, we predict ${:.0f} to ${:.0f}.".format(*day))


def _predict_a_recording(name: str) -> None:
    recording = file.load(file.SHIPPED[name])
    responses = recording["responses"]
    sent = [response["usage"]["prompt_tokens"] for response in responses]
    first, added = sent[0], sent[1] - sent[0]
    reply = sum(response["usage"]["completion_tokens"] for response in responses[:2]) // 2

    heading(f'"{name}", by {recording["model"]}, with no cache')
    print(f"  From two steps: {first} tokens at first, a step adds {added}, a reply is {reply}.")
    print("   step   tokens sent: predicted  counted   bill so far: predicted   counted")
    bill = Bill(ScriptedModel(*responses), _NO_CACHE)
    for step, counted in enumerate(sent):
        bill([])
        cost = predict(_NO_CACHE, first=first, added=added, steps=step + 1, reply=reply)
        print(f"{step + 1:7} {first + added * step:24} {counted:8} {cost:24.6f} {bill.total:9.6f}")
