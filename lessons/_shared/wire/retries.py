"""Notice when the SDK sends a request again after its response broke off. Each try is billed."""

import contextlib
import logging
import sys
from collections.abc import Iterator
from contextvars import ContextVar

import agent

_watchers: ContextVar[tuple[list[str], ...]] = ContextVar("watchers", default=())


@contextlib.contextmanager
def broken_tries() -> Iterator[list[str]]:
    """Yield a list, which gains an item for each such try that this thread makes."""
    agent.retry_log.setLevel(logging.INFO)  # even with no trace
    agent.retry_log.addFilter(_note)
    tries: list[str] = []
    token = _watchers.set((*_watchers.get(), tries))
    try:
        yield tries
    finally:
        _watchers.reset(token)


def _note(record: logging.LogRecord) -> bool:
    """The SDK reports a retry while it is handling the error that caused it."""
    error = type(sys.exc_info()[1]).__name__
    if error not in ("HTTPStatusError", "ConnectError", "ConnectTimeout"):  # no work was done
        for tries in _watchers.get():
            tries.append(error)
    return agent.log.isEnabledFor(logging.INFO)
