"""Time the calculator's worst cases and parallel searches: python tests/benchmarks/tools.py

The searches use the real ddgs against a scripted page that takes one second to answer.
Prints medians, and exits 1 if one of them misses its target.
"""

import json
import math
import os
import sys
import time
from pathlib import Path
from statistics import median

from ddgs.engines import ENGINES, duckduckgo

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

import agent  # noqa: E402
from lessons.parallel import run_parallel  # noqa: E402
from tests.support.scripted import Raw, call, serve  # noqa: E402

ROUNDS = 3
TOO_LARGE = ["9**9**9", "((((((9**10)**10)**10)**10)**10)**10)**10", "factorial(10**9)"]
# Each is repeated to fill the 1,000 characters that an expression may have.
SLOWEST = ["3^-8000+7^-4700+", "2^.3^", "e^-", "2^.1^", "log(2,3)+", "9^e*"]


def meets(target, title, run, calls, ok):
    times = []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        results = list(run(calls))
        times.append(time.perf_counter() - started)
        assert all(json.loads(result)["ok"] is ok for result in results), results
    print(f"{median(times):7.4f} s  {title}")
    return median(times) <= target


def slow_page(*_):
    time.sleep(1)
    page = b'<div class="result__body"><h2>Title</h2><a href="https://a.example/">Text</a></div>'
    return Raw(page, content_type="text/html")


if __name__ == "__main__":
    met = [
        meets(
            0.05, f"refuse {text}", agent.run_in_turn, [call(arguments={"expression": text})], False
        )
        for text in TOO_LARGE
    ]
    for part in SLOWEST:
        calls = [call(arguments={"expression": part * (999 // len(part)) + "1"})]
        met.append(meets(1, f"work out {part}{part}...", agent.run_in_turn, calls, True))
    os.environ["NO_PROXY"] = os.environ["no_proxy"] = "127.0.0.1"
    with serve(slow_page) as url:
        duckduckgo.Duckduckgo.search_url = url
        ENGINES["text"] = {"duckduckgo": duckduckgo.Duckduckgo}  # the others would call outside
        searches = [call("web_search", {"query": query}) for query in "abcd"]
        meets(math.inf, "four searches in turn", agent.run_in_turn, searches, True)
        met.append(meets(1.25, "four searches in parallel", run_parallel, searches, True))
    sys.exit(0 if all(met) else 1)
