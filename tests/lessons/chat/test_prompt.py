"""The chat's prompt, on a pseudo-terminal."""

import io
import os
from pathlib import Path
from unittest import mock

import pytest
from scripted import reply

from lessons.chat.prompt import read_lines

LEFT, UP, BACKSPACE = "\x1b[D", "\x1b[A", "\x7f"


@pytest.fixture
def chat(model, terminal):
    model.play(reply("ANSWER"))
    child = terminal("--quiet", lesson="chat")
    child.expect("you>")
    return child


def ask(child, keys):
    child.send(keys + "\r")
    child.expect("ANSWER")
    child.expect("you>")


def questions(model):
    return [request["messages"][-1]["content"] for request in model.requests]


def test_editing_recall_and_paste(model, chat):
    code = "    def f():\r        return 1\r\r    f()"
    ask(chat, f"ac{LEFT}b")
    ask(chat, f"{UP}d")
    ask(chat, f"你好吗{BACKSPACE}啊")
    ask(chat, f"\x1b[200~{code}\x1b[201~")
    assert questions(model) == ["abc", "abcd", "你好啊", code.replace("\r", "\n")]


def test_ctrl_c_clears_a_half_typed_line(model, chat):
    chat.send("half")
    chat.expect("half")
    chat.send("\x03")
    chat.expect_exact("\x1b[?2004h")  # the next prompt is listening
    ask(chat, "whole")
    assert questions(model) == ["whole"]


@pytest.mark.parametrize("keys, status", [("/exit\r", 0), ("\x04", 0), ("\x03", 130)])
def test_ways_to_leave(chat, keys, status):
    chat.send(keys)
    assert "Traceback" not in chat.read() and chat.wait() == status


def test_without_the_library_each_line_is_a_question(model, terminal):
    Path("sitecustomize.py").write_text("import sys; sys.modules['prompt_toolkit'] = None")
    os.environ["PYTHONPATH"] += os.pathsep + os.getcwd()
    model.play(reply("ANSWER"))
    child = terminal("--quiet", lesson="chat")
    child.expect("you> ")
    assert "\x1b" not in child.before
    ask(child, "plain")
    assert questions(model) == ["plain"]


@pytest.mark.windows
def test_a_console_that_the_library_refuses_is_read_plainly(monkeypatch):
    """So it is on Windows, when the output goes to a file."""
    output = pytest.importorskip("prompt_toolkit.output")
    monkeypatch.setattr(output, "create_output", mock.Mock(side_effect=Exception("No console")))
    monkeypatch.setattr("sys.stdin", mock.Mock(readline=io.StringIO("hi\n").readline))
    monkeypatch.setattr("sys.stderr", mock.Mock())
    assert list(read_lines("")) == ["hi"] and output.create_output.called
