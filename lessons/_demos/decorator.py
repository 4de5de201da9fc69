"""Decorator: write only the function, and let its schema be derived from it."""

import inspect
import json
import textwrap
from typing import Literal

import agent
from lessons._demos import heading, narrated, say
from lessons.decorator import tool
from lessons.scripted import ScriptedModel, call

NOTICE = """
Nobody wrote that schema. The annotations became its types, the docstring its descriptions, and the
one parameter with no default its "required" list. So it cannot drift away from the function.

The same annotations check each call, before the function runs.
"""


def play() -> None:
    @tool
    def pick(numbers: list[int], end: Literal["low", "high"] = "high", count: int = 1) -> list[int]:
        """Sort whole numbers, and keep those at one end.

        Args:
            numbers: The numbers to choose from.
            end: Which end comes first.
            count: How many to keep.
        """
        return sorted(numbers, reverse=end == "high")[:count]

    model = ScriptedModel(
        call("pick", numbers=[3, 10, 2], count=2),
        call("pick", numbers=[3, 10, 2], end="middle"),
        "Done.",
    )
    heading("You write this")
    print(textwrap.dedent(inspect.getsource(pick)), end="")

    heading("The model calls it, once well and once badly")
    agent.run_agent("Pick some.", ask=model, tools=["pick"], run_calls=narrated)

    heading("This is the schema that the model was sent")
    [schema] = model.requests[0]["tools"]
    function = schema["function"]
    say("name", function["name"])
    say("purpose", function["description"])
    for name, about in function["parameters"]["properties"].items():
        say(name, json.dumps(about))
    say("required", json.dumps(function["parameters"]["required"]))
