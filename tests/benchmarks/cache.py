"""Compare the cache page's estimate with a real server's count: python tests/benchmarks/cache.py

The replies are scripted, and each request also goes to the server in your settings, for one token.
It exits 1 if the two differ by more than five points. The measurements page has the method.
"""

import json
import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from cost import prose  # noqa: E402

import agent  # noqa: E402
from lessons._shared.terminal import run_program  # noqa: E402
from lessons.cache import Meter  # noqa: E402
from lessons.compaction import Compactor  # noqa: E402
from lessons.compaction.summary import REQUEST  # noqa: E402
from lessons.scripted import ScriptedModel, call  # noqa: E402

READS = 16
BUDGET = 10_000


def with_a_clock(ask):
    def ask_with_the_time(messages, **options):
        system = {"role": "system", "content": f"It is 09:30:{len(messages):02}."}
        return ask([system, *messages[1:]], **options)

    return ask_with_the_time


def run_calls(calls):
    return [json.dumps({"ok": True, "result": prose("Notes", 800)}) for _ in calls]


def measure(server, wrap, reads):
    """Return the fresh tokens, the cached share by the server's count, and by our estimate."""
    replies = iter([*[call("read_file", path=f"{n}.txt") for n in range(reads)], "Done."])
    script = ScriptedModel(
        lambda sent: prose("Summary", 300) if sent[-1]["content"] == REQUEST else next(replies),
        repeat=True,
    )
    counts = []

    def model(messages, tools):
        usage = server(messages, tools=tools, max_tokens=1)["usage"]
        if "prompt_tokens_details" not in usage:
            raise agent.AgentError("This server gives no cached count. Use llama.cpp.")
        counts.append((usage["prompt_tokens"], usage["prompt_tokens_details"]["cached_tokens"]))
        return script(messages)

    # A first tool with a new name, so that nothing is cached from an earlier run.
    novel = {"name": f"t{os.urandom(4).hex()}", "description": "Unused", "parameters": {}}
    tools = [{"type": "function", "function": novel}, *agent.TOOL_SCHEMAS]
    meter = Meter(model, show=lambda line: None)
    wrapped = wrap(meter)
    agent.run_agent(
        "Read the notes.",
        ask=lambda messages: wrapped(messages, tools=tools),
        run_calls=run_calls,
        max_steps=reads + 1,
    )
    total, cached = map(sum, zip(*counts, strict=True))
    return total - cached, cached / total, meter.cached / (meter.cached + meter.fresh)


def main():
    server = agent.connect()
    status = 0
    print("| Way | Reads | Fresh tokens | Cached, by the server | Cached, by the estimate |")
    for way, wrap, reads in [
        ("Only appending", lambda ask: ask, READS),
        ("Compaction", lambda ask: Compactor(ask, BUDGET), READS),
        ("The time in the system prompt", with_a_clock, 6),
    ]:
        fresh, counted, estimated = measure(server, wrap, reads)
        print(f"| {way} | {reads} | {fresh:,} | {counted:.1%} | {estimated:.1%} |")
        if abs(counted - estimated) > 0.05:
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(run_program(main))
