"""The workspace tools, on temporary folders and loopback servers that these tests start."""

import argparse
import io
import itertools
import json
import os
import select
import sys
import time
import tracemalloc
from pathlib import Path

import pytest
from scripted import Raw, serve

import agent
from lessons import workspace

posix = pytest.mark.skipif(os.name == "nt", reason="needs links, pipes or a POSIX shell")
ROOT = Path("root")


@pytest.fixture(autouse=True)
def folders(isolated):
    names = "a.txt .env .env.local prod.env sub/.env .git/config secret/x secrets/x ../root2/x"
    ROOT.mkdir()
    for name in names.split():
        (ROOT / name).parent.mkdir(exist_ok=True)
        (ROOT / name).write_bytes(b"one\ntwo\nthree\n")


def switch_on(*flags):
    parser = argparse.ArgumentParser()
    workspace.add_flags(parser)
    workspace.register(parser.parse_args(flags))


def use(name, **arguments):
    result = json.loads(agent.execute_tool(name, arguments))
    return result["result"] if result["ok"] else f"ERROR {result['error']}"


def peak_memory(action):
    tracemalloc.start()
    try:
        return action(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "flags, names",
    [
        ("", ""),
        ("--root root", "list_dir read_file"),
        ("--root root --write", "list_dir read_file write_file edit_file"),
        ("--root root --shell", "list_dir read_file run_command"),
        ("--allow-host 127.0.0.1", "http_request"),
    ],
)
def test_a_tool_that_is_off_is_neither_offered_nor_run(flags, names):
    switch_on(*"--root root --write --shell --allow-host 127.0.0.1".split())
    switch_on(*flags.split())
    offered = [schema["function"]["name"] for schema in agent.TOOL_SCHEMAS]
    assert offered[3:] == list(agent.TOOL_FUNCTIONS)[3:] == names.split()


@pytest.mark.parametrize(
    "flags", ["--write", "--root nowhere", "--allow-host http://127.0.0.1/", "--timeout 0"]
)
def test_wrong_flags(flags):
    with pytest.raises(agent.AgentError, match=flags.split()[0]) as raised:
        switch_on(*flags.split())
    assert raised.value.status == 2


def test_a_deny_that_names_nothing_is_pointed_out(capsys):
    switch_on("--root", "root", "--deny", "root/secret")
    assert "Relative paths start at the root" in capsys.readouterr().err


def assert_fenced(path):
    results = [use("read_file", path=path), use("list_dir", path=path)]
    results += [use("write_file", path=path, content="x")]
    results += [use("edit_file", path=path, start_line=1, content="x")]
    assert all(result.startswith("ERROR PermissionError") for result in results), results


@pytest.mark.parametrize(
    "path",
    "../root2/x sub/../../root2/new {here}/root2/x .. .env .ENV .env. .env::$DATA .env.local "
    "prod.env sub/.env .git .git/config .git/hooks/new secret secret/x SECRET/x".split(),
)
def test_paths_that_are_fenced_off(path):
    switch_on("--root", "root", "--write", "--deny", "secret", "--allow", "secret/x")
    assert_fenced(path.format(here=Path.cwd()))


@posix
def test_links_are_resolved_first():
    links = {"out": "../root2", "dangling": "../root2/new", "alias": ".env", "loop": "loop"}
    for name, target in {**links, "in": "a.txt", ".env.link": "a.txt"}.items():
        (ROOT / name).symlink_to(target)
    os.mkfifo(ROOT / "pipe")
    switch_on("--root", "root", "--write")
    for path in ["out/x", "out/../root2/x", "dangling", "alias", "loop/../out/x", ".env.link"]:
        assert_fenced(path)
    assert "not a file" in use("read_file", path="pipe")
    use("write_file", path="in", content="new")
    assert (ROOT / "in").is_symlink() and (ROOT / "a.txt").read_text() == "new"
    assert os.listdir("root2") == ["x"]


def test_allow_adds_and_deny_takes_no_more_than_it_names():
    switch_on("--root", "root", "--allow", "../root2", "--allow", ".git", "--deny", "secret")
    for path in ["../root2/x", ".git/config", "secrets/x", str(Path.cwd() / "root/a.txt")]:
        assert use("read_file", path=path, end_line=1) == "1|one\n"
    assert use("list_dir") == [".git/", "a.txt", "secrets/", "sub/"]


