"""Take the deltas out of a stream, and make sure that it reached its end.

A connection can break at any word, and a truncated answer looks just like a short one. So a stream
is accepted only if it marks its end: a finish reason, [DONE], or a closing token count.
"""

import json
from collections.abc import Iterator
from typing import Any

import agent
from agent import AgentError, Json, without_nulls
from lessons.streaming.chunks import DONE, read_chunks


class Deltas:
    """Loop over this once. Afterward it holds the finish reason, and fields such as "usage"."""

    def __init__(self, stream: Any) -> None:
        self.finish_reason: str | None = None
        self.fields: Json = {}
        self._stream = stream
        self._begun = False

    def __iter__(self) -> Iterator[Json]:
        chunk = None
        closed = False
        try:
            for chunk in read_chunks(self._stream):
                if chunk is DONE:
                    closed = bool(self.fields)
                    break
                if chunk.get("error"):
                    raise agent.explain("The stream failed", chunk["error"])
                delta = self._read(chunk)
                # Some servers count in every chunk. Only a count with no text marks the end.
                closed = bool(chunk.get("usage")) and not _says_something(delta)
                yield delta
        except AgentError:
            raise
        except json.JSONDecodeError as error:
            raise _broken(" ".join(error.doc.split())) from None
        except Exception as error:  # a cut connection, or a chunk of an odd shape
            raise _broken(f"Connection or format error: {error!r}") from None
        if not closed and not self.finish_reason:
            raise _broken(chunk if self.fields else "nothing came")

    def _read(self, chunk: Json) -> Json:
        self.fields = _updated(self.fields, chunk)
        choices = chunk.get("choices") or [{}]  # a chunk may hold only the token count
        choice = choices[0]
        self.finish_reason = choice.get("finish_reason") or self.finish_reason

        delta = choice.get("delta") or {}
        # A whole "message" after the deltas only repeats them. With none before, it is the reply.
        if choice.get("message") and not self._begun and not _says_something(delta):
            delta = choice["message"]
            if "delta" not in choice:
                self.finish_reason = self.finish_reason or "stop"
        self._begun = self._begun or _says_something(delta)

        content = delta.get("content") or ""
        if not isinstance(content, str):
            content = "".join(part.get("text", "") for part in content)
        fragments = [_checked(fragment) for fragment in delta.get("tool_calls") or []]
        return {**delta, "content": content, "tool_calls": fragments}


def _updated(fields: Json, chunk: Json) -> Json:
    """A later count may leave out a part of an earlier one, such as the cached tokens."""
    updated = fields | without_nulls(chunk)
    match fields, chunk:
        case {"usage": dict(earlier)}, {"usage": dict(later)}:
            updated["usage"] = earlier | without_nulls(later)
    return updated


def _checked(fragment: Json) -> Json:
    function = fragment.get("function") or {}
    if not isinstance(function.get("name") or "", str):
        raise TypeError(f"not a part of a call: {fragment}")
    return fragment


def _says_something(delta: Json) -> bool:
    return any(value for name, value in delta.items() if name != "role")


def _broken(detail: object) -> AgentError:
    said = agent.cut(agent.printable(agent.as_text(detail)))
    advice = "Try again." if "<html" not in said.lower() else "Check OPENAI_BASE_URL."
    return AgentError(f"The stream ended early: {said}\n{advice}")
