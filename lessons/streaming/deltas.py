"""Take the deltas out of a stream, add them up, and make sure that it reached its end.

A connection can break at any word, and a truncated answer looks just like a short one. So a stream
is accepted only if it marks its end: a finish reason, [DONE], or a closing token count.
"""

import json
from collections.abc import Iterator
from typing import Any

import agent
from agent import AgentError, Json, text_of, without_nulls
from lessons.streaming.chunks import DONE, read_chunks
from lessons.streaming.fragments import Reply


class Deltas:
    """Loop over this once. Afterward, `response` gives what the deltas add up to."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self._reply = Reply()
        self._finish_reason: str | None = None
        self._fields: Json = {}  # such as "usage"
        self._begun = False

    def response(self) -> Json:
        """Return what has come so far, in the shape of an ordinary response."""
        choice = {"message": self._reply.message, "finish_reason": self._finish_reason}
        return self._fields | {"choices": [choice]}

    def __iter__(self) -> Iterator[Json]:
        chunk = None
        closed = False
        try:
            for chunk in read_chunks(self._stream):
                if chunk is DONE:
                    closed = bool(self._fields)
                    break
                if chunk.get("error"):
                    raise agent.explain("The stream failed", chunk["error"])
                delta = self._read(chunk)
                self._reply.add(delta)
                # Some servers count in every chunk. Only a count with no text marks the end.
                closed = bool(chunk.get("usage")) and not _says_something(delta)
                yield delta
        except AgentError:
            raise
        except json.JSONDecodeError as error:
            raise _broken(" ".join(error.doc.split())) from None
        except Exception as error:  # a cut connection, or a chunk of an odd shape
            raise _broken(f"Connection or format error: {error!r}") from None
        if not closed and not self._finish_reason:
            raise _broken(chunk if self._fields else "nothing came")

    def _read(self, chunk: Json) -> Json:
        match self._fields, chunk:  # a later count may leave out a part, such as the cached tokens
            case {"usage": dict(earlier)}, {"usage": dict(later)}:
                chunk = chunk | {"usage": earlier | without_nulls(later)}
        self._fields |= without_nulls(chunk)

        choices = chunk.get("choices") or [{}]  # a chunk may hold only the token count
        choice = choices[0]
        self._finish_reason = choice.get("finish_reason") or self._finish_reason

        delta = choice.get("delta") or {}
        # A whole "message" after the deltas only repeats them. With none before, it is the reply.
        if choice.get("message") and not self._begun and not _says_something(delta):
            delta = choice["message"]
            if "delta" not in choice:
                self._finish_reason = self._finish_reason or "stop"
        self._begun = self._begun or _says_something(delta)
        return delta | {"content": text_of(delta), "tool_calls": delta.get("tool_calls") or []}


def _says_something(delta: Json) -> bool:
    return any(value for name, value in delta.items() if name != "role")


def _broken(detail: object) -> AgentError:
    said = agent.cut(agent.as_text(detail))
    advice = "Try again." if "<html" not in said.lower() else "Check OPENAI_BASE_URL."
    return AgentError(f"The stream ended early: {said}\n{advice}")
