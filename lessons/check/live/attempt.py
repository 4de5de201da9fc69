"""Run the learner's program once on a real model, with a cap on its requests.

Its only connection is to a port of ours, which counts the requests and leads to the viewer's relay.
"""

import contextlib
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

import agent
from lessons._shared.mock.environment import scripted_environment
from lessons._shared.mock.server import CHAT
from lessons._shared.safety.processes import kill_with_children
from lessons.check.classroom import confine
from lessons.check.running.program import with_our_python
from lessons.view.page import Exchange
from lessons.view.relay import relay

MOST_REQUESTS = 15

# The sandbox has a network of its own, with nothing else on it. This opens our port in there, hands
# it out to us, and then becomes the learner's program.
_PORT = 8000
_OPEN_A_PORT = f"""\
import os, socket, sys
listener = socket.create_server(("127.0.0.1", {_PORT}))
with socket.socket(fileno=int(sys.argv[1])) as channel:
    socket.send_fds(channel, [b"."], [listener.fileno()])
os.execv(sys.executable, [sys.executable, *sys.argv[2:]])
"""

_Started = Iterator[tuple[subprocess.Popen[bytes], socket.socket]]


def attempt(program: Path, question: str, folder: Path, is_confined: bool) -> list[Exchange]:
    start = _in_the_sandbox if is_confined else _on_the_terminal
    with relay() as (relayed, exchanges):
        settings = {name: relayed[name] for name in ("OPENAI_API_KEY", "OPENAI_MODEL")}
        port = urlsplit(relayed["OPENAI_BASE_URL"]).port or 0
        with start(program, question, folder, settings) as (process, listener), listener:
            try:
                _pass_on(process, listener, port)
            finally:
                kill_with_children(process)
    return exchanges


@contextlib.contextmanager
def _on_the_terminal(program: Path, question: str, folder: Path, settings: agent.Json) -> _Started:
    """The learner answers the program's questions."""
    listener = socket.create_server(("127.0.0.1", 0))
    environment = _environment(listener.getsockname()[1]) | settings
    command = [sys.executable, str(program), question]
    yield subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True), listener


@contextlib.contextmanager
def _in_the_sandbox(program: Path, question: str, folder: Path, settings: agent.Json) -> _Started:
    """Every question gets a yes."""
    assert sys.platform == "linux"
    ours, theirs = socket.socketpair()
    words = confine.flags([program], program.parent, folder, has_network=False)
    command = [*words, sys.executable, "-c", _OPEN_A_PORT, str(theirs.fileno()), str(program)]
    with theirs:
        process = subprocess.Popen(
            [*command, question],
            env=_environment(_PORT) | settings,
            pass_fds=[theirs.fileno()],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    with ours:
        [descriptor] = socket.recv_fds(ours, 1, 1)[1]
    assert process.stdin
    with process.stdin:
        process.stdin.write(b"y\n" * 1000)
    yield process, socket.socket(fileno=descriptor)


def _environment(port: int) -> dict[str, str]:
    return with_our_python(scripted_environment(f"http://127.0.0.1:{port}"))


def _pass_on(process: subprocess.Popen[bytes], listener: socket.socket, port: int) -> None:
    """Return when the program ends, asks too often, or has been silent for too long."""
    requests = 0
    last_heard = time.monotonic()

    def is_over() -> bool:
        return requests > MOST_REQUESTS or time.monotonic() - last_heard > agent.TIMEOUT_SECONDS

    def copy(source: socket.socket, sink: socket.socket) -> None:
        nonlocal requests, last_heard
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                last_heard = time.monotonic()
                if data.startswith(CHAT.encode()):
                    requests += 1
                if not is_over():
                    sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    listener.settimeout(0.05)
    with contextlib.ExitStack() as connections:
        while process.poll() is None and not is_over():
            with contextlib.suppress(TimeoutError):
                client = connections.enter_context(listener.accept()[0])
                server = connections.enter_context(socket.create_connection(("127.0.0.1", port)))
                for pair in ((client, server), (server, client)):
                    threading.Thread(target=copy, args=pair, daemon=True).start()
