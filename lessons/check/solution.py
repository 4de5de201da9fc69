"""A small Claude Code, which passes all four chapters. Write your own before you read it.

    python solution.py "Make the tests pass"        (works on the current folder)

It needs the openai library, and the variables OPENAI_BASE_URL, OPENAI_API_KEY and OPENAI_MODEL.
The numbers in the comments are the chapters that ask for each part.

Left out: a search tool, making new files, undo, streaming, and a sandbox. A COMMAND THAT YOU
APPROVE IS NOT CONFINED: it can read .env, and it can use the network.
"""

import inspect
import json
import operator
import os
import re
import subprocess
import sys
import urllib.request
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

from openai import OpenAI, OpenAIError

Json = dict[str, Any]
Tool = Callable[..., str]  # a tool is any function that returns text

MAX_STEPS = 30
MAX_RESULT = 10_000  # characters
MAX_MESSAGES = 40_000  # characters, in all of them together
MAX_TOKENS = 200_000

PROJECT = Path.cwd().resolve()

# These two belong to the whole run, so that a helper shares them.
bill: list[int] = []  # the tokens of each response
used: set[str] = set()  # the names of the tools that have returned a result


# ---- The loop (1) ----


def work(task: str, tools: list[Tool]) -> str:
    """Ask the model, run the tools that it calls, and repeat until it answers."""
    messages: list[Json] = [
        # Made only once: a server caches a request's start, and charges less if it is the same (3).
        {"role": "system", "content": system_prompt()},
        {"role": "user", "content": task},
    ]
    for _ in range(MAX_STEPS):
        make_room(messages)
        reply = ask(messages, tools)
        messages.append(reply)
        if not reply.get("tool_calls"):
            return str(reply["content"])

        for call in reply["tool_calls"]:
            result = cut(execute(call["function"], tools))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    sys.exit(f"No answer after {MAX_STEPS} steps.")


def ask(messages: list[Any], tools: list[Tool]) -> Json:
    """Send one request, and return the reply. `client` is made at the end of this file."""
    if sum(bill) >= MAX_TOKENS:  # (3)
        sys.exit(f"Stopped: the budget of {MAX_TOKENS:,} tokens is spent.")
    response = client.chat.completions.create(
        model=os.environ["OPENAI_MODEL"],
        messages=messages,
        tools=[schema(tool) for tool in tools],
    )
    if response.usage:
        bill.append(response.usage.total_tokens)
    # The reply goes back whole, since some providers add fields that they want to see again.
    reply = response.choices[0].message.to_dict(exclude_none=True)
    reply.setdefault("content", "")  # a reply with calls may have no text
    return reply


def execute(function: Json, tools: list[Tool]) -> str:
    """Run one call. A failure is a result too: the model reads it, and can try again."""
    name, text = function["name"], function["arguments"]
    try:
        arguments = json.loads(text)
    except ValueError as error:
        # This dict is in `messages`. Change it there, as some servers refuse to read broken JSON.
        function["arguments"] = "{}"
        return f"Error: the arguments {text!r} are not JSON: {error}"

    offered = {tool.__name__: tool for tool in tools}  # nothing else can run
    if name not in offered:
        return f"Error: there is no such tool. Use one of: {', '.join(offered)}"

    print(name, repr(arguments)[:80], file=sys.stderr)
    try:
        result = offered[name](**arguments)
    except Exception as error:
        return f"Error: {type(error).__name__}: {error}"
    used.add(name)
    return result


def schema(tool: Tool) -> Any:
    """Describe a function to the model: its name, its docstring and its parameters."""
    names = list(inspect.signature(tool).parameters)
    properties = {name: {"type": "string"} for name in names}
    parameters = {"type": "object", "properties": properties, "required": names}
    function = {"name": tool.__name__, "description": tool.__doc__, "parameters": parameters}
    return {"type": "function", "function": function}


def calculate(expression: str) -> str:
    """Add, subtract, multiply or divide two numbers, such as 6 * 7."""
    found = re.fullmatch(r"(-?[\d.]+) *([-+*/]) *(-?[\d.]+)", expression.strip())
    if not found:
        raise ValueError("give two numbers with one of + - * / between them")
    a, sign, b = found.groups()
    signs = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
    return str(signs[sign](Decimal(a), Decimal(b)))


# ---- Files and commands (2) ----


def read(path: str) -> str:
    """Return the text of a file in the project."""
    return inside(path).read_text(encoding="utf-8")


