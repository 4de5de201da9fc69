"""A tool that makes HTTP requests, to named hosts only. A part of the workspace lesson.

Problem: a request can carry your data out, or reach your router, and so can a redirect.
Idea:    keep an allowlist of hosts, and follow redirects here, so that every hop is checked.
Try:     python -m lessons.workspace --allow-host example.com "Fetch example.com and example.org"
Watch:   one page and one refusal.
"""

import re
import time
from collections.abc import Iterable
from typing import Literal

import httpx2  # the HTTP library that openai itself uses

from agent import Json
from lessons.workspace.fetch import fetch

_MAX_REDIRECTS = 5
_PORTS = {"http": 80, "https": 443}


class Web:
    def __init__(self, hosts: Iterable[str], timeout: float) -> None:
        self._hosts = [host.lower() for host in hosts]
        self._timeout = timeout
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
        deadline = time.monotonic() + self._timeout
        headers = headers or {}
        if any(name.lower() == "host" for name in headers):
            raise PermissionError("a Host header could reach another site; leave it out")

        target = httpx2.URL(url)
        for _ in range(_MAX_REDIRECTS + 1):
            self._check(target)
            result, location = fetch(method, target, headers, body, deadline)
            if not location:
                return result

            previous = target
            target = previous.join(location)
            if (target.scheme, target.netloc) != (previous.scheme, previous.netloc):
                headers = _for_another_site(headers)
            if _turns_into_get(result["status"], method):
                method = "GET"
                body = None
                headers = _for_no_body(headers)
        raise RuntimeError(f"more than {_MAX_REDIRECTS} redirects")

    def _check(self, url: httpx2.URL) -> None:
        """Judge the very object that will be sent: two parsers can read one URL differently."""
        if url.scheme not in _PORTS or not url.host or url.userinfo:
            raise PermissionError(f"{url} must be http:// or https://, a host, and no user name")
        port = _PORTS[url.scheme] if url.port is None else url.port
        for name in (url.host, url.raw_host.decode()):  # a name in Chinese has an ASCII form too
            host = f"[{name.lower()}]" if ":" in name else name
            if host in self._hosts or f"{host}:{port}" in self._hosts:
                return
        raise PermissionError(f"{url.netloc.decode()} is not allowed; the hosts are {self._hosts}")


def _turns_into_get(status: int, method: str) -> bool:
    if status == 303:
        return method != "HEAD"
    return status in (301, 302) and method == "POST"


def _for_another_site(headers: dict[str, str]) -> dict[str, str]:
    harmless = ("content-", "accept")  # any other could be a token, which is for its own site
    return {name: headers[name] for name in headers if name.lower().startswith(harmless)}


def _for_no_body(headers: dict[str, str]) -> dict[str, str]:
    return {name: headers[name] for name in headers if not name.lower().startswith("content-")}
