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
`double = tool(double)`. pydantic is a library that checks data against annotations. In short:

    def tool(function):
        definition = {
            "name": function.__name__,
            "description": function.__doc__,
            "parameters": TypeAdapter(function).json_schema(),
        }
        agent.TOOL_SCHEMAS.append({"type": "function", "function": definition})
        agent.TOOL_FUNCTIONS[function.__name__] = validate_call(function)
        return function

For `double`, json_schema() gives {"type": "object", "properties": {"number": {"type": "integer"}},
"required": ["number"]}. validate_call gives a function that checks the arguments, and then calls
yours. That is the whole idea. The real `tool` below adds options, a description for each
parameter, and shorter errors.
"""

import argparse
import inspect
import re
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial, wraps
from typing import Any

from pydantic import TypeAdapter, ValidationError, validate_call
from pydantic_core import ArgsKwargs

import agent
from agent import Json
from lessons import demo_of
from lessons._shared.safety.consent import require
from lessons._shared.terminal import run_program


def tool(
    function: Callable[..., Any] | None = None,
    *,
    name: str | None = None,
    description: str | None = None,
    schema: Json | None = None,
) -> Callable[..., Any]:
    """Register a function, as `@tool` or `@tool(name=...)`. `schema` describes its parameters."""
    # Under @tool(name="x"), Python runs tool(name="x")(double). So the first call has no function,
    # and must return one that waits for it. partial makes that: `tool`, with the options filled in.
    if function is None:
        return partial(tool, name=name, description=description, schema=schema)
    name = name or function.__name__
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise ValueError(f"Providers refuse the name {name!r}. Use @tool(name='plain_ascii').")

    purpose, descriptions = _split_docstring(function)  # of the tool, and of each parameter
    definition = {
        "name": name,
        "description": description or purpose,
        "parameters": _derive_schema(function, descriptions) if schema is None else schema,
    }
    _put_schema(name, {"type": "function", "function": definition})
    agent.TOOL_FUNCTIONS[name] = _with_short_errors(function)
    return validate_call(function)  # your own code calls this one, and gets pydantic's full errors


def asks_first(function: Callable[..., Any]) -> Callable[..., Any]:
    """Put this below @tool. The user sees the checked arguments, and only a yes runs the tool."""

    @wraps(function)
    def asking(*args: Any, **kwargs: Any) -> Any:
        arguments = inspect.signature(function).bind(*args, **kwargs)
        arguments.apply_defaults()
        lines = [f"The model wants to call {function.__name__}:"]
        lines += [f"  {name} = {value!r}" for name, value in arguments.arguments.items()]
        require("\n".join(lines), "Run it?")  # a no raises an error, and the model reads that
        return function(*args, **kwargs)

    return asking


def remove_tool(name: str) -> None:
    """Take a tool out of both tables, so that it is neither offered nor run."""
    agent.TOOL_FUNCTIONS.pop(name, None)
    others = [schema for schema in agent.TOOL_SCHEMAS if schema["function"]["name"] != name]
    agent.TOOL_SCHEMAS[:] = others  # in place, since other code may hold this list


def _derive_schema(function: Any, descriptions: dict[str, str]) -> Json:
    for parameter in inspect.signature(function).parameters.values():
        # A model passes every argument by name, so *args could never be filled.
        by_name = parameter.kind not in (parameter.POSITIONAL_ONLY, parameter.VAR_POSITIONAL)
        if not by_name or parameter.annotation is parameter.empty:
            raise TypeError(f"Make {parameter.name!r} a named parameter with a type annotation.")

    schema = TypeAdapter(function).json_schema()  # pydantic does the real work
    for name, about in schema["properties"].items():
        about.pop("title", None)  # it only repeats the name, and every token is paid for
        if name in descriptions:
            about.setdefault("description", descriptions[name])
    return schema


# ---- Checking arguments, and reading docstrings ----


def _with_short_errors(function: Any) -> Callable[..., Any]:
    """Wrap a function in a check of its arguments. The model is told of a bad one in one line."""
    checker = TypeAdapter(function)

    @wraps(function)
    def checked(*args: Any, **kwargs: Any) -> Any:
        try:
            # To pydantic, to validate a function's arguments is to check them and then call it.
            result = checker.validate_python(ArgsKwargs(args, kwargs))
            return _finished(result)  # an `async def` tool has only now been run
        except ValidationError as error:
            problems = []
            for problem in error.errors():
                place = ".".join(map(str, problem["loc"]))  # such as steps.0.status
                problems.append(f"{place}: {problem['msg']}")
            raise ValueError("; ".join(problems)) from None

    return checked


def _finished(result: object) -> object:
    """Calling an `async def` function runs none of it. It only returns a coroutine: a job to do."""
    if not inspect.iscoroutine(result):
        return result
    import asyncio

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return asyncio.run(result)
    # This thread has an event loop already, as in Jupyter, and cannot run a second one.
    return ThreadPoolExecutor(1).submit(asyncio.run, result).result()


def _put_schema(name: str, schema: Json) -> None:
    """A tool that is registered again keeps its place, so prompt caching still works."""
    for index, each in enumerate(agent.TOOL_SCHEMAS):
        if each["function"]["name"] == name:
            agent.TOOL_SCHEMAS[index] = schema
            return
    agent.TOOL_SCHEMAS.append(schema)


# The line "Args:" in a docstring, and the indented or empty lines below it.
_ARGS_BLOCK = re.compile(r"^Args:\n((?: .*\n?|\n)*)", re.MULTILINE)

# One entry in that block, such as "count (int): How many".
_ARGS_ENTRY = re.compile(
    r"""
    ^(?P<indent>[ ]+)
    (?P<name>\w+)
    (?:[ ]\(.*?\))?:                      # perhaps a type in parentheses, and a colon
    (?P<text>.*(?:\n(?P=indent)[ ].*)*)   # the rest of the line, and any that are indented further
    """,
    re.MULTILINE | re.VERBOSE,
)


def _split_docstring(function: Callable[..., Any]) -> tuple[str, dict[str, str]]:
    """The indented block under "Args:" describes the parameters, and all the rest the tool."""
    doc = inspect.getdoc(function) or ""
    descriptions = {}
    for entry in _ARGS_ENTRY.finditer("".join(_ARGS_BLOCK.findall(doc))):
        descriptions[entry["name"]] = " ".join(entry["text"].split())
    return _ARGS_BLOCK.sub("", doc).strip(), descriptions


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Print a function beside its schema.")
    parser.add_argument("--demo", action="store_true", help="the same as no flag")
    parser.parse_args()
    sys.exit(run_program(demo_of("decorator")))
