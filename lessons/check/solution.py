"""A small Claude Code, which passes all five chapters. Write your own before you read it.

    python solution.py "Make the tests pass"        (one task, in the current folder)
    python solution.py                              (a chat)

It needs the openai library, and the variables OPENAI_BASE_URL, OPENAI_MODEL and, unless the server
is local, OPENAI_API_KEY. A number in a comment is the stage that asks for that part.
The heart of it is `work`, `execute` and `schema`. `ask` already streams, which comes in chapter 5.

Left out: undo, saving a chat, and a sandbox. A COMMAND THAT YOU APPROVE IS NOT CONFINED: it can
read .env, and it can use the network. A password in an ordinary file can reach the model too.
"""

import contextlib
import copy
import difflib
import inspect
import json
import operator
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import urllib.parse
import urllib.request
from collections.abc import Callable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

from openai import APIStatusError, DefaultHttpxClient, OpenAI

Json = dict[str, Any]
Tool = Callable[..., str]  # a tool is any function that returns text

SYSTEM_PROMPT = (  # (2.10)
    f"You are a coding agent on {sys.platform}, in the user's project. Do the work yourself, "
    "with tool calls: code in a reply changes nothing. First call read, then edit or write, "
    "and then run the tests. Do not stop to explain until they pass."
)

MAX_STEPS = 25
MAX_RESULT = 10_000  # characters
MAX_MESSAGES = 40_000  # characters, in all of them together
MAX_TOKENS = 200_000
MAX_FILE = 1_000_000  # bytes

PROJECT = Path.cwd().resolve()
MODEL = os.getenv("OPENAI_MODEL", "")
KEY = os.getenv("OPENAI_API_KEY", "").strip() or "no-key"  # the library wants one, needed or not

FINISHED = {"stop", "tool_calls", "eos", "end_turn"}  # the finish reasons of a complete reply
LIBRARIES = {"venv", "node_modules", "__pycache__"}
REMOVED = "[This was removed, to make room in the context window.]"

# These are outside the loop, so that a subagent shares them.
bill: list[int] = []  # the tokens of each response since the user's question
used: set[str] = set()  # the names of the tools that have returned a result
fingerprints: set[str] = set()  # what the server calls itself in its responses


# ---- Chapter 1. The loop ----


def work(messages: list[Json], tools: list[Tool]) -> str:
    """Ask the model, run the tools that it calls, and repeat until it answers."""
    for _ in range(MAX_STEPS):
        make_room(messages)  # (3.4)
        reply = ask(messages, tools)
        messages.append(reply)
        if not reply.get("tool_calls"):
            return str(reply["content"])

        for call in reply["tool_calls"]:
            result = execute(call["function"], tools)
            result = cut(hide_key(result))  # (3.3, 4.2)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    raise RuntimeError(f"no answer came in {MAX_STEPS} steps")


def ask(messages: list[Any], tools: list[Tool]) -> Json:
    """Send one request, print the reply's text, and return the reply. `client` is an OpenAI()."""
    if sum(bill) >= MAX_TOKENS:  # (3.5)
        raise RuntimeError(f"the budget of {MAX_TOKENS:,} tokens is spent")
    stream = client.chat.completions.create(
        model=MODEL,
        messages=messages,
        tools=[schema(tool) for tool in tools],
        stream=True,  # (5.8) Without it, the reply is response.choices[0].message.to_dict().
        stream_options={"include_usage": True},  # (5.9)
    )
    with stream:
        reply, finish_reason = receive(stream)
    if "fp_ollama" in fingerprints:
        check_context_window(messages, tools)
    if finish_reason not in FINISHED:  # (1.9)
        raise RuntimeError(f"the reply was truncated ({finish_reason})")
    if not reply["content"].strip() and not reply.get("tool_calls"):
        raise RuntimeError("the reply was empty")
    return reply


def execute(function: Json, tools: list[Tool]) -> str:
    """Run one call. A failure is a result too: the model reads it, and can try again."""
    name, text = function["name"], function["arguments"]
    show(f"> {name} {text[:200]}")  # (5.5)
    try:
        arguments = {**json.loads(text)}  # ** raises unless it is a dict
    except (ValueError, TypeError) as error:
        # This dict is in `messages`. Change it there, as some servers refuse to read broken JSON.
        function["arguments"] = "{}"
        return f"Error: the arguments {text!r} are not a JSON object: {error}"

    offered = {tool.__name__: tool for tool in tools}  # an allowlist: nothing else can run
    if name not in offered:
        return f"Error: there is no such tool. Use one of: {', '.join(offered)}"

    try:
        result = offered[name](**arguments)
    except Exception as error:
        return f"Error: {type(error).__name__}: {error}"
    used.add(name)  # (4.7)
    return result


