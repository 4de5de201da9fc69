"""Running commands."""

import io
import json
import os
import select
import signal
import sys
from pathlib import Path

import pytest
from scripted import call, calling
from workspace_tools import ROOT, make_folders, peak_memory, posix, switch_on, use

import agent


@pytest.fixture(autouse=True)
def folders(isolated):
    make_folders()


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
    assert len(result["output"]) < 20_100 and peak < 2_000_000
    assert "timed out" in result["note"]


@posix
@pytest.mark.parametrize("count", [4000, 100_000])
def test_long_output_keeps_its_start_and_its_end(shell, count):
    whole = "".join(f"{n}\n" for n in range(1, count + 1))
    if len(whole) > 20_000:
        whole = f"{whole[:10_000]}\n[cut: {len(whole) - 20_000} bytes]\n{whole[-10_000:]}"
    assert shell(f"seq {count}")["output"] == whole


@posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT", "SIGKILL"])
def test_a_command_does_not_outlive_the_program(name, model, start):
    os.mkfifo(ROOT / "pipe")
    command = "trap '' TERM HUP INT; exec 3>pipe; sleep 60 & echo up >&3; wait"
    model.play(calling(call("run_command", json.dumps({"command": command}))))
    with open(os.open(ROOT / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as pipe:
        process = start("--root", "root", "--shell", "--quiet", "go", lesson="workspace")
        process.stdin.write(b"y\n")
        process.stdin.flush()
        assert select.select([pipe], [], [], 30)[0] and pipe.read(3) == b"up\n"
        process.send_signal(signal.Signals[name])
        assert process.wait(10) != 0
        assert select.select([pipe], [], [], 10)[0] and pipe.read() == b"", "a child holds the pipe"


@posix
def test_variables_from_an_env_file_do_not_reach_a_command(shell, model):
    Path(".env").write_text("BASH_ENV=setup.sh\nCOLOUR=red\nSHAPE=square\n")
    os.environ["SHAPE"] = "round"
    agent.connect()
    assert os.environ["BASH_ENV"] == "setup.sh"
    assert shell('echo "$BASH_ENV,$COLOUR,$SHAPE"')["output"] == ",,round\n"


@posix
def test_a_command_that_shifts_lines_is_noticed(monkeypatch):
    switch_on("--root", "root", "--shell", "--write")
    monkeypatch.setattr(sys, "stdin", io.StringIO("y\n"))
    use("read_file", path="a.txt")
    use("run_command", command="tail -n 2 a.txt > b && mv b a.txt")
    assert "has moved" in use("edit_file", path="a.txt", start_line=2, content="x")
