"""What stands between the SDK and a program."""

import contextlib
import os
import sys
from pathlib import Path

import mcp_old_server
import pytest
from mcp_tools import (
    connected,
    needs_sdk,
    no_server_is_left,  # noqa: F401
    old,
    posix,
    refusal,
    use,
    wait_for,
)

pytestmark = needs_sdk


def test_an_endless_line_is_refused_at_the_limit(capsys):
    assert "over 32000000 bytes" in str(refusal({"s": old(fault="flood")}))
    with connected({"s": old()}, "--mcp-trust", "s"):
        assert not use("s__flood")["ok"] and "over 32000000 bytes" in capsys.readouterr().err
        assert use("s__echo")["ok"]


@pytest.mark.windows
@pytest.mark.skipif(os.name != "nt", reason="only Windows has these")
def test_a_command_may_be_a_cmd_file_as_npx_is():
    Path("server.cmd").write_text(f'@"{sys.executable}" "{mcp_old_server.__file__}" {{}}')
    os.environ["PATH"] += os.pathsep + os.getcwd()
    with connected({"s": {"command": "server"}}, "--mcp-trust", "s"):
        assert use("s__echo")["ok"]


@posix
def test_what_a_server_leaves_in_the_background_ends_too():
    os.mkfifo("held")
    held = os.open("held", os.O_RDONLY | os.O_NONBLOCK)
    script = 'exec 3>held; sleep 60 >/dev/null 2>&1 & exec "$@" 3>&-'
    server = {"command": "sh", "args": ["-c", script, "sh", sys.executable, *old()["args"]]}

    def is_closed():
        with contextlib.suppress(BlockingIOError):
            return os.read(held, 1) == b""

    with connected({"s": server}):
        assert not is_closed()
    wait_for(is_closed)
    os.close(held)
