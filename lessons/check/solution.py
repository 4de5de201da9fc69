"""A small Claude Code, which passes all five chapters. Write your own before you read it.

    python solution.py "Make the tests pass"        (one task, in the current folder)
    python solution.py                              (a chat)

It needs the openai library, and the variables OPENAI_BASE_URL, OPENAI_MODEL and, unless the server
is local, OPENAI_API_KEY. A number in a comment is the stage that asks for that part.

Left out: undo, saving a chat, and a sandbox. A COMMAND THAT YOU APPROVE IS NOT CONFINED: it can
read .env, and it can use the network.
"""

import contextlib
import copy
import difflib
import inspect
import json
import operator
import os
import re
import subprocess
import sys
import tempfile
import urllib.parse
import urllib.request
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

from openai import APIStatusError, DefaultHttpxClient, OpenAI

Json = dict[str, Any]
Tool = Callable[..., str]  # a tool is any function that returns text

MAX_STEPS = 25
MAX_RESULT = 10_000  # characters
MAX_MESSAGES = 40_000  # characters, in all of them together
MAX_TOKENS = 200_000

PROJECT = Path.cwd().resolve()
KEY = os.getenv("OPENAI_API_KEY", "").strip() or "no-key"  # the library wants one, needed or not
NOT_SEARCHED = {".git", ".venv", "venv", "node_modules", "__pycache__"}
DROPPED = "\n\nThe oldest steps have been dropped to make room. Read a file again if you need it."

# These are outside the loop, so that a helper shares them.
bill: list[int] = []  # the tokens of each response since the user's question
used: set[str] = set()  # the names of the tools that have returned a result
signatures: set[str] = set()  # how the server has signed its responses


# ---- The loop (1) ----


def work(messages: list[Json], tools: list[Tool]) -> str:
    """Ask the model, run the tools that it calls, and repeat until it answers."""
    for _ in range(MAX_STEPS):
        make_room(messages)  # (3.5)
        reply = ask(messages, tools)
        messages.append(reply)
        if not reply.get("tool_calls"):
            return str(reply["content"])

        for call in reply["tool_calls"]:
            result = cut(execute(call["function"], tools))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    raise RuntimeError(f"no answer came in {MAX_STEPS} steps")


def ask(messages: list[Any], tools: list[Tool]) -> Json:
    """Send one request, print the reply's text, and return the reply. `client` is an OpenAI()."""
    if sum(bill) >= MAX_TOKENS:  # (3.6)
        raise RuntimeError(f"the budget of {MAX_TOKENS:,} tokens is spent")
    stream = client.chat.completions.create(
        model=os.environ["OPENAI_MODEL"],
        messages=messages,
        tools=[schema(tool) for tool in tools],
        stream=True,  # (5.7) Without it, the reply is response.choices[0].message.to_dict().
        stream_options={"include_usage": True},  # (5.8)
    )
    with stream:
        reply, finish_reason = receive(stream)
    if "fp_ollama" in signatures:
        check_ollama(messages, tools)
    if finish_reason == "length":  # (1.8)
        raise RuntimeError("the reply was cut off at the model's limit")
    if not reply["content"] and not reply.get("tool_calls"):
        raise RuntimeError("the reply was empty")
    return reply


def execute(function: Json, tools: list[Tool]) -> str:
    """Run one call. A failure is a result too: the model reads it, and can try again."""
    name, text = function["name"], function["arguments"]
    show(f"> {name} {text[:200]}")  # (5.4)
    try:
        arguments = json.loads(text)
    except ValueError as error:
        # This dict is in `messages`. Change it there, as some servers refuse to read broken JSON.
        function["arguments"] = "{}"
        return f"Error: the arguments {text!r} are not JSON: {error}"

    offered = {tool.__name__: tool for tool in tools}  # nothing else can run
    if name not in offered:
        return f"Error: there is no such tool. Use one of: {', '.join(offered)}"

    try:
        result = offered[name](**arguments)
    except Exception as error:
        return f"Error: {type(error).__name__}: {error}"
    used.add(name)  # (4.6)
    return result


def schema(tool: Tool) -> Any:
    """Describe a function to the model: its name, its docstring and its parameters."""
    properties = {}
    required = []
    for name, parameter in inspect.signature(tool).parameters.items():
        properties[name] = {"type": "integer" if parameter.annotation is int else "string"}
        if parameter.default is parameter.empty:
            required.append(name)
    parameters = {"type": "object", "properties": properties, "required": required}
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


