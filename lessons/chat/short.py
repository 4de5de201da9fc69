"""A chat in short: one list, passed to every turn.

Try: python -m lessons.chat.short        (no key)

Left out: saving the list, and mending it. If a turn is stopped between a call and its result,
servers refuse the list until you add a result for that call, such as "interrupted".
"""

from collections.abc import Callable, Iterable
from typing import Any

import agent
from agent import Json
from lessons.scripted import ScriptedModel


def chat(questions: Iterable[str], ask: Callable[..., Any]) -> None:
    """For a real chat, which reads your typing line by line: chat(sys.stdin, agent.connect())"""
    messages: list[Json] = []  # made once. Move this line into the loop, and the chat forgets.
    for question in questions:
        print("you>", question)
        answer = agent.run_agent(question, messages=messages, ask=ask)  # it adds to the list
        agent.show_answer(answer)


# ---- A scripted model, so that this runs with no key ----


def _recite(messages: list[Json]) -> str:
    heard = [message["content"] for message in messages if message["role"] == "user"]
    return f"I was sent {len(messages)} messages. In them, you say: {heard}"


if __name__ == "__main__":
    print("The model is scripted: it only says what it was sent.\n")
    chat(["My name is Mei.", "I like tea.", "Who am I?"], ScriptedModel(_recite, repeat=True))
