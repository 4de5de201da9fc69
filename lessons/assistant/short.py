"""An assistant in short: four lessons, each passed into the one loop at a place of its own.

Try: python -m lessons.assistant.short        (no key)

None of the four knows about the others. Each is the full version of a short.py that you have read:

    streamed(ask, show)   calls ask(messages, stream=True), hands each piece to `show`, and returns
                          the whole reply. Printer() is a `show` that prints.
    Compactor(ask)        calls `ask` with fewer messages, once there are too many
    run_parallel(calls)   runs the calls on threads, and returns their results in order

Left out: files, commands and /undo, a prompt for coding, and saving the chat. Files and commands
are only more tools, and change nothing below: see workspace/short.py, or coder.py.
"""

from collections.abc import Callable, Iterable
from typing import Any

import agent
from agent import Json
from lessons.compaction import Compactor
from lessons.parallel import run_parallel
from lessons.scripted import ScriptedModel, call
from lessons.streaming import streamed
from lessons.streaming.printer import Printer


def assist(questions: Iterable[str], ask: Callable[..., Any]) -> None:
    """For a real one, which reads your typing: assist(sys.stdin, agent.connect())"""
    # Each of these takes an `ask`, and returns an `ask`. So they stack.
    ask = Compactor(ask)  # compaction: send less when there is too much
    ask = streamed(ask, Printer())  # streaming: print the text as it comes

    messages: list[Json] = []
    for question in questions:
        print("you>", question)
        agent.run_agent(
            question,
            ask=ask,
            messages=messages,  # chat: the same list at every turn
            run_calls=run_parallel,  # parallel: calls that only look run together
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
