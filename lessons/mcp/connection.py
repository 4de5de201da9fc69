"""One connection to a server, through the official SDK, which knows each version of the protocol.

The plain methods run in the agent's thread, and the async ones in the portal's (see bridge.py).
"""

import concurrent.futures
import logging
import time
from concurrent.futures import Future
from typing import Any

import anyio
from anyio.from_thread import BlockingPortal
from mcp import Client

from agent import Json
from lessons.mcp.settings import Program, Settings
from lessons.mcp.transports import Http, Pipes

_MAX_PAGES = 100

# Without a handler, the SDK's log goes to the terminal, with tracebacks and a server's raw text.
for _logger in ("mcp", "client"):
    logging.getLogger(_logger).addHandler(logging.NullHandler())


class Connection:
    """It starts to connect at once, so that several servers can start together."""

    def __init__(self, server: Settings, portal: BlockingPortal, timeout: float) -> None:
        self.transport = Pipes(server) if isinstance(server, Program) else Http(server, timeout)
        self.tools: list[Json] = []
        self._portal = portal
        self._timeout = timeout
        self._started = time.monotonic()
        self._ready: Future[Client] = Future()
        self._task = portal.start_task_soon(self._stay_connected)

    def wait_until_ready(self) -> str:
        """Return the version of the protocol."""
        return str(self._wait(self._ready, self._started).protocol_version)

    def call_tool(self, name: str, arguments: Json) -> Json:
        client = self._ready.result()
        call = self._portal.start_task_soon(client.call_tool, name, arguments)
        try:
            return _to_json(self._wait(call, time.monotonic()))
        finally:
            call.cancel()  # after a timeout or Ctrl-C, this tells the server to stop work on it

    def close(self) -> None:
        self._task.cancel()  # the SDK then ends the server

    def has_ended(self) -> bool:
        return self._task.done() or self.transport.has_ended()

    def _wait(self, future: Future[Any], since: float) -> Any:
        while not future.done():
            if self._task.done():
                self._task.result()  # raises what ended it
                raise ConnectionError("the connection ended")
            if time.monotonic() > since + self._timeout:
                raise TimeoutError(f"no reply in {self._timeout:g} seconds (see --mcp-timeout)")
            concurrent.futures.wait([future], 0.1)  # Windows sees Ctrl-C only between waits
        return future.result()

    async def _stay_connected(self) -> None:
        # A result that does not fit its schema is still a result: the tool has run.
        async with Client(self.transport.open(), validate_tool_results=False) as client:
            self.tools = await _list_tools(client)
            self._ready.set_result(client)
            await anyio.sleep_forever()


async def _list_tools(client: Client) -> list[Json]:
    """A long list comes in pages. Each page's cursor asks for the next, even if it is ""."""
    if client.server_capabilities.tools is None:  # a server may offer only other things
        return []
    tools = []
    cursor = None
    for _ in range(_MAX_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += [_to_json(tool) for tool in page.tools]
        cursor = page.next_cursor
        if cursor is None:
            return tools
    raise ValueError(f"its list of tools goes on past {_MAX_PAGES} pages")


def _to_json(message: Any) -> Json:
    """Turn one of the SDK's objects back into what went over the wire."""
    return dict(message.model_dump(mode="json", by_alias=True, exclude_none=True))
