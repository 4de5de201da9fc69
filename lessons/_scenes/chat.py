"""Chat: the model remembers nothing, so every turn sends the earlier ones again."""

import argparse
import re
from collections.abc import Iterator
from typing import Any

import agent
from agent import Json
from lessons import chat
from lessons._scenes import heading, say
from lessons.scripted import ScriptedModel

NOTICE = """
The same question was put to the same model twice. It could answer only when the first turn was in
the request. All that a chat remembers is the messages list, which our side keeps and sends whole.

So each turn costs more than the last, and /reset only cuts the list back to the system message.
"""


def play() -> None:
    model = ScriptedModel("6 * 7 is 42.", _double, _double)

    def answer(question: str, **options: Any) -> None:
        text = agent.run_agent(question, **options)
        say("we send", f"{len(model.messages)} messages")
        for message in model.messages:
            say("", f"{message['role']:<10} {message['content']}")
        say("model", text)

    args = argparse.Namespace(demo=True, history=None, system="Be brief.", max_steps=8)
    chat.converse("", model, args, answer, lines=_typing())


def _typing() -> Iterator[str]:
    heading("Turn 1")
    yield _typed("What is 6 * 7?")
    heading("Turn 2")
    yield _typed("Now double that")
    heading("The same question, after a reset")
    yield _typed("/reset")
    yield _typed("Now double that")


def _typed(line: str) -> str:
    say("you type", line)
    return line


def _double(messages: list[Json]) -> str:
    """Like a real model, this has nothing to go on but the request."""
    said = " ".join(message["content"] for message in messages)
    numbers = re.findall(r"\d+", said)
    if not numbers:
        return "Double what? I see no number."
    return f"Twice {numbers[-1]} is {2 * int(numbers[-1])}."
