"""An assistant in short: the other lessons, each passed into the one loop at a place of its own.

Try: python -m lessons.assistant.short        (no key)

The loop has three such places. `messages` gives a chat, and `run_calls` gives parallel calls.
Streaming and compaction both need the third, `ask`. They can share it because their full versions
keep to one rule, as `noting` does below: take an `ask`, return an `ask`, and pass on any options.

    the loop -> streamed -> Compactor -> noting -> the model

A request goes from left to right. `streamed` adds the option stream=True, and the others pass it
on. They also hand back whatever comes, so the pieces reach `streamed`, which prints and joins them.
The order matters. A summary's request starts at Compactor, so `streamed` never sees or prints it.

Left out: files, commands and /undo, a prompt for coding, and saving the chat. Files and commands
are only more tools, and change nothing below: see workspace/short.py, or coder.py.
"""

import sys
from collections.abc import Callable, Iterable
from typing import Any

import agent
from agent import Json
from lessons.compaction import Compactor
from lessons.parallel import run_parallel
from lessons.scripted import ScriptedModel, call
from lessons.streaming import streamed
from lessons.streaming.printer import Printer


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


# ---- A scripted model, so that this runs with no key ----


def _recite(messages: list[Json]) -> str:
    results = [message["content"] for message in messages if message["role"] == "tool"]
    return f"I was sent {len(messages)} messages, with these results:\n  " + "\n  ".join(results)


if __name__ == "__main__":
    print("The model is scripted: it makes two calls at once, and then says what it was sent.\n")
    both = [call("calculate", expression="6 * 7"), call("calculate", expression="8 * 9")]
    model = ScriptedModel(both, _recite, _recite)
    assist(["What are 6 * 7 and 8 * 9?", "What were they again?"], model)
