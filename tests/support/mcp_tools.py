"""What the MCP tests share: a file of scripted servers, and ways to see what became of them."""

import argparse
import functools
import json
import os
import runpy
import shutil
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import mcp_old_server
import pytest

import agent
import lessons.mcp
from agent import AgentError

needs_sdk = pytest.mark.skipif(sys.version_info < (3, 11), reason="the SDK needs Python 3.11")
posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
PS = shutil.which("ps")  # some tests change the PATH
KEY = "sk-a-secret-0123456789"
BUILT_IN = ["calculate", "get_current_time", "web_search"]


def old(**options):
    args = ["-I", "-S", mcp_old_server.__file__, json.dumps(options)]  # no libraries: it is quicker
    return {"command": sys.executable, "args": args}


def save(servers):
    Path("mcp.json").write_text(json.dumps({"mcpServers": servers}))
    return ["--mcp", "mcp.json"]


def parse(*flags):
    parser = argparse.ArgumentParser()
    lessons.mcp.add_flags(parser)
    return parser.parse_args(flags)


def connected(servers, *flags):
    return lessons.mcp.connected(parse(*save(servers), *flags))


def refusal(servers, *flags):
    with pytest.raises(AgentError) as caught, connected(servers, *flags):
        pass
    assert list(agent.TOOL_FUNCTIONS) == BUILT_IN
    return caught.value


def use(name, /, **arguments):
    return json.loads(agent.execute_tool(name, json.dumps(arguments)))


def offered():
    return [schema["function"]["name"] for schema in agent.TOOL_SCHEMAS[3:]]


def received(folder="."):
    log = Path(folder, "requests.log")
    return log.read_text("utf-8") if log.exists() else ""


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_ended(pid):
    """A killed orphan stays listed, in the state Z, until the system collects it."""
    listing = subprocess.run([PS, "-o", "stat=", "-p", pid], capture_output=True)
    assert listing.stderr == b""
    return listing.stdout.strip()[:1] in (b"", b"Z")


@pytest.fixture(autouse=True)
def no_server_is_left(isolated, tmp_path):
    yield
    if os.name != "nt":
        for path in tmp_path.rglob("*.pid"):
            # A killed process takes a moment to go. One that lingers would stay for a minute.
            wait_for(functools.partial(has_ended, path.stem), 10)


def read(settings, path="mcp.json"):
    """Return one server's settings, as they are read from a file."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps({"mcpServers": {"s": settings}}))
    return lessons.mcp.config.read(Path(path)).usable["s"]


def command_line(*argv):
    """Run the lesson in this process, which has the SDK imported already. Return its status."""
    with mock.patch.object(sys, "argv", ["mcp", *argv]), pytest.raises(SystemExit) as stop:
        runpy.run_module("lessons.mcp", run_name="__main__")
    return stop.value.code
