"""Chat: the model remembers nothing, so every turn sends the earlier ones again.

Try: python -m lessons.chat.short        (no key)

Left out: saving the list, and repairing it. If a turn is stopped between a call and its result,
servers refuse the list until you add a result for that call, such as "interrupted".
"""

import re
import textwrap
from collections.abc import Iterable
from typing import Any

import agent
from agent import Ask, Json
from lessons import demo_of
from lessons._shared.terminal import show_answer
from lessons.scripted import ScriptedModel


def chat(questions: Iterable[str], ask: Ask) -> None:
    """For a real chat, which reads your typing line by line: chat(sys.stdin, agent.connect())"""
    messages: list[Json] = []  # made once. Move this line into the loop, and the chat forgets.
    for question in questions:
        print("\nyou>", question)
        answer = agent.run_agent(question, messages=messages, ask=ask)  # it adds to the list
        show_answer(answer)


# ---- The demo, with a scripted model ----

NOTICE = """
The same model was twice asked to "double that". It could do so only when the first turn was in the
request. All that a chat remembers is the messages list, which our side keeps and sends whole.

So each turn costs more than the last, and a new chat, or /reset, is no more than a new list.
"""


def play() -> None:
    model = ScriptedModel("6 * 7 is 42.", _double, _double)

    def ask_and_show(messages: list[Json]) -> Any:
        print(f"  We send {len(messages)} messages:")
        for message in messages:
            print(f"    {message['role']:10} {textwrap.shorten(message['content'], 40)}")
        return model(messages)

    print("\n== One chat of two turns ==")
    chat(["What is 6 * 7?", "Now double that"], ask_and_show)
    print("\n== The same question, in a new chat ==")
    chat(["Now double that"], ask_and_show)


def _double(messages: list[Json]) -> str:
    """Like a real model, this has nothing to go on but the request."""
    said = " ".join(message["content"] for message in messages)
    numbers = re.findall(r"\d+", said)
    if not numbers:
        return "Double what? I see no number."
    return f"Twice {numbers[-1]} is {2 * int(numbers[-1])}."


if __name__ == "__main__":
    demo_of("chat")()
