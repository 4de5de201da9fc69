"""The two ways to reach a server. Each keeps the server's last output, to explain a failure."""

import contextlib
import os
import sys
import threading
from collections.abc import AsyncIterator
from typing import Any

import httpx2
from mcp import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

import agent
from lessons.mcp import launch
from lessons.mcp.settings import Address, Program

_LAST_BYTES = 1000  # how much of a server's standard error we keep


class Pipes:
    """Start a program, and talk through its standard input and output."""

    advice = 'Try its command in a terminal, to see what it needs. A "cwd" must be a folder.'

    def __init__(self, program: Program) -> None:
        self._program = program
        self._last_words = b""
        self._ended = threading.Event()

    @contextlib.asynccontextmanager
    async def open(self) -> AsyncIterator[Any]:
        program = self._program
        parameters = StdioServerParameters(
            command=sys.executable,
            args=["-I", "-S", "-X", "utf8", launch.__file__, program.command, *program.args],
            env=program.env,  # the SDK adds PATH, HOME and a few more, and nothing else of ours
            cwd=program.cwd,
        )
        read_end, write_end = os.pipe()
        threading.Thread(target=self._listen, args=[read_end], daemon=True).start()
        with open(write_end, "w", encoding="utf-8") as log:
            async with stdio_client(parameters, errlog=log) as streams:
                log.close()  # the server has its own copy, so the pipe now ends when it does
                yield streams

    def _listen(self, read_end: int) -> None:
        """Read all of the server's standard error, or a full pipe would stall it. Keep the end."""
        with open(read_end, "rb", buffering=0) as pipe:
            for piece in iter(lambda: pipe.read(65536), b""):
                self._last_words = (self._last_words + piece)[-_LAST_BYTES:]
        self._ended.set()

    def has_ended(self) -> bool:
        return self._ended.is_set()

    def last_words(self) -> str:
        self._ended.wait(0.5)  # they may still be in the pipe
        return self._last_words.decode(errors="replace")


class Http:
    """Call a server that is running already."""

    advice = 'Check its "url" and "headers", and that it is running.'

    def __init__(self, address: Address, timeout: float) -> None:
        self._address = address
        self._timeout = timeout
        self._last_words = ""
        self._session_is_lost = False

    @contextlib.asynccontextmanager
    async def open(self) -> AsyncIterator[Any]:
        url = self._address.url
        # A proxy cannot reach this computer's ports. A transport of our own bypasses it.
        direct = httpx2.AsyncHTTPTransport() if agent.is_loopback(url) else None
        http = httpx2.AsyncClient(
            headers=self._address.headers,
            transport=direct,
            timeout=self._timeout + 1,  # so that the caller gives up first, and says why
            event_hooks={"response": [self._inspect]},
        )
        transport = streamable_http_client(
            url,
            http_client=http,
            max_sse_event_size=launch.MAX_BYTES,
            keep_open_on_network_error=True,
        )
        async with http, transport as streams:
            yield streams

    async def _inspect(self, response: httpx2.Response) -> None:
        if response.request.method != "POST":
            return
        # The SDK's errors leave out the status, and a 401 explains a lot.
        status = f"HTTP {response.status_code} {response.reason_phrase}"
        self._last_words = status if response.is_error else ""

        # The protocol says 404 for a session that has expired, but many servers say 400.
        if "mcp-session-id" in response.request.headers and response.status_code in (400, 404):
            self._session_is_lost = True
        if "json" in response.headers.get("content-type", "").lower():  # the SDK limits only events
            response.stream = _Limited(response.stream)

    def has_ended(self) -> bool:
        return self._session_is_lost

    def last_words(self) -> str:
        return self._last_words


class _Limited(httpx2.AsyncByteStream):
    def __init__(self, body: Any) -> None:
        self._body = body

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for piece in self._body:
            size += len(piece)
            if size > launch.MAX_BYTES:
                raise httpx2.StreamError(launch.TOO_LONG)
            yield piece

    async def aclose(self) -> None:
        await self._body.aclose()
