"""However a run ends, its servers end."""

import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from mcp_tools import (
    connected,
    needs_sdk,
    no_server_is_left,  # noqa: F401
    offered,
    old,
    posix,
    received,
    refusal,
    use,
    wait_for,
)

from agent import AgentError

pytestmark = needs_sdk


@pytest.mark.parametrize("seconds", ["0", "nan", "inf"])
def test_a_timeout_must_be_one(seconds):
    assert refusal({"s": old()}, "--mcp-timeout", seconds).status == 2


@pytest.mark.parametrize("error", [AgentError("no answer"), KeyboardInterrupt()])
def test_an_exception_comes_out_as_itself(error):
    handlers = signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)
    with pytest.raises(type(error)) as caught, connected({"s": old()}):
        raise error
    assert caught.value is error and offered() == []
    assert (signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)) == handlers


def test_it_works_outside_the_main_thread():
    def work():
        with connected({"s": old()}, "--mcp-trust", "s"):
            return use("s__echo")["ok"]

    with ThreadPoolExecutor() as pool:
        assert pool.submit(work).result()


@posix
def test_a_server_still_works_after_ctrl_c_stops_a_call():
    def interrupt():
        wait_for(lambda: '"hang"' in received())
        os.kill(os.getpid(), signal.SIGINT)

    with connected({"s": old()}, "--mcp-trust", "s"):
        [pid_file] = Path().glob("*.pid")
        assert os.getpgid(int(pid_file.stem)) != os.getpgrp()  # so a terminal's Ctrl-C misses it
        with pytest.raises(KeyboardInterrupt):
            threading.Thread(target=interrupt).start()
            use("s__hang")
        assert use("s__echo")["ok"]


# The command line, with a model in the same process: the library for a real one is slow to import.
HANGING = """
import runpy, agent, mcp.client.stdio
from lessons.scripted import ScriptedModel, call
agent.connect = lambda model: ScriptedModel(call("s__hang"))
mcp.client.stdio.FORCE_KILL_TIMEOUT = 0.2  # how long a stubborn server is given
runpy.run_module("lessons.mcp", run_name="__main__")
"""


@posix
def test_no_server_outlives_a_signal_or_a_second_one(request):
    def stop(number, fault, moment):
        os.mkdir(fault)
        # The noisy one makes the SDK write to its log, which only a real process would show.
        servers = {"s": old(fault=fault) | {"cwd": fault}, "t": old(fault="noisy")}
        Path(f"{fault}.json").write_text(json.dumps({"mcpServers": servers}))
        flags = ["--mcp", f"{fault}.json", "--mcp-trust", "s", "--quiet"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen([sys.executable, "-c", HANGING, *flags, "wait"], **pipes)
        request.addfinalizer(process.kill)
        wait_for(lambda: moment in received(fault))
        process.send_signal(number)
        wait_for(Path(fault, "input-closed").exists)
        process.send_signal(number)
        assert process.communicate(timeout=30) == (b"", b"")
        return process.returncode

    with ThreadPoolExecutor(3) as pool:  # together, since each mostly waits
        runs = [
            pool.submit(stop, signal.SIGINT, "stubborn", '"hang"'),
            pool.submit(stop, signal.SIGTERM, "lingering", '"hang"'),
            pool.submit(stop, signal.SIGHUP, "silent", "discover"),
        ]
    assert [each.result() for each in runs] == [130, -15, -1]