def test_reading():
    switch_on("--root", "root")
    assert use("read_file", path="a.txt", start_line=2, end_line=9) == "2|two\n3|three\n"
    assert "only 3 lines" in use("read_file", path="a.txt", start_line=4)
    assert "count from 1" in use("read_file", path="a.txt", start_line=0)
    (ROOT / "a.txt").write_bytes("\ufeff一\r\n".encode() + b"x" * 50_000 + b"\r\nend")
    assert use("read_file", path="a.txt", end_line=1) == "1|一\n"
    assert use("read_file", path="a.txt", start_line=3) == "3|end"


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_another_encoding_is_refused_and_not_garbled(encoding):
    switch_on("--root", "root", "--write")
    (ROOT / "a.txt").write_bytes(data := "你好\n".encode(encoding))
    assert "not UTF-8" in use("read_file", path="a.txt")
    assert "not UTF-8" in use("edit_file", path="a.txt", start_line=1, content="x")
    assert (ROOT / "a.txt").read_bytes() == data


@posix
def test_huge_files_and_folders_are_bounded():
    switch_on("--root", "root", "--write")
    with (ROOT / "huge").open("wb") as file:
        file.truncate(2**31)  # sparse: one line of 2 GB that takes no disk
    text, peak = peak_memory(lambda: use("read_file", path="huge"))
    assert "[cut in line 1" in text and peak < 2_000_000
    assert "too large" in use("edit_file", path="huge", start_line=1, content="")
    for number in range(600):
        (ROOT / "sub" / f"{number:03}").touch()
    assert use("list_dir", path="sub")[499:] == ["499", "[cut: only the first 500 names are shown]"]


@pytest.mark.parametrize(
    "before, edit, after",
    [
        ("a\nb\nc\n", dict(start_line=2, content="x\ny"), "a\nx\ny\nc\n"),
        ("a\r\nb\r\nc\r\n", dict(start_line=1, end_line=2, content="x\ny\n"), "x\r\ny\r\nc\r\n"),
        ("a\nb\r\nc\n", dict(start_line=2, content="x"), "a\nx\r\nc\n"),
        ("a\nb\n", dict(start_line=1, content=""), "b\n"),
        ("a\r\nb", dict(start_line=2, content="x\ny\n"), "a\r\nx\r\ny"),
        ("a\r\nb", dict(start_line=3, content="x", mode="insert"), "a\r\nb\r\nx"),
        ("\ufeffa\n", dict(start_line=1, content="中", mode="insert"), "\ufeff中\na\n"),
        ("a\x0c\u2028\nb\n", dict(start_line=2, content="x"), "a\x0c\u2028\nx\n"),
        ("", dict(start_line=1, content="x", mode="insert"), "x\n"),
        ("a\n", dict(start_line=2, content="x"), None),
        ("a\n", dict(start_line=0, content="x"), None),
        ("a\nb\n", dict(start_line=2, end_line=1, content="x"), None),
        ("a\n", dict(start_line=3, content="x", mode="insert"), None),
    ],
)
def test_editing(before, edit, after):
    switch_on("--root", "root", "--write")
    (ROOT / "a.txt").write_bytes(before.encode())
    assert use("edit_file", path="a.txt", **edit).startswith("ERROR") == (after is None)
    assert (ROOT / "a.txt").read_bytes().decode() == (after or before)


@posix
def test_writing_makes_folders_keeps_the_mode_and_is_atomic(monkeypatch):
    switch_on("--root", "root", "--write")
    use("write_file", path="new/b", content="old")
    (path := ROOT / "new/b").chmod(0o750)
    use("write_file", path="new/b", content="中\r\n")
    assert "not a file" in use("write_file", path=".", content="")
    monkeypatch.setattr(os, "fsync", lambda _: os.close(-1))
    assert use("write_file", path="new/b", content="lost").startswith("ERROR")
    assert (path.read_bytes().decode(), path.stat().st_mode & 0o777) == ("中\r\n", 0o750)
    assert os.listdir(path.parent) == ["b"]


@pytest.fixture
def shell(monkeypatch):
    def shell(command, answer="y\n", timeout="30"):
        switch_on("--root", "root", "--shell", "--timeout", timeout)
        monkeypatch.setattr(sys, "stdin", io.StringIO(answer))
        return use("run_command", command=command)

    return shell


