"""An assistant in short: the other lessons, each passed into the one loop at a place of its own.

Try: python -m lessons.assistant --demo        (no key)

The loop has three such places. `messages` gives a chat, and `run_calls` gives parallel calls.
Streaming and compaction both need the third, `ask`. They can share it because their full versions
keep to one rule, as `noting` does below: take an `ask`, return an `ask`, and pass on any options.

    the loop -> streamed -> Compactor -> noting -> the model

A request goes from left to right. `streamed` adds the option stream=True, and the others pass it
on. They also hand back whatever comes, so the pieces reach `streamed`, which prints and joins them.
The order matters. A summary's request starts at Compactor, so `streamed` never sees or prints it.

Left out: commands and /undo, a prompt for coding, and saving the chat. Files and commands are only
more tools, and change nothing in `assist`: the demo takes two from workspace/short.py.
"""

import runpy
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import agent
from agent import Json
from lessons import scene
from lessons.compaction import Compactor
from lessons.parallel import run_parallel
from lessons.scripted import ScriptedModel, call
from lessons.streaming import streamed
from lessons.streaming.printer import Printer
from lessons.workspace.short import open_workspace


def noting(ask: Callable[..., Any]) -> Callable[..., Any]:
    """The shape of every such wrapper. Copy it for one of your own."""

    def ask_and_note(messages: list[Json], **options: Any) -> Any:
        print(f"(sending {len(messages)} messages, with {options})", file=sys.stderr)
        return ask(messages, **options)  # `options` holds any other arguments, by name

    return ask_and_note


def assist(questions: Iterable[str], ask: Callable[..., Any]) -> None:
    """For a real one, which reads your typing: assist(sys.stdin, agent.connect())"""
    # Wrap from the model outwards. Compactor and Printer make objects that work like functions.
    ask = noting(ask)
    ask = Compactor(ask, budget=60_000)  # compaction: past that many characters, send less
    ask = streamed(ask, Printer())  # streaming: give each piece to the printer as it comes

    messages: list[Json] = []
    for question in questions:
        print("you>", question)
        agent.run_agent(
            question,
            ask=ask,
            messages=messages,  # chat: the same list at every turn
            run_calls=run_parallel,  # parallel: read-only calls run at the same time
        )


# ---- The demo: a scripted model, so that this runs with no key ----

NOTICE = """
There is no new loop here, and no new idea. The lessons fit together because each goes into
run_agent at a place of its own.

Workspace is more tools: they fixed a real file. Parallel is `run_calls`: the two reads came in one
reply, so neither waited for the other. Streaming is `ask`: every request has stream=True. Chat is
`messages`: the second question went out with the whole first turn before it.

Compaction is `ask` too. It had nothing to do, since this chat is far below its budget.
"""

_SHOP = "def total(prices):\n    return sum(prices[1:])\n"


def play() -> None:
    Path("README.md").write_text("total(prices) adds up a basket.\n", "utf-8")
    Path("shop.py").write_text(_SHOP, "utf-8")
    open_workspace(Path(), may_write=True)
    model = ScriptedModel(
        [call("read_file", path="README.md"), call("read_file", path="shop.py")],
        call("write_file", path="shop.py", content=_SHOP.replace("[1:]", "")),
        _word_by_word("The sum left out the first price. Now it takes them all."),
        _recite,
    )
    _try_the_shop()
    print()
    assist(["The total is too low. Fix it.", "What did you do?"], model)
    _try_the_shop()


def _try_the_shop() -> None:
    total = runpy.run_path("shop.py")["total"]
    print(f"\nOn the disk, total([10, 20, 30]) gives {total([10, 20, 30])}.")


def _recite(messages: list[Json]) -> Iterator[Json]:
    calls = [each["function"] for message in messages for each in message.get("tool_calls", [])]
    names = ", ".join(each["name"] for each in calls)
    return _word_by_word(f"The messages say that I called {names}.")


def _word_by_word(text: str) -> Iterator[Json]:
    for word in text.split():
        time.sleep(0.03)
        yield {"choices": [{"delta": {"content": f"{word} "}}]}
    yield {"choices": [{"finish_reason": "stop"}]}


if __name__ == "__main__":
    sys.exit(agent.run_program(scene("assistant")))
