"""A tool that makes HTTP requests, to named hosts only. A part of the workspace lesson.

Problem: a request can carry your data out, or reach your router, and so can a redirect.
Idea:    allow hosts by name, and follow redirects here, so that every hop meets the same check.
Try:     python -m lessons.workspace --allow-host example.com "Fetch example.com and example.org"
Watch:   one page and one refusal.
"""

import contextlib
import http.client
import re
import socket
import threading
import time
from collections.abc import Iterable
from typing import Literal
from urllib.parse import SplitResult, quote, urljoin, urlsplit

import agent
from agent import Json

_MAX_BODY = 20_000  # bytes
_MAX_REDIRECTS = 5
_PORTS = {"http": 80, "https": 443}


class Web:
    def __init__(self, hosts: Iterable[str], timeout: float) -> None:
        self._hosts, self._timeout = [host.lower() for host in hosts], timeout
        for host in self._hosts:
            if not re.fullmatch(r"([\w.-]+|\[[0-9a-f:]+\])(:\d+)?", host):
                raise ValueError(f"--allow-host takes HOST or HOST:PORT, not {host!r}")

    def http_request(
        self,
        url: str,
        method: Literal["GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS"] = "GET",
        headers: dict[str, str] | None = None,
        body: str | None = None,
    ) -> Json:
        """Send an HTTP request to an allowed host. Returns the status, headers and body."""
        headers, deadline = headers or {}, time.monotonic() + self._timeout
        if "host" in map(str.lower, headers):
            raise PermissionError("a Host header could reach another site; leave it out")
        target = self._check(url)
        for _ in range(_MAX_REDIRECTS + 1):
            result, location = _send(target, method, headers, body, deadline - time.monotonic())
            if result["status"] not in (301, 302, 303, 307, 308) or not location:
                return result
            previous, target = target, self._check(urljoin(target.geturl(), location))
            if (target.scheme, target.netloc) != (previous.scheme, previous.netloc):
                headers = _without(headers, "(?!content-|accept)")  # a token is for its own site
            status = result["status"]
            if status == 303 and method != "HEAD" or status in (301, 302) and method == "POST":
                method, body, headers = "GET", None, _without(headers, "content-")
        raise RuntimeError(f"more than {_MAX_REDIRECTS} redirects")

    def _check(self, url: str) -> SplitResult:
        parts = urlsplit(url)
        if parts.scheme not in _PORTS or not parts.hostname or "@" in parts.netloc:
            raise PermissionError(f"{url} must be http:// or https://, a host, and no user name")
        host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
        if not {host, f"{host}:{parts.port or _PORTS[parts.scheme]}"} & set(self._hosts):
            raise PermissionError(f"{parts.netloc} is not allowed; the hosts are {self._hosts}")
        return parts


def _without(headers: dict[str, str], pattern: str) -> dict[str, str]:
    return {name: value for name, value in headers.items() if not re.match(pattern, name.lower())}


def _send(
    url: SplitResult, method: str, headers: dict[str, str], body: str | None, seconds: float
) -> tuple[Json, str | None]:
    """Make one request, and return its result and the place it redirects to."""
    kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
    connection = kind(
        url.hostname or "", url.port or _PORTS[url.scheme], timeout=max(seconds, 0.01)
    )
    path = quote(f"{url.path or '/'}{'?' * bool(url.query)}{url.query}", safe="%/?:@!$&'()*+,;=")
    late = threading.Event()

    def hang_up(sock: socket.socket) -> None:
        late.set()
        with contextlib.suppress(OSError):
            sock.shutdown(socket.SHUT_RDWR)

    with contextlib.closing(connection):
        connection.connect()
        # A socket's timeout is for each read, so a server that drips bytes would never meet it.
        timer = threading.Timer(seconds, hang_up, [connection.sock])
        timer.start()
        try:
            connection.request(method, path, None if body is None else body.encode(), headers)
            with connection.getresponse() as response:
                data = response.read(_MAX_BODY + 1)
        finally:
            timer.cancel()
            if late.is_set():
                raise TimeoutError("the request timed out")
    text = data[:_MAX_BODY].decode(response.headers.get_content_charset("utf-8"), "replace")
    if len(data) > _MAX_BODY or response.length:  # too long, or the server broke off
        text += f"\n[cut after {len(data[:_MAX_BODY])} bytes]"
    lines = agent.cut("\n".join(f"{name}: {value}" for name, value in response.getheaders()), 4000)
    result = {"url": url.geturl(), "status": response.status, "headers": lines, "body": text}
    return result, response.getheader("Location")