@pytest.mark.parametrize("answer", ["", "\n", "n\n", "yellow\n"])
def test_a_command_is_shown_whole_and_needs_a_yes(shell, capsys, answer):
    assert "declined" in shell("echo > ran\r\x1b[2K\nls", answer)
    question = capsys.readouterr().err
    assert r"echo > ran\r\x1b[2K\nls" in question and "not confined" in question
    assert not (ROOT / "ran").exists()


@posix
def test_a_command_runs_in_the_root_without_keys(shell):
    os.environ.update(OPENAI_API_KEY="sk-hidden-1", QWEN_API_KEY="hidden", X="Bearer sk-hidden-1")
    result = shell('cat a.txt -; echo "$OPENAI_API_KEY$QWEN_API_KEY$X." >&2; exit 3')
    assert result == {"exit_status": 3, "output": "one\ntwo\nthree\n.\n"}


@posix
@pytest.mark.parametrize("ending, status", [("wait", None), ("true", 0)])
def test_children_end_with_the_command(shell, ending, status):
    os.mkfifo(ROOT / "pipe")
    with open(os.open(ROOT / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        result = shell(f"exec 3>pipe; sleep 60 & {ending}", timeout="1")
        assert result["exit_status"] == status
        assert select.select([pipe], [], [], 10)[0] and pipe.read() == b"", "a child holds the pipe"


@posix
def test_endless_output_is_bounded(shell):
    shell("true")
    result, peak = peak_memory(lambda: shell("yes", timeout="0.5"))
    assert result["output"].endswith("[cut after 20000 bytes]") and peak < 2_000_000
    assert "timed out" in result["note"]


@pytest.fixture
def sites():
    """Two loopback sites, of which only the first is allowed."""
    seen = []

    def respond(request, body):
        seen.append((request.command, request.path, request.headers["X-Token"], body))
        route, _, target = request.path[1:].partition("?")
        if route.isdigit():
            return Raw(status=int(route), headers={"Location": target or request.path})
        pieces = {
            "endless": itertools.repeat(b"x" * 65536, 100_000),
            "drip": (time.sleep(0.02) or b"x" for _ in range(1000)),
        }
        return Raw(pieces.get(route, "你好".encode("gbk")), 404, "text/plain; charset=gbk")

    with serve(respond) as first, serve(respond) as second:
        switch_on("--allow-host", first.removeprefix("http://"))
        yield first, second, seen


@pytest.mark.parametrize("method", "GET HEAD POST PUT DELETE OPTIONS".split())
def test_a_request(sites, method):
    url, _, seen = sites
    got = use(
        "http_request", url=f"{url}/中?a=b c", method=method, headers={"X-Token": "t"}, body="中"
    )
    assert seen == [(method, "/%E4%B8%AD?a=b%20c", "t", "中".encode())]
    assert (got["status"], got["body"]) == (404, "" if method == "HEAD" else "你好")
    assert "Content-Type: text/plain" in got["headers"]


def test_other_hosts_schemes_and_methods_are_refused(sites):
    first, second, seen = sites
    file = (ROOT / "a.txt").absolute().as_uri()
    tricks = [f"{first}@{second.removeprefix('http://')}", first.replace("127.0.0.1", "localhost")]
    for url in [second, file, first.replace("http", "ftp"), *tricks]:
        assert "PermissionError" in use("http_request", url=url)
        assert "PermissionError" in use("http_request", url=f"{first}/302?{url}")
    assert "PermissionError" in use("http_request", url=first, headers={"HOST": "localhost"})
    assert "ValidationError" in use("http_request", url=first, method="TRACE")
    assert len(seen) == 5 and all(path.startswith("/302?") for _, path, *_ in seen)


def test_redirects(sites):
    first, second, seen = sites
    switch_on("--allow-host", "127.0.0.1")
    post = dict(method="POST", headers={"X-Token": "t"}, body="b")
    use("http_request", url=f"{first}/307?/same", **post)
    use("http_request", url=f"{first}/303?{second}/other", **post)
    assert seen[1::2] == [("POST", "/same", "t", b"b"), ("GET", "/other", None, b"")]
    assert "more than 5 redirects" in use("http_request", url=f"{first}/302")


def test_endless_and_dripping_replies_are_bounded(sites):
    result, peak = peak_memory(lambda: use("http_request", url=f"{sites[0]}/endless"))
    assert result["body"] == "x" * 20_000 + "\n[cut after 20000 bytes]" and peak < 2_000_000
    switch_on("--allow-host", "127.0.0.1", "--timeout", "0.2")
    assert "timed out" in use("http_request", url=f"{sites[0]}/drip")
