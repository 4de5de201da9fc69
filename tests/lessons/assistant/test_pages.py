"""Memory and helpers, as the assistant has them: inside the workspace's fence."""

import json
import os
from pathlib import Path

import pytest
from scripted import asks, call, calling, reply, says

from lessons._demos import write_files

REMEMBER = ("remember", {"fact": "I live in Chengdu"})
DELEGATE = ("delegate", {"task": "Look around"})


def offered(request):
    return {each["function"]["name"] for each in request["tools"]}


def test_a_root_alone_reads_the_notes_and_adds_none(model, run):
    write_files({"app/MEMORY.md": "- I like tea\n"})
    model.play(asks(REMEMBER), says("Fine."))
    run("--root", "app", "go", lesson="assistant")
    assert "I like tea" in model.messages[0]["content"]
    assert "unknown tool" in model.results[0]["error"]


def test_a_fact_goes_to_the_root_and_into_the_next_run(model, run):
    write_files({"app/MEMORY.md": "- I like tea\n"})
    model.play(asks(REMEMBER), says("Fine."))
    run("--root", "app", "--write", "go", lesson="assistant")
    run("--root", "app", "go", lesson="assistant")
    assert "- I like tea\n- I live in Chengdu" in model.messages[0]["content"]
    assert os.listdir() == ["app"]


@pytest.mark.parametrize(
    "flags, typed", [("--deny MEMORY.md", ""), ("--confirm", "n\n"), ("", "/undo\n")]
)
def test_remember_is_a_write_like_any_other(model, run, flags, typed):
    Path("MEMORY.md").write_bytes(b"- I like tea\r\n")
    model.play(asks(REMEMBER), says("Fine."))
    run("--root", ".", "--write", *flags.split(), "go", lesson="assistant", input=typed)
    assert Path("MEMORY.md").read_bytes() == b"- I like tea\r\n"
    assert model.results[0]["ok"] == (not flags)
    assert ("I like tea" in json.dumps(model.requests)) == ("deny" not in flags)


def test_a_helper_can_only_look_and_only_inside_the_fence(model, run):
    write_files({"a.crt": "SECRET"})
    write = call("write_file", '{"path": "b.py", "content": "new"}', "c1")
    read = call("read_file", '{"path": "a.crt"}', "c2")
    model.play(asks(DELEGATE), calling(write, read), reply("Nothing."), says("Fine."))
    run(*"--root . --write --shell --deny a.crt --no-search go".split(), lesson="assistant")

    looking = {"list_dir", "read_file", "search_files", "find_files"}
    assert offered(model.requests[1]) <= looking | {"calculate", "get_current_time"}
    assert os.listdir() == ["a.crt"] and "SECRET" not in json.dumps(model.requests)
    assert model.results == [{"ok": True, "result": "Nothing."}]


def test_what_only_a_helper_has_read_cannot_be_written_over(model, run):
    write_files({"a.py": "old"})
    read = calling(call("read_file", '{"path": "a.py"}'))
    write = asks(("write_file", {"path": "a.py", "content": "new"}))
    model.play(asks(DELEGATE), read, reply("Short."), write, says("Fine."))
    run("--root", ".", "--write", "go", lesson="assistant")
    assert Path("a.py").read_text() == "old" and not model.results[-1]["ok"]


def test_the_cap_on_helpers_is_for_a_turn(model, run):
    six = asks(*[("delegate", {"task": f"Look at {n}"}) for n in range(6)])
    model.play(*[six, *[reply("Found.")] * 5, says("Fine.")] * 2)
    run("--root", ".", lesson="assistant", input="one\ntwo\n")
    assert [result["ok"] for result in model.results] == ([True] * 5 + [False]) * 2