def read(path: str, start: int = 1) -> str:
    """Return the text of a file in the project. For more of a long one, give a line as start."""
    lines = load(path).splitlines(keepends=True)
    first = max(int(start), 1)  # a model may send "5" for 5
    text = ""
    for number, line in enumerate(lines[first - 1 :], first):
        if text and len(text + line) > MAX_RESULT - 100:  # (5.3) The 100 is room for the mark.
            return f"{text}[Cut. For the rest, read again with start={number}.]"
        text += line
    return text or f"[The file has {len(lines)} lines.]"


def edit(path: str, old: str, new: str) -> str:
    """Replace old, which must be in the file exactly once, with new."""
    before = load(path)
    if old not in before:
        raise ValueError("old is not in the file. Read it again, and copy old exactly.")
    if before.find(old) != before.rfind(old):  # its first place is not its last
        raise ValueError("old fits in several places. Quote more of the text around it.")
    after = before.replace(old, new)
    guard_instructions(inside(path), after)

    # Windows ends a line with \r\n, which `load` has made \n. If the file had any, use those.
    ending = "\r\n" if b"\r\n" in inside(path).read_bytes() else "\n"
    inside(path).write_bytes(after.replace("\n", ending).encode())
    diff = difflib.unified_diff(before.splitlines(), after.splitlines(), path, path, lineterm="")
    show("\n".join(diff))  # (5.4)
    return "Edited."


def run(command: str) -> str:
    """Run a shell command in the project, if the user agrees. Return its output and status."""
    approve("Run", command)
    # A command gets a copy of our variables, and could print them. So leave the key out (4.2).
    environment = {name: value for name, value in os.environ.items() if not holds_key(value)}

    # With a pipe in place of this file, we would wait forevery program that the command starts.
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        done = subprocess.run(
            command,
            shell=True,
            env=environment,
            stdin=subprocess.DEVNULL,  # the keyboard is for the user's answers
            stdout=output,
            stderr=output,
            timeout=60,
        )
        output.seek(0)
        return f"{output.read()}\nExit status {done.returncode}"


def load(path: str) -> str:
    return inside(path).read_text(encoding="utf-8")


def inside(path: str) -> Path:
    file = (PROJECT / path).resolve()  # follows ".." and links, so we judge where it really leads
    if not file.is_relative_to(PROJECT):
        raise PermissionError(f"{path} is outside the project")
    if is_closed(file):  # (4.1)
        raise PermissionError(f"{path} is closed, since it may hold secrets")
    return file


