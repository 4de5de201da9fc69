"""Derive a tool's schema from the function itself.

Problem: a schema written by hand repeats the signature, and in time the two drift apart.
Idea:    pydantic turns the annotations into both the schema and the check of the arguments.
Try:     python -m lessons.decorator --demo        (no key)
Watch:   where each annotation, default and docstring line ends up in the schema.

    @tool
    def double(number: int) -> int:
        "Multiply a whole number by two."
        return 2 * number

A decorator is a function that is handed a function: `@tool` above `def double` means
`double = tool(double)`. pydantic is a library that checks data against annotations.
"""

import argparse
import inspect
import re
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from pydantic import TypeAdapter, validate_call

import agent
from agent import Json
from lessons import scene

# The line "Args:" in a docstring, and the indented or empty lines below it.
_ARGS = re.compile(r"^Args:\n((?: .*\n?|\n)*)", re.MULTILINE)

# One entry there, such as "count (int): How many", with any lines that are indented further.
_ENTRY = re.compile(r"^( +)(\w+)(?: \(.*?\))?:(.*(?:\n\1 .*)*)", re.MULTILINE)


def tool(
    function: Callable[..., Any] | None = None,
    *,
    name: str | None = None,
    description: str | None = None,
    schema: Json | None = None,
) -> Callable[..., Any]:
    """Register a function, as `@tool` or `@tool(name=...)`. `schema` describes its parameters."""
    if function is None:  # tool(name=...) comes first, and what it returns gets the function
        return partial(tool, name=name, description=description, schema=schema)
    name = name or function.__name__
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise ValueError(f"Providers refuse the name {name!r}. Use @tool(name='plain_ascii').")

    # The indented block under "Args:" describes the parameters, and all the rest the tool.
    doc = inspect.getdoc(function) or ""
    details = "".join(_ARGS.findall(doc))
    definition = {
        "name": name,
        "description": description or _ARGS.sub("", doc).strip(),
        "parameters": _derive_schema(function, details) if schema is None else schema,
    }
    checked = validate_call(function)  # the same function, but it checks its arguments first
    remove_tool(name)
    agent.TOOL_SCHEMAS.append({"type": "function", "function": definition})
    agent.TOOL_FUNCTIONS[name] = checked
    return checked


def remove_tool(name: str) -> None:
    """Take a tool out of both tables, so that it is neither offered nor run."""
    agent.TOOL_FUNCTIONS.pop(name, None)
    others = [schema for schema in agent.TOOL_SCHEMAS if schema["function"]["name"] != name]
    agent.TOOL_SCHEMAS[:] = others  # in place, for those who hold this list already


def _derive_schema(function: Any, details: str) -> Json:
    for parameter in inspect.signature(function).parameters.values():
        # A model passes every argument by name, so *args could never be filled.
        by_name = parameter.kind not in (parameter.POSITIONAL_ONLY, parameter.VAR_POSITIONAL)
        if not by_name or parameter.annotation is parameter.empty:
            raise TypeError(f"Make {parameter.name!r} a named parameter with a type annotation.")

    schema = TypeAdapter(function).json_schema()  # pydantic does the real work
    described = {name: " ".join(text.split()) for _, name, text in _ENTRY.findall(details)}
    for name, about in schema["properties"].items():
        about.pop("title", None)  # it only repeats the name, and every token is paid for
        if name in described:
            about.setdefault("description", described[name])
    return schema


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Print a function beside its schema.")
    parser.add_argument("--demo", action="store_true", help="the same as no flag")
    parser.parse_args()
    sys.exit(agent.run_program(scene("decorator")))