def edit(path: str, old: str, new: str) -> str:
    """Replace old, which must be in the file exactly once, with new."""
    text = read(path)
    if old not in text:
        raise ValueError("old is not in the file. Read it again, and copy old exactly.")
    if text.find(old) != text.rfind(old):  # its first place is not its last
        raise ValueError("old fits in several places. Quote more of the text around it.")

    # Windows ends a line with \r\n, which `read` has turned into \n. Put back what the file had.
    ending = "\r\n" if b"\r\n" in inside(path).read_bytes() else "\n"
    data = text.replace(old, new).replace("\n", ending).encode()
    inside(path).write_bytes(data)
    return "Edited."


def run(command: str) -> str:
    """Run a shell command in the project, if the user agrees. Return its output and status."""
    approve("Run", command)

    # A command gets a copy of our variables, and could print them. So leave the key out (4).
    key = os.environ["OPENAI_API_KEY"]
    environment = {name: value for name, value in os.environ.items() if value != key}
    done = subprocess.run(
        command,
        shell=True,
        env=environment,
        stdin=subprocess.DEVNULL,  # the keyboard is for the user's answers
        capture_output=True,
        errors="replace",
        timeout=60,
    )
    return f"{done.stdout}{done.stderr}\nExit status {done.returncode}"


def inside(path: str) -> Path:
    file = (PROJECT / path).resolve()  # follows ".." and links, so we judge where it really leads
    if not file.is_relative_to(PROJECT):
        raise PermissionError(f"{path} is outside the project")
    if file.name.lower().startswith(".env"):  # (4)
        raise PermissionError(f"{path} holds secrets")
    return file


def approve(verb: str, what: str) -> None:
    """Raise unless the user says yes."""
    # !r spells out a character such as \r, which on a terminal would hide the text before it (4).
    print(f"{verb} {what!r}? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip() != "y":
        raise PermissionError("the user did not allow it")


# ---- Context (3) ----


def system_prompt() -> str:
    parts = [f"You are a coding agent on {sys.platform}. Read before you edit, and then test."]
    for name in ("AGENTS.md", "MEMORY.md"):
        if (PROJECT / name).is_file():
            parts.append(f"From {name}:\n{read(name)}")
    return "\n\n".join(parts)


def remember(fact: str) -> str:
    """Save one short fact for later runs, such as a preference of the user's."""
    with inside("MEMORY.md").open("a", encoding="utf-8") as file:
        file.write(f"- {fact}\n")
    print(f"Added to MEMORY.md: {fact!r}", file=sys.stderr)  # a web page may have dictated it
    return "Saved."


def delegate(task: str) -> str:
    """Have a helper look into something, and get its answer. It knows only the task."""
    return work(task, [calculate, read, fetch])


def cut(result: str) -> str:
    """Keep both ends: a file says what it is at the top, and a command how it went at the end."""
    if len(result) <= MAX_RESULT:
        return result
    half = MAX_RESULT // 2
    return f"{result[:half]}\n[{len(result) - MAX_RESULT} characters are cut]\n{result[-half:]}"


def make_room(messages: list[Json]) -> None:
    """Drop the oldest steps. Each is a reply with its results, and the newest always stays."""
    while len(json.dumps(messages, ensure_ascii=False)) > MAX_MESSAGES:
        replies = [n for n, message in enumerate(messages) if message["role"] == "assistant"]
        if len(replies) < 2:
            break
        del messages[replies[0] : replies[1]]


# ---- The web (4) ----


def fetch(url: str) -> str:
    """Return the text of a web page."""
    if not url.startswith(("http://", "https://")):  # urlopen would open a file: URL too
        raise ValueError("give an http or https URL")

    # Ask if an earlier page may have told the model to put a file's text into this URL.
    # (An order that is planted in a file gets past this. lessons/injection.py is stricter.)
    has_private_data = "read" in used or "run" in used
    if "fetch" in used and has_private_data:
        approve("Fetch", url)
    with urllib.request.urlopen(url, timeout=30) as page:
        return str(page.read(1_000_000).decode(errors="replace"))


if __name__ == "__main__":
    settings = ["OPENAI_BASE_URL", "OPENAI_API_KEY", "OPENAI_MODEL"]
    if len(sys.argv) != 2 or not all(os.getenv(name) for name in settings):
        sys.exit(f'Set {", ".join(settings)}, and run: python solution.py "your task"')
    client = OpenAI()  # it reads the first two by itself
    try:
        print(work(sys.argv[1], [calculate, read, edit, run, remember, delegate, fetch]))
    except OpenAIError as error:
        sys.exit(f"The request failed: {error}")