def schema(tool: Tool) -> Any:
    """Describe a function to the model. Its docstring becomes the tool's description (1.3)."""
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


# ---- Chapter 2. Files and commands ----


def read(path: str, start: int = 1) -> str:
    """Return the text of a file in the project. For more of a long one, give a line as start."""
    lines = load(path).splitlines(keepends=True)
    first = max(int(start), 1)  # a model may send "5" for 5
    text = ""
    for number, line in enumerate(lines[first - 1 :], first):
        if text and len(text + line) > MAX_RESULT - 100:  # (5.4) The 100 is room for the note.
            return f"{text}[Truncated. For the rest, read again with start={number}.]"
        text += line
    return text or f"[The file has {len(lines)} lines.]"


def edit(path: str, old: str, new: str) -> str:
    """Replace old, which must be in the file exactly once, with new."""
    before = load(path)
    if "\r\n" in before and before.count("\r\n") == before.count("\n"):  # (2.6)
        # Every line of this file ends as on Windows, but a model usually writes \n.
        old = re.sub(r"\r?\n", "\r\n", old)
        new = re.sub(r"\r?\n", "\r\n", new)

    if old not in before:
        raise ValueError("old is not in the file. Read it again, and copy old exactly.")
    if before.find(old) != before.rfind(old):  # its first match is not its last
        raise ValueError("old is in several places. Quote more of the text around it.")
    after = before.replace(old, new)
    save(path, after)

    diff = difflib.unified_diff(before.splitlines(), after.splitlines(), path, path, lineterm="")
    show("\n".join(diff))  # (5.5)
    return "Edited."


def run(command: str) -> str:
    """Run a shell command in the project, if the user agrees. Return its output and status."""
    seconds = float(os.getenv("COMMAND_TIMEOUT", "60"))
    approve("Run", command)

    # The output goes to a file. With a pipe, we would also wait for any background job to end.
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        process = subprocess.Popen(
            command,
            shell=True,
            env=safe_environment(),  # (4.2)
            stdin=subprocess.DEVNULL,  # the keyboard is for the user's answers
            stdout=output,
            stderr=output,
            start_new_session=True,  # a process group of its own, which `kill` can end
        )
        try:
            ending = f"Exit status {process.wait(seconds)}"
        except subprocess.TimeoutExpired:  # (4.5)
            ending = f"Timed out, and was stopped after {seconds:g} seconds."
        finally:  # after Ctrl-C too
            if process.poll() is None:
                kill(process)

        size = output.seek(0, os.SEEK_END)
        output.seek(max(size - MAX_FILE, 0))  # an endless loop can print gigabytes
        result = f"{output.read()}\n{ending}"
    show(cut(hide_key(result)))
    return result


def load(path: str) -> str:
    """Return a file's whole text, with its line endings as they are."""
    file = inside(path)
    if not file.is_file():  # (2.3) An error is a prompt too, so say what to try next.
        folder = next(each for each in [file, *file.parents] if each.is_dir())
        names = ", ".join(sorted(os.listdir(folder)))
        place = folder.relative_to(PROJECT).as_posix()
        raise FileNotFoundError(f"{path} is not a file. Choose from the names in {place}/: {names}")
    if file.stat().st_size > MAX_FILE:  # (5.3)
        raise ValueError(f"{path} is over {MAX_FILE:,} bytes. Use run to look at a part of it.")
    return file.read_bytes().decode()


