"""The question that comes before a command, a write or an MCP call."""

import io
import os
import sys

import pytest

from lessons._shared.safety.consent import require, visible


def agrees(what, question):
    try:
        require(what, question)
    except PermissionError:
        return False
    return True


@pytest.fixture
def typing(monkeypatch):
    return lambda text: monkeypatch.setattr(sys, "stdin", io.StringIO(text))


@pytest.mark.parametrize("answer", ["y", "Y", " yes ", "", "n", "yellow", "yes, but", "always"])
def test_only_a_plain_yes_agrees(answer, typing, capsys):
    typing(f"{answer}\n")
    assert agrees("this", "Do it?") == (answer in ["y", "Y", " yes "])
    assert capsys.readouterr() == ("", "this\nDo it? [y/N] \n")


@pytest.mark.parametrize("answer", ["no, use uv", "不要，用 uv"])
def test_a_reason_is_passed_on(answer, typing):
    typing(f"{answer}\n")
    with pytest.raises(PermissionError, match=f"declined, and said: {answer}$"):
        require("pip install x", "Run it?")


def test_always_is_for_that_very_thing(typing, capsys):
    always = set()
    typing("always\n")
    for _ in range(2):
        require("ls", "Run it?", always=always)
    shown = capsys.readouterr().err
    assert (shown.count("ls\n"), shown.count("[y/N]")) == (2, 1)
    for what, question in [("ls ", "Run it?"), ("ls; rm x", "Run it?"), ("ls", "Send it?")]:
        with pytest.raises(PermissionError):
            require(what, question, always=always)


def test_a_notebook_answers_through_input(typing, monkeypatch):
    typing("")
    monkeypatch.setattr("builtins.input", lambda: "y")
    assert agrees("this", "Do it?")


def test_a_closed_stdin_is_a_no(typing, monkeypatch):
    typing("y\n")
    sys.stdin.close()
    assert not agrees("this", "Do it?")
    monkeypatch.setattr(sys, "stdin", None)
    assert not agrees("this", "Do it?")


@pytest.mark.parametrize(
    "line, shown",
    [
        ("a\r\nb\x1b[2K", r"a\r\nb\x1b[2K"),
        ("a\u200b\u202e\xa0# b", r"a\u200b\u202e\xa0# b"),
        ("a;" + " " * 1980 + "b", "a; [1980 spaces] b"),
        ("a \\  ", "a \\ [2 spaces] "),
        ("\t中文 'C:\\new'", "\t中文 'C:\\new'"),
    ],
    ids=range(5),
)
def test_what_the_eye_would_miss_is_spelled_out(line, shown):
    assert visible(line) == shown


def test_only_a_real_key_is_hidden_and_that_is_said(typing, capsys):
    typing("")
    os.environ.update(OPENAI_API_KEY="lm-studio", DEEPSEEK_API_KEY="sk-a-real-secret")
    agrees("rmdir lm-studio", "Run it?")
    assert capsys.readouterr().err.startswith("rmdir lm-studio\nRun it?")
    agrees("echo sk-a-real-secret", "Run it?")
    assert capsys.readouterr().err.startswith("echo [API key]\nTHIS HOLDS YOUR REAL API KEY")


@pytest.mark.parametrize(
    "what, too_tall",
    [("x" * 1500, False), ("x" * 2000, True), ("中" * 1000, True), ("\n" * 30, True)],
    ids=range(4),
)
def test_the_question_says_if_the_start_has_scrolled_away(what, too_tall, typing, monkeypatch):
    typing("")
    os.environ.update(COLUMNS="80", LINES="24")
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    sys.stderr.isatty = lambda: True
    agrees(what, "Run it?")
    assert ("OFF THE SCREEN" in sys.stderr.getvalue()) == too_tall
