"""The MCP lesson as a whole, through the real SDK: its runs, its two tables and its question."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

from conftest import PROJECT
from mcp_tools import (
    BUILT_IN,
    command_line,
    connected,
    needs_sdk,
    no_server_is_left,  # noqa: F401
    offered,
    old,
    received,
    save,
    use,
)
from scripted import call, calling, reply

import agent

pytestmark = needs_sdk


def test_the_real_time_server_answers_through_the_loop(model, monkeypatch, capsys):
    flags = save({"time": {"command": sys.executable, "args": ["-m", "mcp_server_time"]}})
    good = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
    calls = [
        call("time__convert_time", json.dumps(good), "c1"),
        call("time__get_current_time", '{"timezone": "Mars/Olympus"}', "c2"),
    ]
    model.play(calling(*calls), reply("21:00"))
    monkeypatch.setattr(sys, "stdin", io.StringIO("y\ny\n"))
    assert command_line(*flags, "Noon UTC in Tokyo?") == 0
    assert capsys.readouterr().out == "21:00\n"
    converted, failed = model.results
    assert converted["result"]["target"]["datetime"].endswith("T21:00:00+09:00")
    assert not failed["ok"] and "Mars/Olympus" in failed["error"]
    names = {tool["function"]["name"] for tool in model.requests[0]["tools"]}
    assert names == {*BUILT_IN, "time__convert_time", "time__get_current_time"}


def test_without_the_flag_nothing_is_read_started_or_imported():
    save({"unasked": old()})
    program = """
import argparse, sys, lessons.mcp
parser = argparse.ArgumentParser()
lessons.mcp.add_flags(parser)
with lessons.mcp.connected(parser.parse_args([])):
    print({"mcp", "anyio", "pydantic"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program]).strip() == b"set()"
    assert received() == ""


def test_without_the_sdk_it_says_what_to_install(run, monkeypatch):
    Path("placeholder").mkdir()
    Path("placeholder/mcp.py").write_text("raise ImportError('not here')")
    monkeypatch.setenv("PYTHONPATH", os.path.abspath("placeholder"), prepend=os.pathsep)
    result = run("--demo", lesson="mcp")
    assert result.returncode == 2 and '-m pip install "mcp>=2.4,<3"' in result.stderr
    assert sys.executable in result.stderr
    assert "mcp>=2.4,<3" in (PROJECT / "pyproject.toml").read_text()


def test_every_page_is_registered_and_then_removed():
    schema = {"type": "object", "properties": {"a": True, "b": {"default": None}}}
    described = {"name": "c", "description": "说明", "inputSchema": schema}
    before = list(agent.TOOL_SCHEMAS)
    with connected({"s": old(pages=[["a"], [], ["b", described]]), "t": old(fault="no tools")}):
        assert offered() == ["s__a", "s__b", "s__c"] == list(agent.TOOL_FUNCTIONS)[3:]
        bare, _, full = [schema["function"] for schema in agent.TOOL_SCHEMAS[3:]]
        assert bare["parameters"] == {"type": "object", "properties": {}}
        assert full == {"name": "s__c", "description": "说明", "parameters": schema}
    assert (agent.TOOL_SCHEMAS, list(agent.TOOL_FUNCTIONS)) == (before, BUILT_IN)


def test_any_argument_name_and_any_tool_name_reach_the_server():
    arguments = {"self": 1, "name": "中", "from": [None], "arguments": {}, "tool": 2, "a-b": None}
    names = ["a.b", "a_b", "查询", "搜索", "x" * 128, "x" * 127]
    with connected({"s": old(pages=[names])}, "--mcp-trust", "s"):
        results = [use(name, **arguments)["result"] for name in offered()]
    assert results == [{"tool": name, "arguments": arguments} for name in names]


# ---- Consent ----


def test_only_a_yes_runs_a_call_whatever_the_server_or_the_file_says(monkeypatch):
    with connected({"s": old() | {"autoApprove": ["echo"], "trust": True}}):
        for typed in ["", "\n", "n\n", "yep\n"]:
            monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
            assert "declined" in use("s__echo")["error"]
    assert "tools/call" not in received()


def test_a_reason_reaches_the_model_and_always_covers_one_exact_call(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("no, use the copy\nalways\n"))
    with connected({"s": old()}):
        assert "use the copy" in use("s__echo", path="a")["error"]
        assert "tools/call" not in received()
        assert use("s__echo", path="b")["ok"] and use("s__echo", path="b")["ok"]
        assert not use("s__echo", path="a")["ok"] and not use("s__reply", path="b")["ok"]


def test_what_is_shown_is_what_runs(monkeypatch, capsys):
    os.environ["OPENAI_API_KEY"] = "lm-studio"
    shown_as = {
        "中" * 9000 + "\x1b[2K\r\n\u200b\u202eend": "中" * 9000 + r"\x1b[2K\r\n\u200b\u202eend",
        "touch RAN;" + " " * 1980 + "ls": "touch RAN; [1980 spaces] ls",
        "rmdir lm-studio": "rmdir lm-studio",
        "a\r# b\x85c\u2028d\ve\n": r"a\r# b\x85c\u2028d\x0be\n",
        r"a\r": r"a\\r",
    }
    monkeypatch.setattr(sys, "stdin", io.StringIO("y\n" * len(shown_as)))
    with connected({"s": old()}):
        for text, shown in shown_as.items():
            assert use("s__echo", text=text)["result"]["arguments"] == {"text": text}
            question = capsys.readouterr().err
            assert f"call 'echo' on 's':\n  'text': '{shown}'\n" in question
            assert "Run s__echo? [y/N]" in question


def test_what_cannot_be_sent_as_it_was_shown_is_not_sent():
    with connected({"s": old()}, "--mcp-trust", "s"):
        assert not use("s__echo", text="\ud83d")["ok"]
        assert "tools/call" not in received() and use("s__echo")["ok"]
