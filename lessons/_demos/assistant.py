"""The assistant: the other lessons, each passed to one of the loop's extension points."""

import runpy
from pathlib import Path

import agent
from agent import Json
from lessons._demos import write_files
from lessons._shared.wire.pairing import calls_and_results
from lessons.compaction import Compactor
from lessons.parallel import run_parallel
from lessons.scripted import ScriptedModel, call
from lessons.streaming import streamed
from lessons.streaming.printer import Printer
from lessons.workspace.short import open_workspace

NOTICE = """
There is no new loop here, and no new idea. The lessons fit together because each uses one of
run_agent's extension points.

Workspace is more tools: they fixed a real file. Parallel is `run_calls`: the two reads came in one
reply, so neither waited for the other. Streaming is `ask`: it printed each answer. Chat is
`messages`: the second question went out with the whole first turn before it.

Compaction is `ask` too. It had nothing to do, since this chat is far below its budget.
"""

_SHOP = "def total(prices):\n    return sum(prices[1:])\n"


def play() -> None:
    write_files({"README.md": "total(prices) adds up a basket.\n", "shop.py": _SHOP})
    open_workspace(Path(), may_write=True)
    model = ScriptedModel(
        [call("read_file", path="README.md"), call("read_file", path="shop.py")],
        call("write_file", path="shop.py", content=_SHOP.replace("[1:]", "")),
        "The sum left out the first price. Now it takes them all.",
        _recite,
    )
    _try_the_shop()
    print()
    ask = streamed(Compactor(model), Printer())
    messages: list[Json] = []
    for question in ("The total is too low. Fix it.", "What did you do?"):
        print("you>", question)
        agent.run_agent(question, ask=ask, messages=messages, run_calls=run_parallel)
    _try_the_shop()


def _try_the_shop() -> None:
    total = runpy.run_path("shop.py")["total"]
    print(f"\nOn the disk, total([10, 20, 30]) gives {total([10, 20, 30])}.")


def _recite(messages: list[Json]) -> str:
    names = ", ".join(each["function"]["name"] for each, _ in calls_and_results(messages))
    return f"The messages say that I called {names}."