def save(path: str, text: str) -> None:
    """Write a draft, and then rename it, so that a full disk cannot leave half a file (2.6)."""
    file = inside(path)
    if file.exists() and not os.access(file, os.W_OK):  # a rename would replace it anyway
        raise PermissionError(f"{path} is read-only")
    if is_instructions(file):  # (4.3)
        approve(f"Save {path!r} as", text)

    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f"draft-{os.urandom(4).hex()}.tmp")
    try:
        draft.touch()
        if file.exists():
            shutil.copymode(file, draft)  # a script stays executable
        draft.write_bytes(text.encode())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def inside(path: str) -> Path:
    """Return the file that a path leads to, or raise if the model may not use it."""
    if Path.home().resolve().is_relative_to(PROJECT):  # (4.1)
        raise PermissionError("the home folder is private. Start the agent in a project's folder.")
    file = (PROJECT / path).resolve()  # follows ".." and links, so we judge where it really leads
    if not file.is_relative_to(PROJECT):
        raise PermissionError(f"{path} is outside the project")
    if any(map(is_private, file.relative_to(PROJECT).parts)):  # (4.1)
        raise PermissionError(f"{path} is private, since it may hold secrets")
    return file


def approve(verb: str, what: str) -> None:
    """Raise unless the user says yes."""
    try:
        # !r spells out a character such as \r, which would hide the text before it (4.4).
        print(hide_key(f"{verb} {what!r}? [y/N] "), end="", file=sys.stderr, flush=True)
        answer = input()
    except (EOFError, KeyboardInterrupt):  # (5.10) Ctrl-C here means no.
        answer = "no"
    if answer.strip().lower() not in ("y", "yes"):
        raise PermissionError("the user did not allow it")


# ---- Chapter 3. Context ----


def system_message() -> Json:
    """Build this once for a conversation: prompt caching needs an unchanged start (3.2)."""
    parts = [SYSTEM_PROMPT]
    for name in ("AGENTS.md", "MEMORY.md"):
        if (PROJECT / name).is_file():
            parts.append(f"From {name}:\n{load(name)}")
            used.add("read")  # no tool has read it, but it counts as a read (4.7)
    return {"role": "system", "content": hide_key("\n\n".join(parts))}


def remember(fact: str) -> str:
    """Save one short fact for later runs, such as a preference of the user's."""
    earlier = load("MEMORY.md") if (PROJECT / "MEMORY.md").exists() else ""
    if earlier and not earlier.endswith("\n"):
        earlier += "\n"
    save("MEMORY.md", f"{earlier}- {fact}\n")
    show(f"Added to MEMORY.md: {fact}")  # all of it, since a web page may have dictated it
    return "Saved."


def cut(result: str) -> str:
    """Keep both ends of a long result, since a command prints its summary last."""
    if len(result) <= MAX_RESULT:
        return result
    half = MAX_RESULT // 2
    return f"{result[:half]}\n[The middle is truncated.]\n{result[-half:]}"


def make_room(messages: list[Json]) -> None:
    """Keep the messages within the context window. The user's words and the newest step stay."""
    while len(json.dumps(messages, ensure_ascii=False)) > MAX_MESSAGES:
        # The newest step starts at the last message that is not a result.
        newest = max(n for n, each in enumerate(messages) if each["role"] != "tool")
        older = [each for each in messages[:newest] if each["content"] != REMOVED]
        results = [each for each in older if each["role"] == "tool"]
        replies = [each for each in older if each["role"] == "assistant"]
        if results:  # these go first, since the model can get them again
            results[0]["content"] = REMOVED
            show("To make room, an old result was removed.")
        elif replies:  # (5.7)
            remove_reply(messages, replies[0])
            show("To make room, an old reply was removed.")
        else:
            break


def remove_reply(messages: list[Json], reply: Json) -> None:
    place = messages.index(reply)
    if "tool_calls" in reply:  # a server refuses a result without its call, so they go together
        del messages[place : place + 1 + len(reply["tool_calls"])]
    else:  # an answer leaves a placeholder, as some servers refuse two user messages in a row
        messages[place] = {"role": "assistant", "content": REMOVED}


def delegate(task: str) -> str:
    """Have a subagent look into something, and get its answer. It knows only the task."""
    task = f"{task}\n\nYou can only look, and cannot edit or run. Report what you find."
    messages = [system_message(), {"role": "user", "content": task}]
    return work(messages, [calculate, read, search, fetch])


# ---- Chapter 4. Trust ----


def is_private(name: str) -> bool:
    """Credentials mostly live under hidden names, such as .env, .ssh, .aws and .git."""
    name = name.lower()  # Windows and macOS ignore case
    is_hidden = name.startswith(".") and name not in (".github", ".gitignore")
    return is_hidden or name.endswith((".env", ".pem", ".key"))


