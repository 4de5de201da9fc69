"""One server, as the agent sees it: connect again when it has gone, and say what went wrong."""

import sys
import textwrap
import threading
from functools import partial

from anyio.from_thread import BlockingPortal
from mcp.shared.exceptions import ConnectionClosedError

import agent
from agent import AgentError, Json
from lessons._shared.terminal import tell, warn
from lessons.mcp.connection import Connection
from lessons.mcp.settings import Program, Settings

_LAST_LINES = 15


class Server:
    def __init__(self, name: str, settings: Settings, portal: BlockingPortal, timeout: float):
        self.name = name
        self.tools: list[Json] = []
        self._settings = settings
        self._connect = partial(Connection, settings, portal, timeout)
        self._reconnecting = threading.Lock()
        self._connection = self._connect()

    def wait_until_ready(self) -> None:
        try:
            version = self._connection.wait_until_ready()
        except Exception as error:
            self._connection.close()
            problem = f"The MCP server {self.name!r} did not start: {self._reason(error)}."
            problem += f"\n{self._connection.transport.advice}{self._quote()}"
            if not isinstance(_cause(error), ConnectionClosedError):
                raise AgentError(problem) from None
            self._try_our_own_python(problem)
        else:
            self.tools = self._connection.tools
            agent.trace(f"MCP server {self.name!r} (protocol {version}), tools: {len(self.tools)}")

    def _try_our_own_python(self, problem: str) -> None:
        """With no environment activated, `python` is missing, or lacks what you have installed."""
        program = self._settings
        if not isinstance(program, Program) or program.command not in ("python", "python3"):
            raise AgentError(problem) from None

        agent.trace(f"MCP server {self.name!r}: {program.command} failed. Trying {sys.executable}")
        program.command = sys.executable
        self._connection = self._connect()
        try:
            self.wait_until_ready()
        except AgentError:
            again = f"Nor did it start with {sys.executable}.{self._quote()}"
            raise AgentError(f"{problem}\n{again}") from None

    def call_tool(self, name: str, arguments: Json) -> Json:
        """Send the call once. If it fails it may have run, so only the model may send it again."""
        _check_text(arguments)
        connection = self._live_connection()
        try:
            return connection.call_tool(name, arguments)
        except Exception as error:
            problem = f"the MCP server {self.name!r} gave no result: {self._reason(error)}"
            is_gone = isinstance(error, ConnectionClosedError) or connection.has_ended()
            if is_gone or isinstance(error, TimeoutError):
                # The log is for you. It may hold secrets, so the model does not get it.
                warn(f"{problem}.{self._quote()}")
                problem += ". The call may or may not have taken effect"
            if is_gone:
                connection.close()
                problem += ". The next call will reconnect"
            raise RuntimeError(problem) from None

    def _live_connection(self) -> Connection:
        with self._reconnecting:
            if self._connection.has_ended():
                tell(f"Connecting to the MCP server {self.name!r} again. Its state is lost.")
                self._connection.close()
                self._connection = self._connect()
            try:
                self._connection.wait_until_ready()
            except Exception as error:
                self._connection.close()
                warn(f"{self._reason(error)}.{self._quote()}")
                raise RuntimeError("its MCP server is down. The call was not sent") from None
            return self._connection

    # ---- Saying what went wrong ----

    def _reason(self, error: Exception) -> str:
        cause = _cause(error)
        text = self._settings.hide_variables(str(cause) or type(cause).__name__)
        return agent.cut(" ".join(agent.printable(text).split())).rstrip(".")

    def _quote(self) -> str:
        words = self._settings.hide_variables(self._connection.transport.last_words())
        lines = words.strip().splitlines()
        if not lines:
            return ""
        return "\nIts last output:\n" + textwrap.indent("\n".join(lines[-_LAST_LINES:]), "  ")


def _cause(error: BaseException) -> BaseException:
    while hasattr(error, "exceptions"):  # async code wraps an error in groups, often several deep
        error = error.exceptions[0]
    return error


def _check_text(arguments: Json) -> None:
    """Half an emoji cannot go over the wire, and trying would end the connection."""
    try:
        agent.as_text(arguments).encode()
    except UnicodeEncodeError:
        raise ValueError("an argument holds half of an emoji. The call was not sent") from None
