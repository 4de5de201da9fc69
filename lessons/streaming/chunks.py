"""Read a streamed response as plain dicts, and stop one that would never end.

The SDK can read a stream too, but it hides the closing [DONE], and so cannot tell a stream that
closed properly from one that was cut.
"""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

from agent import AgentError, Json, as_dict
from lessons._shared.wire.connection import check_fits

DONE: Json = {"done": True}  # stands for the line "data: [DONE]"

_MAX_CHUNKS = 250_000  # a chunk holds about one token


def read_chunks(response: Any) -> Iterator[Any]:
    """Yield the chunks of whatever `ask(messages, stream=True)` returned."""
    if isinstance(response, Iterator):  # an `ask` of your own may yield the chunks itself
        yield from response
    elif hasattr(response, "http_response"):
        with contextlib.closing(response.http_response):
            yield from _checked(response)
    else:  # a whole reply is a stream of one chunk
        yield as_dict(response)


def _checked(response: Any) -> Iterator[Any]:
    """Ollama may have dropped the question. If nobody asked it beforehand, ask at the end."""
    is_in_doubt = False
    for chunk in _read_body(response.http_response):
        if chunk is DONE and is_in_doubt:
            request = json.loads(response.http_request.content)
            check_fits(response._client, request)
        if chunk.get("system_fingerprint") == "fp_ollama":
            is_in_doubt = not getattr(response, "was_checked", False)
        yield chunk


def _read_body(http: Any) -> Iterator[Any]:
    import httpx2  # the SDK's HTTP library

    body = _limited(http.iter_bytes())
    if http.headers.get("content-type", "").startswith(("application/json", "text/html")):
        yield json.loads(b"".join(body))  # the server did not stream
        return

    headers = {"content-type": "text/event-stream"}
    stream = httpx2.Response(200, headers=headers, content=body, request=http.request)
    for number, event in enumerate(httpx2.EventSource(stream, max_event_size=None), 1):
        if number > _MAX_CHUNKS:
            raise AgentError(
                f"The stream passed the limit of {_MAX_CHUNKS} chunks.\n"
                "The model may be repeating itself. Try again, or try another --model."
            )
        if event.data.startswith("[DONE]"):
            yield DONE
            return
        if event.event == "error":
            yield {"error": event.data}
        elif event.data:
            yield event.json()


def _limited(pieces: Iterator[bytes]) -> Iterator[bytes]:
    size = 0
    for piece in pieces:
        size += len(piece)
        if size > 100_000_000:
            raise AgentError("The stream passed the limit of 100 MB. Try again.")
        yield piece