def is_instructions(file: Path) -> bool:
    """Every later run obeys AGENTS.md, or the file that it links to."""
    return file.name.lower() == "agents.md" or file == (PROJECT / "AGENTS.md").resolve()


def hide_key(text: str) -> str:
    is_placeholder = len(KEY) <= 10  # such as "ollama", which is also an ordinary word
    return text if is_placeholder else text.replace(KEY, "[API key]")


def safe_environment() -> dict[str, str]:
    """A command could print any variable that it gets, so leave the secret ones out."""
    secret_name = "(?<!GIT_CONFIG_)KEY|TOKEN|SECRET|PASSW"  # git needs its GIT_CONFIG_KEY_0
    return {
        name: hide_key(value)
        for name, value in os.environ.items()
        if not re.search(secret_name, name.upper())
    }


def kill(process: subprocess.Popen[bytes]) -> None:
    """End a shell, and every program that it has started."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True)
    else:
        os.killpg(process.pid, signal.SIGKILL)


def fetch(url: str) -> str:
    """Return the text of a web page."""
    if not url.startswith(("http://", "https://")):  # urlopen would open a file: URL too
        raise ValueError("give an http or https URL")
    if used & {"read", "search", "run"}:  # the model has seen files, and a URL can carry them out
        approve("Fetch", url)
    with urllib.request.urlopen(url, timeout=30) as page:
        return str(page.read(MAX_FILE).decode(errors="replace"))


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey, apart from a tab or a new line."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


# ---- Chapter 5. Daily use ----


def write(path: str, content: str) -> str:
    """Make a new file, and any folders that it needs. To change a file, use edit."""
    if inside(path).exists():
        raise FileExistsError(f"{path} exists already. Use edit to change it.")
    save(path, content)
    return "Written."


def search(text: str) -> str:
    """Find plain text in the project's files. Return the path and line number of each match."""
    matches = []
    skipped = ["hidden folders", "linked folders", "libraries"]
    for path in project_files():
        try:
            lines = hide_key(load(path)).splitlines()  # so that [:200] cannot leave half a key
        except (OSError, ValueError):  # it is private, too large, or not UTF-8
            skipped.append(path)
            continue
        for number, line in enumerate(lines, 1):
            if text in line:
                matches.append(f"{path}:{number}: {line[:200]}")
    found = "\n".join(matches) or "No match in the files that were searched."
    return f"{found}\nNot searched: {', '.join(skipped)}"  # (5.3)


def project_files() -> Iterator[str]:
    for folder, subfolders, names in os.walk(inside(".")):
        wanted = [name for name in subfolders if name not in LIBRARIES and not is_private(name)]
        subfolders[:] = sorted(wanted)  # os.walk enters only what is left in this list
        for name in sorted(names):
            yield Path(folder, name).relative_to(PROJECT).as_posix()


def show(text: str) -> None:
    """Tell the user what is going on. Only the model's own words go to standard output."""
    print(printable(hide_key(text)), file=sys.stderr)


def receive(stream: Any) -> tuple[Json, str]:
    """Print the text of a stream as it comes. Return the whole reply, and why it ended.

    These four chunks are one reply: some text, a piece of a call, the end, and the token count.

        {"choices": [{"delta": {"content": "Let me look."}}]}
        {"choices": [{"delta": {"tool_calls": [a piece, as in join_calls]}}]}
        {"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}
        {"choices": [], "usage": {"total_tokens": 950}}
    """
    reply: Json = {"role": "assistant", "content": ""}
    finish_reason = ""
    tokens = 0
    for chunk in stream:
        fingerprints.add(chunk.system_fingerprint)
        if chunk.usage:
            tokens = chunk.usage.total_tokens
        for choice in chunk.choices or []:
            finish_reason = choice.finish_reason or finish_reason
            delta = choice.delta.to_dict(exclude_none=True)
            print(printable(delta.get("content", "")), end="", flush=True)
            add_delta(reply, delta)

    if reply["content"]:
        print(flush=True)
    bill.append(tokens)
    if not finish_reason and not tokens:  # (5.10) A complete stream ends with one or both.
        raise RuntimeError("the stream ended before the reply was complete")
    pieces = reply.pop("tool_calls", [])
    if pieces:
        reply["tool_calls"] = join_calls(pieces)
    return reply, finish_reason.lower() or "stop"


