import json
import os
import sys
from pathlib import Path

import pytest
from scripted import asks, calling, check_alternation, chunk, reply, says, stream

WRITE = ("write_file", {"path": "a.py", "content": "new"})
READ = ("read_file", {"path": "a.py"})


def test_with_only_a_root_it_is_a_read_only_reviewer(model, run):
    Path("a.py").write_text("old")
    model.play(asks(WRITE, READ), says("Fine."))
    result = run("--root", ".", lesson="assistant", input="Review it\n")
    assert (result.returncode, result.stdout) == (0, "Fine.\n")
    assert "unknown tool" in model.results[0]["error"] and model.results[1]["result"] == "1|old"


def test_a_resumed_chat_does_not_write_over_a_change_made_in_between(model, run):
    flags = "--quiet --root . --write --history chat.json".split()
    Path("a.py").write_text("old")
    model.play(asks(READ), says("Read."))
    run(*flags, lesson="assistant", input="read it\n")
    Path("a.py").write_text("the user's change")
    model.play(asks(WRITE), says("Refused."))
    run(*flags, lesson="assistant", input="now write it\n")
    assert Path("a.py").read_text() == "the user's change" and not model.results[-1]["ok"]


def test_an_unreadable_agents_file_is_refused(model, run):
    Path("AGENTS.md").write_text("用制表符", "gbk")
    model.play(says("Fine."))
    result = run("--quiet", "--root", ".", lesson="assistant", input="hi\n")
    assert (result.returncode, model.requests) == (2, []) and "save it as UTF-8" in result.stderr


def test_everything_at_once(model, run):
    command = ("run_command", {"command": "echo ran"})
    model.play(asks(WRITE, READ, command), says("One."), reply("GIST"), says("Two."))
    flags = "--root . --write --shell --budget 500 --history chat.json --quiet".split()
    flags += ["--system", "Be brief."]  # the coding prompt alone would pass that budget
    result = run(*flags, lesson="assistant", input="first\ny\nsecond\n")
    assert (result.returncode, result.stdout) == (0, "One.\nTwo.\n")
    assert [request.get("stream") for request in model.requests] == [True, True, False, True]
    assert "GIST" in model.messages[1]["content"] and model.results == []
    saved = json.loads(Path("chat.json").read_bytes())
    assert len(saved) == 9 and "1|new" in saved[4]["content"] and "ran" in saved[5]["content"]


def test_with_quiet_each_call_is_followed_by_how_it_went(model, run):
    Path("a.py").write_text("one\ntwo\n")
    long = ("calculate", {"expression": "1+" * 200 + "\n\x1b1"})
    model.play(asks(READ, long, ("get_current_time", {})), says("Fine."))
    os.environ["COLUMNS"] = "80"
    lines = run("--quiet", "--root", ".", "hi", lesson="assistant").stderr.splitlines()
    assert lines[:2] == ['> read_file {"path": "a.py"}', "  ok: 2 lines"]
    assert lines[3].startswith("  failed: ValueError") and lines[5].startswith("  ok: 20")
    assert len(lines) == 7 and max(map(len, lines)) < 80 and "\x1b" not in "".join(lines)


def test_a_command_shows_its_exit_status_and_last_lines(model, run):
    Path("count.py").write_text("for n in range(20): print(n)\nraise SystemExit(7)")
    model.play(asks(("run_command", {"command": f'"{sys.executable}" count.py'})), says("Fine."))
    err = run("--quiet", "--root", ".", "--shell", "go", lesson="assistant", input="y\n").stderr
    assert err.splitlines()[-7:-1] == ["  exit status 7", *(f"  | {n}" for n in range(15, 20))]


@pytest.mark.parametrize("flags, steps", [("", 8), ("--root .", 30), ("--root . --max-steps 8", 8)])
def test_the_step_cap(model, run, flags, steps):
    model.play(calling())
    assert run("--quiet", *flags.split(), "go", lesson="assistant").returncode == 3
    assert len(model.requests) == steps


def test_undo_reaches_back_over_a_continue(model, run):
    model.play(asks(WRITE), asks(("write_file", {"path": "b.py", "content": "new"})))
    flags = "--quiet --root . --write --max-steps 1".split()
    out = run(*flags, lesson="assistant", input="go\ncontinue\n/undo\n").stdout
    assert out.count("Removed") == 2 and not list(Path().glob("*.py"))


def test_no_search_neither_offers_nor_runs_it(model, run):
    model.play(asks(("web_search", {})), says("Fine."))
    run("--no-search", "go", lesson="assistant")
    assert "web_search" not in json.dumps(model.requests[0]["tools"])
    assert "unknown tool" in model.results[0]["error"]


