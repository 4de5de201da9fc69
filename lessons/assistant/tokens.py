"""Count a turn's tokens: those of its streams, its subagents and its summaries."""

from collections.abc import Iterator
from typing import Any

from agent import Ask, Json
from lessons._shared.wire.usage import Usage, read_usage
from lessons.streaming.chunks import read_chunks


class Tokens:
    """An `ask` that wraps another, and notes the server's count for each request."""

    def __init__(self, ask: Ask) -> None:
        self._ask = ask
        self._counts: list[Usage | None] = []

    def __call__(self, messages: list[Json], **options: Any) -> Any:
        if options.get("stream"):  # a stream has no count unless it is asked for one
            stream = self._ask(messages, stream_options={"include_usage": True}, **options)
            return self._noting(stream)
        response = self._ask(messages, **options)
        self._counts.append(read_usage(response))
        return response

    def _noting(self, stream: Any) -> Iterator[Any]:
        self._counts.append(None)
        for chunk in read_chunks(stream):
            self._counts[-1] = read_usage(chunk) or self._counts[-1]
            yield chunk

    def report(self) -> str:
        """Describe the requests since the last report."""
        known = [count for count in self._counts if count]
        unknown = len(self._counts) - len(known)
        self._counts = []
        if not known:
            return "[no token count]"
        sent = sum(count.sent for count in known)
        output = sum(count.output for count in known)
        more = f", and more in {unknown} with no count" if unknown else ""
        return f"[{sent:,} tokens in, {output:,} out{more}]"
