"""Offer tools for one run, and then leave agent.py's two tables as they were."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

import agent

_lock = threading.RLock()
_saved: dict[object, Any] = {}  # the tables as each open `with` block found them, oldest first


@contextlib.contextmanager
def temporary_tools(register: Callable[[], Any] = lambda: None) -> Iterator[Any]:
    """Call `register`, and yield what it returns. Afterward, undo every change to the tables."""
    block = object()
    try:
        with _lock:
            _saved[block] = list(agent.TOOL_SCHEMAS), dict(agent.TOOL_FUNCTIONS)
            registered = register()
        yield registered
    finally:
        with _lock:
            later = list(_saved)[list(_saved).index(block) + 1 :]
            schemas, functions = _saved.pop(block)
            if later:  # a run on another thread still needs its tools, so it will tidy up for us
                _saved[later[0]] = schemas, functions
            else:
                agent.TOOL_FUNCTIONS.update(functions)
                agent.TOOL_SCHEMAS[:] = schemas
                for name in agent.TOOL_FUNCTIONS.keys() - functions:
                    del agent.TOOL_FUNCTIONS[name]