def test_undo_puts_the_file_back_and_tells_the_model(model, run):
    Path("a.py").write_bytes(b"old\r\n")
    model.play(asks(READ), asks(WRITE), says("Done."), says("I see."))
    result = run(
        "--quiet", "--root", ".", "--write", lesson="assistant", input="go\n/undo\n/undo\nso?\n"
    )
    assert (
        Path("a.py").read_bytes() == b"old\r\n" and "only the last turn that wrote" in result.stdout
    )
    assert "/undo" in model.messages[-3]["content"] and "a.py" in model.messages[-3]["content"]
    check_alternation(model.messages)


def test_undo_owns_up_to_the_commands_of_that_turn(model, run):
    model.play(asks(WRITE, ("run_command", {"command": "echo > ran"})), says("Done."))
    flags = "--quiet --root . --write --shell".split()
    assert "NOT undone" in run(*flags, lesson="assistant", input="go\ny\n/undo\n").stdout
    assert os.listdir() == ["ran"]


@pytest.mark.parametrize("budget, is_written", [("100000", True), ("1500", False)])
def test_a_read_that_compaction_cut_does_not_count(model, run, budget, is_written):
    Path("a.py").write_text("".join(f"line_{n} = {n}\n" for n in range(900)))
    edit = ("edit_file", {"path": "a.py", "start_line": 450, "content": "new"})
    model.play(asks(READ), asks(edit), says("Done."))
    run("--root", ".", "--write", "--budget", budget, "--system", "Hi.", "go", lesson="assistant")
    assert ("line_449" in json.dumps(model.requests[1])) == is_written
    assert ("new" in Path("a.py").read_text()) == is_written


def test_the_key_in_an_ordinary_file_is_not_sent(model, run):
    os.environ["OPENAI_API_KEY"] = key = "sk-" + "a1b2c3d4" * 4
    Path("a.py").write_text(f"KEY = '{key}'")
    model.play(asks(READ, ("search_files", {"pattern": "KEY"})), says("Fine."))
    run("--root", ".", "go", lesson="assistant")
    assert key not in json.dumps(model.requests) and "[API key]" in model.results[0]["result"]


def test_a_y_typed_at_the_prompt_approves_nothing(model, terminal):
    model.play(asks(("run_command", {"command": "echo > ran"})), says("Over."))
    child = terminal("--quiet", "--root", ".", "--shell", lesson="assistant")
    child.expect("you>")
    child.send("go\ry\r")
    child.expect_exact("[y/N]")
    child.send("n\r")
    child.expect("Over")
    assert not Path("ran").exists()


def test_an_mcp_tool(model, run, home):
    pytest.importorskip("mcp")
    server = {"command": sys.executable, "args": [str(home / "lessons/mcp/server.py")]}
    Path("mcp.json").write_text(json.dumps({"mcpServers": {"mine": server}}))

    def call_the_last_tool(request):
        name = request["tools"][-1]["function"]["name"]
        return asks((name, {"text": "strawberry", "letter": "r"}))

    model.play(call_the_last_tool, says("Fine."))
    result = run("--quiet", "--mcp", "mcp.json", lesson="assistant", input="go\ny\n")
    assert result.stdout == "Fine.\n" and model.results[0]["ok"]


def test_it_is_calm_unless_asked_for_the_trace(model, run):
    Path("a.py").write_text("old")
    for flags, has_trace in [([], False), (["--quiet"], False), (["--trace"], True)]:
        model.play(asks(READ), says("Fine."))
        screen = run(*flags, "--root", ".", "Review it", lesson="assistant").stderr
        assert ("| INFO |" in screen) is has_trace and ("> read_file" in screen) is not has_trace


def test_each_turn_ends_with_its_own_tokens_and_a_subagents(model, run):
    usage = {"choices": [], "usage": {"prompt_tokens": 1000, "completion_tokens": 20}}
    counted = stream(chunk(content="Done."), usage)
    model.play(asks(("delegate", {"task": "Look"})), reply("Nothing."), counted)
    screen = run("--root", ".", lesson="assistant", input="one\ntwo\n").stderr
    assert "[1,011 tokens in, 27 out, and more in 1 with no count]" in screen
    assert screen.endswith("[1,000 tokens in, 20 out]\n")
    assert model.requests[0]["stream_options"] == {"include_usage": True}
    assert "stream_options" not in model.requests[1]


def test_a_resumed_chat_says_how_much_and_shows_the_last_exchange(model, run):
    model.play(says("First."), says("Second."))
    assert "Resumed" not in run("--history", "c.json", lesson="assistant", input="a\nb\n").stderr
    screen = run("--history", "c.json", lesson="assistant").stderr
    assert "Resumed 5 messages, 2 of them yours" in screen and "you> b\nSecond." in screen
