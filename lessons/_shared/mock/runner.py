"""Run any program against a loopback server, with a function in place of its model."""

import contextlib
import json
import os
import queue
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

import agent
from agent import AgentError, Json
from lessons._shared import json_file
from lessons._shared.mock.environment import scripted_environment
from lessons._shared.mock.responses import response_to
from lessons._shared.mock.server import CHAT, ONLY_CHAT, Inbox, Raw, failure, serve
from lessons._shared.safety.processes import kill_with_children
from lessons._shared.terminal import tell
from lessons._shared.wire import pairing
from lessons._shared.wire.shapes import Tool, well_formed

_Ask = Callable[[list[Json], list[Json]], Json]  # messages and tools in, a response out


class _Request(BaseModel):
    messages: list[Any]
    tools: list[Tool] | None = None


def run_against(ask: _Ask, program: Path, question: str) -> int:
    """Run the program, let `ask` answer each of its requests, and return its exit status."""
    inbox = Inbox()
    with serve(inbox) as url:
        process = start(
            program,
            [question],
            scripted_environment(url),  # no key of yours, and no way out but through us
            stdin=None if sys.stdin.isatty() else subprocess.DEVNULL,  # a pipe cannot be shared
            start_new_session=True,  # a group of its own, so that its children can be ended too
        )
        try:
            while process.poll() is None:
                with contextlib.suppress(queue.Empty):
                    request = inbox.get(timeout=0.05)
                    request.respond(_answer(ask, request.address, request.body))
        finally:
            kill_with_children(process)
    return process.returncode


def start(
    program: Path, words: list[str], environment: dict[str, str], **options: Any
) -> subprocess.Popen[bytes]:
    """Start a .py file, a package's folder or a command. The options go to Popen."""
    found = program.absolute() if program.exists() else shutil.which(str(program))
    if not found:
        raise AgentError(f"Cannot run {program}: there is no such file. Check the path.", 2)
    is_python = program.suffix.lower() == ".py" or (program / "__main__.py").exists()
    python = [sys.executable] if is_python else []

    environment["PYTHONIOENCODING"] = f"{sys.stdout.encoding}:backslashreplace"
    folders = [environment.get("PYTHONPATH"), os.path.dirname(agent.__file__)]
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, folders))  # for `import agent`
    try:
        return subprocess.Popen([*python, found, *words], env=environment, **options)
    except OSError as error:
        advice = "Name a .py file, or a program that runs by itself."
        raise AgentError(f"Cannot run {program}: {error.strerror}. {advice}", 2) from None


def _answer(ask: _Ask, address: str, body: bytes) -> Raw:
    """Refuse what a real server would refuse. Put anything else to `ask`."""
    if address == "GET /api/version":  # a streaming lesson only asks whether we are Ollama
        return failure(404, ONLY_CHAT)
    if address != CHAT:
        return _refuse(404, f"{address}: {ONLY_CHAT}")
    try:
        request = json.loads(body)
        _Request.model_validate(request)
        pairing.check(well_formed(request["messages"]))
    except ValidationError as error:
        return _refuse(400, f"a bad request: {json_file.describe(error)}")
    except (ValueError, RecursionError) as error:
        return _refuse(400, f"a bad request: {error}")

    response = ask(request["messages"], request.get("tools") or [])
    reply = response["choices"][0]["message"]
    return response_to(request, reply["content"], reply.get("tool_calls", []), tokens=0)


def _refuse(status: int, why: str) -> Raw:
    tell(f"The server refused {agent.cut(why)}")
    return failure(status, why)