def approve(verb: str, what: str) -> None:
    """Raise unless the user says yes."""
    # !r spells out a character such as \r, which on a terminal would hide the text before it (4.4).
    print(f"{verb} {what!r}? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip() != "y":
        raise PermissionError("the user did not allow it")


# ---- Context (3) ----


def system_message() -> Json:
    """Make it once for each list: a server charges less if a request starts as before (3.3)."""
    parts = [
        f"You are a coding agent on {sys.platform}, in the user's project. Do the work yourself, "
        "with tool calls: code in a reply changes nothing. First call read, then edit or write, "
        "and then run the tests. Do not stop to explain until they pass."
    ]
    for name in ("AGENTS.md", "MEMORY.md"):
        if (PROJECT / name).is_file():
            parts.append(f"From {name}:\n{load(name)}")
            used.add("read")  # no tool has read it, but it counts as a read (4.6)
    return {"role": "system", "content": "\n\n".join(parts)}


def remember(fact: str) -> str:
    """Save one short fact for later runs, such as a preference of the user's."""
    with inside("MEMORY.md").open("a", encoding="utf-8") as file:
        file.write(f"- {fact}\n")
    show(f"Added to MEMORY.md: {fact}")  # all of it, since a web page may have dictated it
    return "Saved."


def cut(result: str) -> str:
    """Keep both ends: a file says what it is at the top, and a command how it went at the end."""
    if len(result) <= MAX_RESULT:
        return result
    half = MAX_RESULT // 2
    return f"{result[:half]}\n[{len(result) - MAX_RESULT} characters are cut]\n{result[-half:]}"


def make_room(messages: list[Json]) -> None:
    """Drop what is oldest. The newest question stays, and so does its newest reply.

    question, reply 1, result, reply 2, result    becomes    question, reply 2, result
    """
    while len(json.dumps(messages, ensure_ascii=False)) > MAX_MESSAGES:
        starts = [n for n, each in enumerate(messages) if each["role"] in ("user", "assistant")]
        if len(starts) < 3:
            break
        question, reply, following = starts[:3]
        if messages[following]["role"] == "assistant":
            del messages[reply:following]  # a reply, with all of its results
        else:
            del messages[question:following]  # an earlier question, with its answer (5.6)
        if DROPPED not in messages[0]["content"]:
            messages[0]["content"] += DROPPED


def delegate(task: str) -> str:
    """Have a helper look into something, and get its answer. It knows only the task."""
    messages = [system_message(), {"role": "user", "content": task}]
    return work(messages, [calculate, read, search, fetch])


# ---- Trust (4) ----


def is_closed(file: Path) -> bool:
    parts = [part.lower() for part in file.parts]  # Windows and macOS take .ENV for .env
    return ".git" in parts or parts[-1].endswith(".env") or parts[-1].startswith(".env")


def guard_instructions(file: Path, text: str) -> None:
    """No stage asks for this. Every later run obeys AGENTS.md, so a change to it needs a yes."""
    instructions = (PROJECT / "AGENTS.md").resolve()  # it may be a link to another file
    if str(file).lower() == str(instructions).lower():
        approve("Save AGENTS.md as", text)


def holds_key(text: str) -> bool:
    """A short key, such as "ollama", may be a part of PATH by chance."""
    return KEY in text if len(KEY) > 10 else KEY == text


def fetch(url: str) -> str:
    """Return the text of a web page."""
    if not url.startswith(("http://", "https://")):  # urlopen would open a file: URL too
        raise ValueError("give an http or https URL")
    if used & {"read", "search", "run"}:  # the model has seen files, and a URL can carry them out
        approve("Fetch", url)
    with urllib.request.urlopen(url, timeout=30) as page:
        return str(page.read(1_000_000).decode(errors="replace"))


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey, apart from a tab or a new line."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


# ---- Daily use (5) ----


def write(path: str, content: str) -> str:
    """Make a new file, and any folders that it needs. To change a file, use edit."""
    file = inside(path)
    data = content.encode()  # first, so that a failure leaves no empty file
    if file.exists():
        raise FileExistsError(f"{path} exists already. Use edit to change it.")
    guard_instructions(file, content)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(data)
    return "Written."


def search(text: str) -> str:
    """Find plain text in the project's files. Return the path and line number of each place."""
    places = []
    for folder, subfolders, names in os.walk(PROJECT):
        subfolders[:] = sorted(set(subfolders) - NOT_SEARCHED)  # walk enters only what is left
        for name in sorted(names):
            path = Path(folder, name).relative_to(PROJECT).as_posix()
            with contextlib.suppress(OSError, UnicodeError):  # it is closed, or it is not text
                for number, line in enumerate(load(path).splitlines(), 1):
                    if text in line:
                        places.append(f"{path}:{number}: {line[:200]}")
    return "\n".join(places) or "No file holds that text."


def show(text: str) -> None:
    """Tell the user what is going on. The model's words go to standard output."""
    print(printable(text), file=sys.stderr)


def receive(stream: Any) -> tuple[Json, str]:
    """Print the text of a stream as it comes. Return the whole reply, and why it ended.

    These four chunks are one reply: some text, a piece of a call, the end, and the count.

        {"choices": [{"delta": {"content": "Let me look."}}]}
        {"choices": [{"delta": {"tool_calls": [a piece, as in join_calls]}}]}
        {"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}
        {"choices": [], "usage": {"total_tokens": 950}}
    """
    reply: Json = {"content": ""}
    pieces = []
    finish_reason = ""
    tokens = 0
    for chunk in stream:
        signatures.add(chunk.system_fingerprint)
        if chunk.usage:  # it comes last, in a chunk that has no choices
            tokens = chunk.usage.total_tokens
        for choice in chunk.choices or []:
            finish_reason = choice.finish_reason or finish_reason
            delta = choice.delta.to_dict(exclude_none=True)
            print(printable(delta.get("content", "")), end="", flush=True)
            pieces += delta.get("tool_calls", [])
            # Join each text: the content, and a reasoning_content, which DeepSeek wants back.
            for field, value in delta.items():
                if isinstance(value, str):
                    reply[field] = reply.get(field, "") + value

    if reply["content"]:
        print(flush=True)
    bill.append(tokens)
    if not finish_reason and not tokens:  # (5.9) Either of these shows that it reached its end.
        raise RuntimeError("the reply broke off")
    if pieces:
        reply["tool_calls"] = join_calls(pieces)
    return reply | {"role": "assistant"}, finish_reason  # a role may have come in each chunk


def join_calls(pieces: list[Json]) -> list[Json]:
    """A call's first piece has its id and its name. The others add to its arguments:

    {"index": 0, "id": "c1", "function": {"name": "read", "arguments": '{"pa'}}
    {"index": 0, "function": {"arguments": 'th": "a.py"}'}}
    """
    calls: list[Json] = []
    open_calls: dict[int, Json] = {}  # the very dicts that are in `calls`, found by their index
    for piece in pieces:
        index = piece.pop("index", 0)
        function = piece.get("function", {})
        # Some servers give every call the index 0, so a new id opens a new call too.
        has_new_id = piece.get("id") and piece["id"] not in [call["id"] for call in calls]
        if index not in open_calls or has_new_id:
            empty = {"name": function["name"], "arguments": ""}
            open_calls[index] = piece | {"type": "function", "function": empty}
            calls.append(open_calls[index])
        open_calls[index]["function"]["arguments"] += function.get("arguments", "")
    return calls


def check_ollama(messages: list[Json], tools: list[Tool]) -> None:
    """No stage asks for this. Ollama drops what does not fit, and answers all the same.

    So send the request again, to Ollama's own API, which can be told to refuse it instead. We ask
    for one token only (num_predict), since all that we want to see is whether an error comes.
    """
    messages = copy.deepcopy(messages)
    for message in messages:
        for call in message.get("tool_calls", []):  # there, arguments are not text
            call["function"]["arguments"] = json.loads(call["function"]["arguments"])
    body = {"model": os.environ["OPENAI_MODEL"], "messages": messages, "truncate": False}
    body |= {"tools": [schema(tool) for tool in tools], "options": {"num_predict": 1}}
    try:
        client.post(str(client.base_url.join("../api/chat")), body=body, cast_to=str)
    except APIStatusError as error:
        if "context" in error.response.text:
            raise RuntimeError("Ollama lost a part of that. Raise OLLAMA_CONTEXT_LENGTH") from None


def answer(question: str, earlier: list[Json]) -> list[Json]:
    """Return the messages, with one more turn. We add to a copy, so a failure spoils none."""
    bill.clear()
    messages = [*copy.deepcopy(earlier), {"role": "user", "content": question}]
    work(messages, [calculate, read, edit, write, search, run, remember, delegate, fetch])
    return messages


def chat() -> None:
    messages = [system_message()]
    show(f"Working in {PROJECT}. Ctrl-C stops an answer, and at the prompt it ends the chat.")
    with contextlib.suppress(EOFError, KeyboardInterrupt):
        while True:
            question = input("\nyou> ").strip()
            try:
                if question:
                    messages = answer(question, messages)
            except (Exception, KeyboardInterrupt) as error:  # (5.9)
                show(f"{why_stopped(error)}\nThat question is forgotten. Changes to files remain.")


def why_stopped(error: BaseException) -> str:
    words = [word for word in str(error).split() if not holds_key(word)]  # a server may quote it
    return printable(f"Stopped: {' '.join(words) or type(error).__name__}")


if __name__ == "__main__":
    address = os.getenv("OPENAI_BASE_URL")
    if not address or not os.getenv("OPENAI_MODEL"):
        sys.exit("Set OPENAI_BASE_URL, OPENAI_MODEL and, if the server wants one, OPENAI_API_KEY.")
    is_local = urllib.parse.urlsplit(address).hostname in ("localhost", "127.0.0.1", "::1")
    connection = DefaultHttpxClient(trust_env=not is_local)  # a local server needs no proxy
    client = OpenAI(base_url=address, api_key=KEY, http_client=connection)
    try:
        if sys.argv[1:]:
            answer(" ".join(sys.argv[1:]), [system_message()])
        else:
            chat()
    except (Exception, KeyboardInterrupt) as error:
        sys.exit(why_stopped(error))