def add_delta(reply: Json, delta: Json) -> None:
    """Keep the reasoning, which some providers want back. They may refuse any other field (5.9)."""
    for field, value in delta.items():
        if field in ("content", "reasoning", "reasoning_content"):
            reply[field] = reply.get(field, "") + value
        elif field in ("tool_calls", "reasoning_details"):
            reply[field] = reply.get(field, []) + value


def join_calls(pieces: list[Json]) -> list[Json]:
    """A call's first piece has its id and its name. The others add to its arguments:

    {"index": 0, "id": "c1", "function": {"name": "read", "arguments": '{"pa'}}
    {"index": 0, "function": {"arguments": 'th": "a.py"}'}}
    """
    calls: list[Json] = []
    by_index: dict[int, Json] = {}  # the same dicts as in `calls`
    for piece in pieces:
        index = piece.pop("index", 0)
        function = piece.get("function", {})
        # Some servers give every call the index 0, so a new id starts a new call too.
        has_new_id = piece.get("id") and piece["id"] not in [call["id"] for call in calls]
        if index not in by_index or has_new_id:
            empty = {"name": function["name"], "arguments": ""}
            by_index[index] = piece | {"type": "function", "function": empty}
            calls.append(by_index[index])
        by_index[index]["function"]["arguments"] += function.get("arguments", "")
    return calls


def answer(question: str, earlier: list[Json]) -> list[Json]:
    """Return the messages, with one more turn. After a failure, `earlier` is still as it was."""
    bill.clear()
    messages = [*copy.deepcopy(earlier), {"role": "user", "content": question}]
    work(messages, [calculate, read, edit, write, search, run, remember, delegate, fetch])
    return messages


def chat() -> None:
    messages = [system_message()]
    show(f"Working in {PROJECT}. Ctrl-C stops an answer, and at you> it ends the chat.")
    with contextlib.suppress(EOFError, KeyboardInterrupt):
        while True:
            question = input("\nyou> ").strip()
            try:
                if question:
                    messages = answer(question, messages)
            except (Exception, KeyboardInterrupt) as error:  # (5.10)
                show(f"{why_stopped(error)}\nThat question is forgotten. Changes to files remain.")


def why_stopped(error: BaseException) -> str:
    reason = str(error) or type(error).__name__
    return printable(hide_key(f"Stopped: {reason}"))  # a server's error may quote the key


# ---- Real servers. No stage asks for this part. ----


def check_context_window(messages: list[Json], tools: list[Tool]) -> None:
    """Ollama drops the messages that do not fit in its context window, and answers anyway.

    So we repeat the request on Ollama's own API, which can be told to refuse it instead.
    """
    if MODEL.endswith("cloud"):  # Ollama forwards these to a large server, which would bill twice
        return
    messages = copy.deepcopy(messages)
    for message in messages:  # convert them to that API's format
        message["thinking"] = message.get("reasoning")
        for call in message.get("tool_calls", []):
            call["function"]["arguments"] = json.loads(call["function"]["arguments"])
    body: Json = {"model": MODEL, "messages": messages, "tools": [schema(tool) for tool in tools]}
    body |= {"truncate": False, "options": {"num_predict": 1}}  # one token is enough
    try:
        client.post(str(client.base_url.join("../api/chat")), body=body, cast_to=str)
    except APIStatusError as error:
        if "context" in error.response.text:  # "context length" or, from 0.30, "context size"
            advice = "Start Ollama with OLLAMA_CONTEXT_LENGTH=32768."
            raise RuntimeError(f"the request did not fit in the context window. {advice}") from None


def connect() -> OpenAI:
    base_url = os.getenv("OPENAI_BASE_URL")
    if not base_url or not MODEL:
        sys.exit("Set OPENAI_BASE_URL, OPENAI_MODEL and, if the server wants one, OPENAI_API_KEY.")
    is_local = urllib.parse.urlsplit(base_url).hostname in ("localhost", "127.0.0.1", "::1")
    connection = DefaultHttpxClient(trust_env=not is_local)  # a local server needs no proxy
    return OpenAI(base_url=base_url, api_key=KEY, http_client=connection)


if __name__ == "__main__":
    try:
        client = connect()
        if sys.argv[1:]:
            answer(" ".join(sys.argv[1:]), [system_message()])
        else:
            chat()
    except (Exception, KeyboardInterrupt) as error:
        sys.exit(why_stopped(error))
