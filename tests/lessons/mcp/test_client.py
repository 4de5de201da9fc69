"""Servers that do not start, hang or die."""

import os
import signal
import sys
from pathlib import Path

import pytest
from conftest import PROJECT
from mcp_tools import (
    command_line,
    connected,
    needs_sdk,
    no_server_is_left,  # noqa: F401
    old,
    parse,
    posix,
    read,
    received,
    refusal,
    save,
    use,
    wait_for,
)

import lessons.mcp

pytestmark = needs_sdk


def test_the_sample_file_starts_the_example_with_no_environment_activated(monkeypatch):
    os.environ["PATH"] = os.getcwd()  # there is no python here
    monkeypatch.chdir(PROJECT)
    with lessons.mcp.connected(parse("--mcp", "lessons/mcp/mcp.json", "--mcp-trust", "example")):
        assert use("example__count_letter", text="Mississippi", letter="S")["result"] == "4"


@posix
def test_the_python_on_the_path_comes_first_and_its_failure_is_still_shown():
    os.environ["PATH"] = os.getcwd()
    Path("python").touch(0o700)
    Path("python").write_text(f'#!/bin/sh\nexport WHOSE=theirs\nexec "{sys.executable}" "$@"')
    with connected({"s": old() | {"command": "python"}}, "--mcp-trust", "s"):
        assert use("s__environment")["result"]["WHOSE"] == "theirs"

    Path("python").write_text("#!/bin/sh\necho lacks a library >&2")
    error = str(refusal({"s": old(fault="crash") | {"command": "python"}}))
    assert "lacks a library" in error and sys.executable in error and "no token" in error


def test_a_server_that_does_not_start_is_named_and_the_others_work(capsys):
    servers = {"gone": {"command": "no-such-program --flag"}, "good": old(), "bad": {"url": 1}}
    with connected(servers, "--mcp-trust", "good"):
        assert use("good__echo")["ok"]
    said = capsys.readouterr().err
    assert "'gone' did not start" in said and "Is 'no-such-program --flag' installed?" in said
    assert "in the server 'bad'" in said and said.count("Warning") == 2


def test_it_is_an_error_if_none_starts():
    error = refusal({"s": old() | {"cwd": "nowhere"}, "gone": {"command": "no-such-program"}})
    assert "'s' did not start" in str(error) and "'gone' did not start" in str(error)


def test_a_crash_shows_the_last_words_and_no_more():
    error = str(refusal({"s": old(fault="crash")}))
    assert "'s' did not start" in error and error.endswith(r"\u001b[31mno token")
    assert len(error) < 500


def test_noise_never_reaches_the_terminal(model, capfd):
    assert command_line(*save({"s": old(fault="noisy")}), "--quiet", "hello") == 0
    assert capfd.readouterr() == ("done\n", "")


def test_a_start_that_never_ends_is_given_up(monkeypatch):
    monkeypatch.setattr("mcp.client.stdio.PROCESS_TERMINATION_TIMEOUT", 0.1)
    assert "past 100 pages" in str(refusal({"s": old(fault="endless")}))
    error = refusal({"s": old(fault="silent")}, "--mcp-timeout", "0.2")
    assert "'s' did not start: no reply in 0.2 seconds" in str(error)


def test_a_call_that_hangs_is_an_error_for_the_model(monkeypatch):
    servers = {"s": read(old())}
    with lessons.mcp.bridge.running(servers, 60) as [server]:
        monkeypatch.setattr(server._connection, "_timeout", 0.2)  # a start may need longer
        with pytest.raises(RuntimeError, match="'s' gave no result: no reply in 0.2 seconds"):
            server.call_tool("hang", {})
        monkeypatch.setattr(server._connection, "_timeout", 60)
        assert server.call_tool("echo", {})["content"]
        wait_for(lambda: "notifications/cancelled" in received())
        assert received().count('"initialize"') == 1


@pytest.mark.windows
def test_a_server_that_dies_is_started_for_the_next_call_and_no_call_is_repeated(capsys):
    with connected({"s": old(), "t": old()}, "--mcp-trust", "s", "--mcp-trust", "t"):
        error = use("s__die")["error"]
        assert "'s' gave no result: Connection closed" in error and "cheese" not in error
        assert "may or may not" in error and "out of cheese" in capsys.readouterr().err
        assert use("t__echo")["ok"]

        Path("stay-down").touch()
        assert "The call was not sent" in use("s__echo")["error"]
        Path("stay-down").unlink()
        assert use("s__echo")["ok"] and "'s' again" in capsys.readouterr().err
    assert (received().count('"die"'), received().count('"echo"')) == (1, 2)


def test_a_server_that_dies_between_calls_costs_no_call():
    servers = {"s": read(old())}
    with lessons.mcp.bridge.running(servers, 60) as [server]:
        [pid_file] = Path().glob("*.pid")
        os.kill(int(pid_file.stem), signal.SIGTERM)
        wait_for(server._connection.has_ended)
        assert server.call_tool("echo", {})["content"]
