"""The script for `FILE --demo`, so that a file of cases can be tried with no key."""

import re

from agent import Json
from lessons.scripted import call


def copy_a_sum(messages: list[Json]) -> Json | str:
    """Pass any arithmetic in the question to the calculator. Ignore the system prompt."""
    last = messages[-1]
    if last["role"] == "tool":
        return f"The calculator says {last['content']}"
    found = re.search(r"\(?\d+ [-+*/] [-+*/()\d ]+", last["content"])
    if found:
        return call("calculate", expression=found[0])
    return "I do not know."
