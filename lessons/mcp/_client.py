"""Talk to one server through the official SDK, which knows each version of the protocol."""

import concurrent.futures
import contextlib
import logging
import os
import sys
import textwrap
import threading
import time
from collections.abc import AsyncIterator
from concurrent.futures import Future
from typing import Any

import anyio
import httpx2
from anyio.from_thread import BlockingPortal
from mcp import Client, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError

import agent
from agent import AgentError, Json

_LAUNCHER = os.path.join(os.path.dirname(__file__), "_launch.py")
_MAX_PAGES = 100
_LAST_BYTES = 1000  # how much of a server's standard error we keep
_LAST_LINES = 15

# Without a handler, the SDK's log goes to the terminal, with tracebacks and a server's raw text.
for _logger in ("mcp", "client"):
    logging.getLogger(_logger).addHandler(logging.NullHandler())


class Server:
    """The plain methods run in the agent's thread, and the async ones in the portal's."""

    def __init__(self, name: str, settings: Json, portal: BlockingPortal, timeout: float) -> None:
        self.name = name
        self.tools: list[Json] = []
        self._settings = settings
        self._portal = portal
        self._timeout = timeout
        self._last_words = b""
        self._listener: threading.Thread | None = None
        self._ready: Future[Client] = Future()
        self._connection = portal.start_task_soon(self._stay_connected)

    def wait_until_ready(self) -> None:
        try:
            self._client = self._wait(self._ready)
        except Exception as error:
            problem = f"The MCP server {self.name!r} did not start: {_reason(error)}."
            raise AgentError(f"{problem}\n{self._advice(error)}{self._quote()}") from None
        version = self._client.protocol_version
        agent.trace(f"MCP server {self.name!r} (protocol {version}), tools: {len(self.tools)}")

    def call_tool(self, name: str, arguments: Json) -> Json:
        call = self._portal.start_task_soon(self._client.call_tool, name, arguments)
        try:
            return _as_dict(self._wait(call))
        except Exception as error:
            problem = f"MCP server {self.name!r} gave no result: {_reason(error)}"
            if isinstance(error, ConnectionClosedError | TimeoutError):
                # The log is for you. It may hold secrets, so the model does not get it.
                warning = f"Warning: the {problem}.{self._quote()}"
                print(agent.printable(warning), file=sys.stderr)
                problem += ". The call may or may not have taken effect"
            raise RuntimeError(f"the {problem}") from None
        finally:
            call.cancel()  # after a timeout or Ctrl-C, this tells the server to stop work on it

    def _wait(self, future: Future[Any]) -> Any:
        deadline = time.monotonic() + self._timeout
        while not future.done():
            if self._connection.done():
                raise self._connection.exception() or ConnectionError("the connection ended")
            if time.monotonic() > deadline:
                raise TimeoutError(f"no reply in {self._timeout:g} seconds (see --mcp-timeout)")
            concurrent.futures.wait([future], 0.1)  # Windows sees Ctrl-C only between waits
        return future.result()

    # ---- The connection ----

    async def _stay_connected(self) -> None:
        transport = self._over_http() if "url" in self._settings else self._over_pipes()
        # A result that does not fit its schema is still a result: the tool has run.
        async with Client(transport, validate_tool_results=False) as client:
            self.tools = await _list_tools(client)
            self._ready.set_result(client)
            await anyio.sleep_forever()

    @contextlib.asynccontextmanager
    async def _over_pipes(self) -> AsyncIterator[Any]:
        # The SDK adds PATH, HOME and a few more to the file's "env", and nothing else of ours.
        program = StdioServerParameters.model_validate(self._settings)
        if sys.platform != "win32":
            program.args = ["-I", "-S", _LAUNCHER, program.command, *program.args]
            program.command = sys.executable
        read_end, write_end = os.pipe()
        self._listener = threading.Thread(target=self._listen, args=[read_end], daemon=True)
        self._listener.start()
        with open(write_end, "w", encoding="utf-8") as log:
            async with stdio_client(program, errlog=log) as streams:
                log.close()  # the server has its own copy, so the pipe now ends when it does
                yield streams

    @contextlib.asynccontextmanager
    async def _over_http(self) -> AsyncIterator[Any]:
        url = self._settings["url"]
        # A proxy cannot reach this computer's ports. A transport of our own bypasses it.
        direct = httpx2.AsyncHTTPTransport() if agent.is_loopback(url) else None
        http = httpx2.AsyncClient(
            headers=self._settings.get("headers"),
            transport=direct,
            timeout=self._timeout + 1,  # so that _wait gives up first, and says why
            event_hooks={"response": [self._note_status]},
        )
        transport = streamable_http_client(url, http_client=http, keep_open_on_network_error=True)
        async with http, transport as streams:
            yield streams

    # ---- Saying what went wrong ----

    def _listen(self, read_end: int) -> None:
        """Read all of the server's standard error, or a full pipe would stall it. Keep the end."""
        with open(read_end, "rb", buffering=0) as pipe:
            for piece in iter(lambda: pipe.read(65536), b""):
                self._last_words = (self._last_words + piece)[-_LAST_BYTES:]

    async def _note_status(self, response: httpx2.Response) -> None:
        """The SDK's errors leave out the status, and a 401 explains a lot."""
        if response.request.method == "POST":
            status = f"HTTP {response.status_code} {response.reason_phrase}"
            self._last_words = status.encode() if response.is_error else b""

    def _quote(self) -> str:
        if self._listener:
            self._listener.join(0.5)  # the last words may still be in the pipe
        lines = self._last_words.decode(errors="replace").strip().splitlines()
        if not lines:
            return ""
        return "\nIts last words:\n" + textwrap.indent("\n".join(lines[-_LAST_LINES:]), "  ")

    def _advice(self, error: Exception) -> str:
        if "url" in self._settings:
            return 'Check its "url" and "headers", and that it is running.'
        if not os.path.isdir(self._settings.get("cwd", ".")):
            return 'Its "cwd" is not a folder. Give one that exists.'
        if isinstance(error, FileNotFoundError):
            return f'Is {self._settings["command"]!r} installed? Put its arguments in "args".'
        return "Try its command in a terminal, to see what it needs."


async def _list_tools(client: Client) -> list[Json]:
    """A long list comes in pages. Each page's cursor asks for the next."""
    if client.server_capabilities.tools is None:  # a server may offer only other things
        return []
    tools = []
    cursor = None
    for _ in range(_MAX_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += [_as_dict(tool) for tool in page.tools]
        cursor = page.next_cursor
        if not cursor:
            return tools
    raise ValueError(f"its list of tools goes on past {_MAX_PAGES} pages")


def _as_dict(message: Any) -> Json:
    """Turn one of the SDK's objects back into what went over the wire."""
    return dict(message.model_dump(mode="json", by_alias=True, exclude_none=True))


def _reason(error: BaseException) -> str:
    while hasattr(error, "exceptions"):  # async code wraps an error in groups, often several deep
        error = error.exceptions[0]
    text = agent.printable(str(error) or type(error).__name__)
    return agent.cut(" ".join(text.split())).rstrip(".")
