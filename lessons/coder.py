"""A coding agent: the same loop, with four tools.

Problem: Claude Code and Codex seem to be another kind of program. How do they fix a bug?
Idea:    let the model search, read, edit and run. What a test prints tells it if its edit worked.
Try:     python -m lessons.coder --demo        (no key)
         python -m lessons.coder "Make the tests pass"        (edits this folder)
Watch:   the second edit. The model learns that it is needed only by running the test.

Left out: undo (commit first), and a sandbox. A COMMAND THAT YOU APPROVE IS NOT CONFINED.
"""

import argparse
import difflib
import os
import re
import sys
from collections import deque
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT, Popen, TimeoutExpired
from threading import Thread
from typing import Any

import agent
from lessons import scene
from lessons._shared.consent import require
from lessons._shared.processes import kill_with_children
from lessons.decorator import tool

SYSTEM_PROMPT = f"""You are a coding agent on {sys.platform}. Reply with one tool call at a time.
Code in a reply changes nothing. To change a file, first call read, and then call edit.
After an edit, call run to test it. Do not stop or explain until the test passes."""
MAX_SECONDS = 60  # for a command
MAX_TEXT = 10_000  # characters from a search or a command: each later step sends them again


def work(task: str, ask: Any, **options: Any) -> str:
    """The whole agent: a prompt, four tools, and the loop that you know."""
    messages = [{"role": "system", "content": SYSTEM_PROMPT}]
    tools = ["search", "read", "edit", "run"]
    return agent.run_agent(task, ask=ask, messages=messages, tools=tools, **options)


@tool  # registers the function. Its docstring is what the model reads.
def search(text: str) -> str:
    """Find the lines that hold this exact text, in the project's UTF-8 files."""
    found = []
    for path in _files():
        with suppress(OSError, ValueError, RuntimeError):  # off limits, not text, a loop of links
            lines = enumerate(_load(path).splitlines(), 1)
            found += [agent.cut(f"{path}:{n}: {line}") for n, line in lines if text in line]
    return agent.cut("\n".join(found), MAX_TEXT) or "No line has that. Try one short word."


@tool
def read(path: str) -> str:
    """Return a file's text."""
    text = _load(path).removeprefix("\ufeff")  # Notepad may put that mark first
    return text.replace("\r\n", "\n")


@tool
def edit(path: str, old: str, new: str) -> str:
    """Replace old, which must be in the file exactly once, with new. An empty old makes a file."""
    file = _inside(path)
    before = _load(path) if old or file.exists() else ""
    if "\r\n" in before:  # the file has Windows line endings, and must keep them
        old = re.sub(r"\r?\n", "\r\n", old)
        new = re.sub(r"\r?\n", "\r\n", new)

    # The model cannot point, so it quotes. An error is a prompt too: it says what to do next.
    if old not in before:
        raise ValueError(f"old is not in {path}. Read the file, and copy old from it exactly.")
    if before.find(old) != before.rfind(old):  # its first place is not its last
        raise ValueError("old fits in several places. Quote more of the text around it.")
    after = before.replace(old, new)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(after.encode())

    diff = difflib.unified_diff(before.splitlines(), after.splitlines(), path, path, lineterm="")
    print(agent.printable_answer("\n".join(diff)), file=sys.stderr)
    return "Edited. Now run the tests."


@tool
def run(command: str) -> str:
    """Run a shell command, if the user agrees. Return the end of its output, and its status."""
    if not command.isprintable() or len(command) > 500:  # nothing may hide from the user
        raise ValueError("a command is one short line. Put anything longer in a script.")
    require(f"$ {command}", "Run it?")  # a no raises an error, and the model reads that

    env = {name: value for name, value in os.environ.items() if not _is_secret(name)}
    pipes: Any = {"stdin": DEVNULL, "stdout": PIPE, "stderr": STDOUT, "errors": "replace"}
    process: Any = Popen(command, shell=True, env=env, start_new_session=True, **pipes)

    # A thread reads the output, which may never end. A full deque forgets its oldest character.
    output: deque[str] = deque(maxlen=MAX_TEXT)
    characters = iter(lambda: process.stdout.read(1), "")  # until a read gives ""
    reader = Thread(target=output.extend, args=[characters], daemon=True)
    reader.start()
    try:
        status = f"Exit status {process.wait(MAX_SECONDS)}"
    except TimeoutExpired:
        status = f"Stopped after {MAX_SECONDS} seconds"
    finally:  # on Ctrl-C too
        kill_with_children(process)
    reader.join(1)
    return f"{''.join(output).rstrip()}\n{status}"


def _is_secret(name: str) -> bool:
    holds_key = any(key in os.environ[name] for key in agent.secret_keys())
    return holds_key or name.endswith("API_KEY") or agent.set_by_env_file(name)


def _inside(path: str) -> Path:
    relative = Path(os.path.relpath(path))
    file = Path.cwd().resolve() / relative
    if file.resolve() != file:  # resolve follows ".." and links, and either could lead out
        raise PermissionError(f"{path} is outside the project, or behind a link")
    if any(re.match(r"(?i)\.(env|git)\b", name) for name in relative.parts):
        raise PermissionError(".env and .git are off limits")
    return file


def _load(path: str) -> str:
    if not _inside(path).is_file():
        raise FileNotFoundError(f"{path} is not a file. The files are: {', '.join(_files())}")
    try:
        return _inside(path).read_bytes().decode()
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text. Ask the user to save it as that.") from None


def _files() -> list[str]:
    paths = []
    for folder, inner, names in os.walk("."):
        inner[:] = [name for name in inner if not re.match(r"\.|__pycache__|node_modules", name)]
        paths += [Path(folder, name).as_posix() for name in names]
    return sorted(paths)


def _answer(task: str, ask: Any, args: Any) -> None:
    agent.show_answer(work(task, ask, max_steps=args.max_steps))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Work on the code in this folder.")
    parser.set_defaults(max_steps=20)
    sys.exit(agent.main(run=_answer, parser=parser, demo=scene("coder")))
