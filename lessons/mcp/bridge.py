"""The SDK is async, and the agent is not. Run the SDK in a thread, and see that it ends.

anyio's "portal" is a thread with an event loop, to which plain code can hand async work.
"""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from agent import AgentError
from lessons._shared.terminal import warn
from lessons.mcp.messages import not_installed

if TYPE_CHECKING:
    from lessons.mcp.client import Server
    from lessons.mcp.settings import Settings

# `kill` sends the first. Closing the terminal sends the second, which Windows does not have.
_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextlib.contextmanager
def running(settings: dict[str, "Settings"], timeout: float) -> Iterator[list["Server"]]:
    """Start the servers, and end them however the `with` block ends."""
    if not 0 < timeout <= 86400:
        raise AgentError("--mcp-timeout must be above 0 seconds, and at most 86400.", 2)
    try:  # only now, because the SDK is slow to import and may be missing
        from anyio.from_thread import start_blocking_portal

        from lessons.mcp.client import Server
    except ImportError as error:
        raise not_installed(error) from None

    with _cleaning_up_if_killed(), contextlib.ExitStack() as thread:
        portal = thread.enter_context(start_blocking_portal())
        try:
            servers = [Server(name, settings[name], portal, timeout) for name in settings]
            yield _those_that_start(servers)
        finally:
            # This takes a few seconds at most. A second Ctrl-C would leave a server running.
            with _handling([signal.SIGINT, *_ENDINGS], signal.SIG_IGN):
                portal.call(portal.stop, True)  # cancel every task; the SDK then ends its servers
                thread.close()


def _those_that_start(servers: list["Server"]) -> list["Server"]:
    started = []
    failures = []
    for server in servers:
        try:
            server.wait_until_ready()
            started.append(server)
        except AgentError as error:
            failures.append(str(error))

    if not started:
        raise AgentError("\n".join(failures))
    for failure in failures:
        warn(f"{failure}\nGoing on without that server.")
    return started


class _Killed(BaseException):
    """Not SystemExit, which execute_tool catches, nor KeyboardInterrupt, which a chat catches."""


@contextlib.contextmanager
def _cleaning_up_if_killed() -> Iterator[None]:
    """These signals end Python on the spot. As exceptions, they let `finally` run first."""

    def raise_killed(number: int, frame: object) -> None:
        raise _Killed(number)

    unhandled = [number for number in _ENDINGS if signal.getsignal(number) == signal.SIG_DFL]
    try:
        with _handling(unhandled, raise_killed):
            yield
    except _Killed as killed:
        signal.raise_signal(killed.args[0])


@contextlib.contextmanager
def _handling(numbers: list[int], handler: Any) -> Iterator[None]:
    with contextlib.ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():  # no other may set a handler
            for number in numbers:
                previous = signal.signal(number, handler)
                undo.callback(signal.signal, number, previous)
        yield
