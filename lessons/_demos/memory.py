"""Memory: how a second run knows what the first was told."""

import re
from pathlib import Path

from agent import Json
from lessons._demos import heading, narrated, say, write_files
from lessons.memory import run_with_memory
from lessons.scripted import ScriptedModel, call

NOTICE = """
Every run began with a new list of messages, and the model was the same each time. It knew the city
only while a line in MEMORY.md put it into the system message. Memory is a file in the prompt.

AGENTS.md gets there in the same way, but you write it. Each line that the model adds is shown to
you, because a web page could have dictated it, and it would steer every later run.
"""

_QUESTION = "Which city do I live in?"


def _from_the_prompt(messages: list[Json]) -> str:
    """Like a real model, this script knows only what it is sent."""
    found = re.search(r"lives in (\w+)", messages[0]["content"])
    return f"You live in {found[1]}." if found else "I do not know. You have not told me."


def _run(question: str, model: ScriptedModel) -> None:
    say("user", question)
    answer = run_with_memory(question, ask=model, run_calls=narrated)
    say("model", answer)


def play() -> None:
    write_files({"AGENTS.md": "Keep your answers to one line.\n"})

    heading("Run 1: the model is told something, and saves it")
    saving = call("remember", fact="The user lives in Chengdu.")
    _run("I live in Chengdu. Remember that.", ScriptedModel(saving, "I will."))

    heading("Run 2: a new list of messages, with nothing of run 1 in it")
    model = ScriptedModel(_from_the_prompt)
    _run(_QUESTION, model)

    heading(f"Run 2 sent just {len(model.messages)} messages. The first was this")
    say("system", model.messages[0]["content"])

    heading("Run 3: the same, after we delete MEMORY.md")
    Path("MEMORY.md").unlink()
    _run(_QUESTION, ScriptedModel(_from_the_prompt))
