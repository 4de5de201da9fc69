"""Wherever a tool cuts its output, no part of the key is left that could not be hidden."""

import io
import json
import os
import re
import sys

import pytest
from scripted import Raw, serve
from workspace_tools import ROOT, make_folders, posix, switch_on, use

import agent

KEY = "sk-QWERTYUIOPASDFGHJKL"
OFFSETS = [4, 12, len(KEY) - 4]


@pytest.fixture(autouse=True)
def folders(isolated):
    make_folders()
    os.environ["OPENAI_API_KEY"] = KEY


def across(place, offset):
    return b"." * (place - offset) + KEY.encode() + b"." * 100


def assert_no_part(result):
    saved = agent.printable(json.dumps(result))
    assert "...." in saved and not any(KEY[at : at + 4] in saved for at in range(len(KEY) - 3))


@pytest.mark.parametrize("offset", OFFSETS)
def test_reading(offset):
    switch_on("--root", "root")
    (ROOT / "a.txt").write_bytes(across(19_998, offset))
    first = use("read_file", path="a.txt")
    rest = use("read_file", path="a.txt", start_column=re.search(r"column=(\d+)", first)[1])
    assert_no_part([first, rest])
    assert rest.startswith("1|[API key]")
    (ROOT / "a.txt").write_bytes(across(100, offset))
    assert_no_part(use("read_file", path="a.txt", start_column=101))


@pytest.mark.parametrize("offset", OFFSETS)
def test_searching(offset):
    switch_on("--root", "root")
    (ROOT / "a.txt").write_bytes(across(200, offset))
    assert_no_part(use("search_files", pattern=r"\."))


@posix
@pytest.mark.parametrize("offset", OFFSETS)
def test_a_command(offset, monkeypatch):
    switch_on("--root", "root", "--shell")
    monkeypatch.setattr(sys, "stdin", io.StringIO("y\n"))
    end = KEY.encode() + b"." * (10_000 - offset)
    (ROOT / "a.txt").write_bytes(across(10_000, offset) + end)
    assert_no_part(use("run_command", command="cat a.txt"))


def test_no_write_loses_the_key_or_splits_it():
    switch_on("--root", "root", "--write")
    (ROOT / "a.txt").write_bytes(data := f'KEY = "{KEY}"\nDEBUG = 1\n'.encode())
    assert use("read_file", path="a.txt") == '1|KEY = "[API key]"\n2|DEBUG = 1\n'
    for name, arguments in [
        ("write_file", dict(content='KEY = "[API key]"\nDEBUG = 0\n')),
        ("edit_file", dict(start_line=1, content='TOKEN = "[API key]"')),
        ("replace_text", dict(old='KEY = "[API key]"', new='TOKEN = "[API key]"')),
    ]:
        assert "only stands for a hidden key" in use(name, path="a.txt", **arguments)
    assert "not in the file" in use("replace_text", path="a.txt", old="sk-", new="sk- ")
    assert (ROOT / "a.txt").read_bytes() == data
    use("replace_text", path="a.txt", old="KEY =", new="TOKEN =")
    assert (ROOT / "a.txt").read_bytes() == data.replace(b"KEY", b"TOKEN")


def test_a_response():
    switch_on("--allow-host", "127.0.0.1")
    with serve(lambda *_: Raw(across(20_000, 12))) as url:
        assert_no_part(use("http_request", url=url))
