"""With nobody at the keyboard: --once, and --sandbox on the real bubblewrap."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from scripted import asks, calling, says

from lessons._demos import write_files


def runs(command):
    return asks(("run_command", {"command": command}))


def test_with_once_piped_text_is_part_of_the_question_and_no_approval(model, run):
    model.play(runs("echo > ran"), says("Fine."))
    result = run("--root", ".", "--shell", "--once", "go", lesson="assistant", input="y\n+你好\n")
    assert (result.returncode, len(model.requests), os.listdir()) == (1, 2, [])
    assert model.messages[1]["content"] == "go\n\ny\n+你好"


def test_with_once_piped_text_past_the_limit_is_refused(model, run):
    result = run("--once", "go", lesson="assistant", input="y\n" * 400_000)
    assert (result.returncode, model.requests) == (2, [])


def test_once_exits_with_the_turns_status(model, run):
    model.play(calling())
    assert run("--once", "go", lesson="assistant", input="/exit\n").returncode == 3


def test_a_pipe_of_yeses_is_not_a_pipe_of_questions(model, run):
    run("Fix it", lesson="assistant", input="y\n" * 300)
    assert len(model.requests) <= 2


def test_the_last_word_is_that_nobody_was_there(model, run):
    model.play(runs("echo > ran"), says("All tested."))
    result = run("--quiet", "--root", ".", "--shell", "go", lesson="assistant")
    assert "nobody was there" in result.stderr.splitlines()[-1] and os.listdir() == []
    assert result.returncode == 1


@pytest.mark.parametrize("flags", ["--once", "--root . --sandbox go"])
def test_a_flag_that_lacks_its_partner_is_refused(model, run, flags):
    result = run(*flags.split(), lesson="assistant")
    assert (result.returncode, model.requests) == (2, []) and "needs" in result.stderr


def test_with_no_bubblewrap_nothing_is_asked_or_run(model):
    program = """
import sys, lessons.assistant, lessons.sandbox
lessons.sandbox.BWRAP = "/nowhere/bwrap"
sys.exit(lessons.assistant.main())
"""
    command = [sys.executable, "-c", program, *"--root . --shell --sandbox --once go".split()]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, model.requests) == (2, []) and "WSL2" in result.stderr


@pytest.fixture
def confined(bubblewrap, model, run, tmp_path):
    os.environ["HOME"] = str(tmp_path)

    def confined(command, flags=""):
        model.play(runs(f"echo started; {command}"), says("Fine."))
        result = run(*f"--root app --shell --sandbox {flags} go".split(), lesson="assistant")
        assert "[y/N]" not in result.stderr
        return model.results[0]["result"]["output"].split("started")[1]

    write_files({"app/a.py": "PUBLIC", "app/.env": "A=SECRET", "app/keys/a.crt": "SECRET"})
    return confined


@pytest.mark.parametrize("flags", ["", "--write", "--write --confirm"])
def test_a_confined_command_writes_only_as_freely_as_the_file_tools(confined, model, flags):
    confined("touch made ../outside", flags)
    may_write = flags == "--write"
    assert Path("app/made").exists() == may_write and not Path("outside").exists()
    prompt = model.messages[0]["content"]
    assert ("can write in the project" in prompt) == may_write and "must approve" not in prompt


@pytest.mark.parametrize("deny", ["*.crt", "keys", "./keys/a.crt"])
def test_deny_holds_for_a_confined_command(confined, deny):
    output = confined("mv keys moved; cat a.py .env */a.crt", f"--write --deny {deny}")
    assert "PUBLIC" in output and "SECRET" not in output


def test_the_sandbox_offers_no_search_and_none_of_the_coders_tools(confined, model):
    confined("true")
    names = {each["function"]["name"] for each in model.requests[0]["tools"]}
    assert not names & {"web_search", "search", "read", "edit", "run"}
    assert "need no approval" in json.dumps(model.messages[0])


@pytest.mark.parametrize("flags, copies", [("--write", 1), ("", 0)])
def test_a_copy_is_kept_if_commands_can_write(confined, flags, copies):
    confined("rm a.py", flags)
    assert [each.read_text() for each in Path().glob(".mini*/*/a.py")] == ["PUBLIC"] * copies
