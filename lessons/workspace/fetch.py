"""Make one HTTP request, in bounded time and memory. A part of the workspace lesson."""

import contextlib
import socket
import threading
import time
from collections.abc import Callable, Iterator

import httpx2

import agent
from agent import Json
from lessons._shared.safety.keys import key_at_end

_MAX_BODY = 20_000  # bytes, after decompression
_MAX_HEADERS = 4000  # characters


def fetch(
    method: str, url: httpx2.URL, headers: dict[str, str], body: str | None, deadline: float
) -> tuple[Json, str | None]:
    """Return the result for the model, and where the response redirects to, if it does."""
    seconds = max(deadline - time.monotonic(), 0.01)
    client = httpx2.Client(
        headers={"User-Agent": "mini-agent"},
        timeout=seconds,
        trust_env=False,  # no proxy: the request goes to the host that was allowed...
        verify=httpx2.create_ssl_context(),  # ...but SSL_CERT_FILE still counts
    )
    with client, _hanging_up_after(seconds) as on_event:
        extensions = {"trace": on_event}
        request = client.stream(method, url, headers=headers, content=body, extensions=extensions)
        with request as response:
            result = _describe(response)
    location = response.headers["Location"] if response.has_redirect_location else None
    return result, location


def _describe(response: httpx2.Response) -> Json:
    lines = [b"%s: %s" % header for header in response.headers.raw]
    headers = agent.cut(b"\n".join(lines).decode(errors="replace"), _MAX_HEADERS)
    result: Json = {"url": str(response.url), "status": response.status_code, "headers": headers}

    data, is_cut, note = _read_body(response)
    encoding = response.encoding or "utf-8"  # the library says UTF-8 if it does not know the name
    try:
        text = data.decode(encoding, "replace")
    except (LookupError, UnicodeError):  # "hex" has a codec too, but not one for text
        text = ""
        note = f"the body did not decode as {encoding}"
    if is_cut:
        text = text.removesuffix("\ufffd")  # half a character
        part_of_key = key_at_end(text)
        text = f"{text[: len(text) - part_of_key]}\n[cut after {len(data) - part_of_key} bytes]"
    if "\ufffd" in text:
        note = f"some of the body did not decode as {encoding}, and is shown as \ufffd"

    result["body"] = text
    if note:
        result["note"] = note
    return result


def _read_body(response: httpx2.Response) -> tuple[bytes, bool, str]:
    """Return the start of the body, whether there was more, and what went wrong, if anything."""
    # A few bytes, compressed again and again, can take hours to unpack.
    if "," in response.headers.get("Content-Encoding", ""):
        return b"", True, "the body is compressed more than once, and was not read"
    data = b""
    try:
        for piece in response.iter_bytes():  # the library unpacks gzip, a megabyte at a time
            data += piece[: _MAX_BODY + 1]
            if len(data) > _MAX_BODY:
                return data[:_MAX_BODY], True, ""
    except httpx2.DecodingError as error:
        return data, True, f"the body did not decompress: {error}"
    except (httpx2.RemoteProtocolError, httpx2.ReadError) as error:
        return data, True, f"the server broke off: {error}"
    return data, False, ""


@contextlib.contextmanager
def _hanging_up_after(seconds: float) -> Iterator[Callable[[str, Json], None]]:
    """The library's timeout is for each read, so a server that drips bytes would never meet it.

    This yields a function for the library to report its events to. That gets us the socket.
    """
    sockets: list[socket.socket] = []
    late = threading.Event()

    def hang_up() -> None:
        late.set()
        for sock in sockets:
            with contextlib.suppress(OSError):
                sock.shutdown(socket.SHUT_RDWR)

    def on_event(name: str, details: Json) -> None:
        if name == "connection.connect_tcp.complete":
            sock = details["return_value"].get_extra_info("socket")
            sockets.append(sock.dup())  # a copy, because https takes the original over
            if late.is_set():
                hang_up()

    timer = threading.Timer(seconds, hang_up)
    timer.start()
    try:
        yield on_event
    except httpx2.TransportError:
        if not late.is_set():
            raise
    finally:
        timer.cancel()
        for sock in sockets:
            sock.close()
    if late.is_set():
        raise TimeoutError("the request timed out")
