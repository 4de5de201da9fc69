"""Check that work grows in line with its input: python tests/benchmarks/growth.py

The model is scripted and in this process. Prints the median processor time at the usual size and
at ten times that, and exits 1 if the larger takes over twenty times as long.
"""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

import agent  # noqa: E402
from lessons.chat import (
    file,  # noqa: E402
    history,  # noqa: E402
)
from lessons.compaction import Compactor  # noqa: E402
from lessons.compaction.summary import REQUEST  # noqa: E402
from lessons.scripted import ScriptedModel  # noqa: E402
from lessons.streaming import stream_agent  # noqa: E402
from tests.support.scripted import call, calling, reply  # noqa: E402

ROUNDS = 5
BUDGET = 60_000


def resuming(turns, folder):
    messages = []
    for n in range(turns):
        messages += [
            {"role": "user", "content": f"Question {n}"},
            {"role": "assistant", "content": "", "tool_calls": [call(id=f"c{n}")]},
            {"role": "tool", "tool_call_id": f"c{n}", "content": "result " * 40},
            {"role": "assistant", "content": "answer " * 40},
        ]
    file.save(folder / "chat.json", messages)

    def run():
        ask = Compactor(ScriptedModel("A scripted reply.", repeat=True), BUDGET)
        agent.run_agent("And now?", ask=ask, messages=history.resume(folder / "chat.json", None))

    return run


def compacting(steps, _):
    """One live turn, far past the budget. Only the time spent in the Compactor counts."""
    replies = iter([*(calling(call(id=f"c{n}")) for n in range(steps)), reply("done")])
    compactor = Compactor(
        lambda sent, **_: reply("Gist.") if sent[-1]["content"] == REQUEST else next(replies),
        BUDGET,
    )
    times = []

    def ask(messages):
        started = time.process_time()
        response = compactor(messages)
        times.append(time.process_time() - started)
        return response

    def run():
        agent.run_agent("Go.", ask=ask, run_calls=lambda _: ["result " * 570], max_steps=steps + 1)
        return sum(times)

    return run


def assembling(count, _):
    """The hardest shape: one call, whose name comes again with every fragment."""
    pieces = ['{"expression": "', *["{a} more "] * count, '"}']
    chunks = [{"choices": [{"delta": {"tool_calls": [call(arguments=p)]}}]} for p in pieces]
    chunks.append({"choices": [{"finish_reason": "tool_calls"}]})

    def run():
        script = iter([iter(chunks), reply("done")])
        stream_agent("Go.", lambda *_: None, ask=lambda *_, **__: next(script))

    return run


def seconds(prepare, size):
    times = []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(ROUNDS):
            run = prepare(size, Path(folder))
            started = time.process_time()
            own = run()  # it may return the part of its time that counts
            times.append(own if isinstance(own, float) else time.process_time() - started)
    return median(times)


if __name__ == "__main__":
    met = True
    for prepare, size, unit in [
        (resuming, 300, "turns"),
        (compacting, 100, "steps"),
        (assembling, 10_000, "fragments"),
    ]:
        usual, large = seconds(prepare, size), seconds(prepare, size * 10)
        print(f"{prepare.__name__} {size} {unit}: {usual:.3f} s; ten times that: {large:.3f} s")
        met &= large <= 20 * usual
    sys.exit(0 if met else 1)
