"""However a run ends, its servers end."""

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
    save,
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
# It sends itself the second signal just before the SDK ends a server, so no clock decides when.
HANGING = """
import os, runpy, sys, agent, anyio, mcp.client.stdio as sdk
from lessons.scripted import ScriptedModel, call
agent.connect = lambda model: ScriptedModel(call("s__hang"))
sdk.PROCESS_TERMINATION_TIMEOUT = sdk.FORCE_KILL_TIMEOUT = 0.2  # how long a server is given
number = int(sys.argv.pop())
terminate = sdk.terminate_posix_process_tree

async def signal_and_terminate(*arguments):
    open("second-signal", "w").close()
    os.kill(os.getpid(), number)
    await anyio.sleep(0.3)
    await terminate(*arguments)

sdk.terminate_posix_process_tree = signal_and_terminate
runpy.run_module("lessons.mcp", run_name="__main__")
"""


@posix
@pytest.mark.parametrize(
    "name, fault, moment, status",
    [
        ("SIGINT", "stubborn", '"hang"', 130),
        ("SIGTERM", "lingering", '"hang"', -15),
        ("SIGHUP", "silent", "discover", -1),
    ],
)
def test_no_server_outlives_a_signal_or_a_second_one(name, fault, moment, status, request):
    number = getattr(signal, name)
    os.mkdir(fault)
    # The noisy one makes the SDK write to its log, which only a real process would show.
    flags = save({"s": old(fault=fault) | {"cwd": fault}, "t": old(fault="noisy")})
    flags += ["--mcp-trust", "s", "--quiet", "wait", str(number.value)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen([sys.executable, "-c", HANGING, *flags], **pipes)
    request.addfinalizer(process.kill)
    wait_for(lambda: moment in received(fault))
    process.send_signal(number)
    assert process.communicate(timeout=120) == (b"", b"")
    assert process.returncode == status and Path("second-signal").exists()
