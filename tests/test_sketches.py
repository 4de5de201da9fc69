"""The short form at the top of a lesson is real code, so it has to run."""

import contextlib
import importlib
import io
import re
import subprocess
import sys
import textwrap

import openai
import pytest
from scripted import call, calling, chunk, reply, stream

import agent


def sketch(lesson, after="In short"):
    opening = importlib.import_module(f"lessons.{lesson}").__doc__
    return textwrap.dedent(re.search(rf"{after}.*:\n((?:\n|    .*\n)+)", opening)[1])


def test_replay(model, capsys):
    model.play(calling(), reply("It is 42."))
    exec(sketch("replay"), {"agent": agent})
    assert capsys.readouterr().out == "It is 42.\n" * 2 and len(model.requests) == 2


def test_chat(model, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("one\ntwo\n"))
    with contextlib.suppress(EOFError):
        exec(sketch("chat"), {"agent": agent})
    assert [message["content"] for message in model.messages[1:]] == ["one", "done", "two"]


def test_parallel(model):
    model.play(calling(call(), call(arguments='{"expression": "8*9"}', id="c2")), reply("done"))
    exec(sketch("parallel"), {"agent": agent})
    assert [result["result"] for result in model.results] == ["42", "72"]


def test_streaming(model, capsys):
    deltas = [eval(line) for line in sketch("streaming", "A call comes in").strip().splitlines()]
    model.play(stream(*[chunk(**delta) for delta in deltas]), stream(chunk(content="It is 42.")))
    client = openai.OpenAI(api_key="none")
    exec(sketch("streaming"), {"agent": agent, "client": client, "model": "scripted"})
    assert capsys.readouterr().out == "It is 42." and model.results[0]["result"] == "42"


def test_mcp(model, home):
    pytest.importorskip("mcp")
    model.play(calling(call("count_letter", '{"text": "berry", "letter": "r"}')), reply("2"))
    code = sketch("mcp", "anew for each")
    subprocess.run([sys.executable, "-c", code], cwd=home, check=True)
    assert model.results == [{"ok": True, "result": "2"}]


def test_assistant(model, capsys):
    names = vars(importlib.import_module("lessons.streaming")) | vars(agent)
    names["Compactor"] = importlib.import_module("lessons.compaction").Compactor
    names["run_parallel"] = importlib.import_module("lessons.parallel").run_parallel
    names |= {"question": "Go", "messages": [], "ask": agent.connect()}
    model.play(calling(), stream(chunk(content="It is 42.")))
    exec(sketch("assistant", "That comes"), names)
    assert capsys.readouterr().out == "It is 42.\n" and model.results[0]["result"] == "42"
