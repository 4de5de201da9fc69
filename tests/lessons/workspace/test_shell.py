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
from lessons.workspace.shell import SHELL

needs_cmd = pytest.mark.skipif(os.name != "nt", reason="needs cmd.exe")
PYTHON = f'"{sys.executable}"'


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
    assert "declined" in shell("echo > ran\r\x1b[2K" + " " * 1900 + "ls", answer)
    question = capsys.readouterr().err
    assert r"echo > ran\r\x1b[2K [1900 spaces] ls" in question and "not confined" in question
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
        assert ("background jobs were ended" in result["note"]) == (status == 0)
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
        whole = f"{whole[:10_000]}\n[cut: {len(whole) - 20_000} characters]\n{whole[-10_000:]}"
    assert shell(f"seq {count}")["output"] == whole


@posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT"])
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
    url = os.environ.pop("OPENAI_BASE_URL")
    Path(".env").write_text(f"OPENAI_BASE_URL={url}\nBASH_ENV=setup.sh\nCOLOUR=red\nSHAPE=square")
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


@posix
def test_several_lines_are_shown_as_several_lines(shell, capsys):
    assert shell("echo a\r\necho \\ \necho b\n")["output"] == "a\r\n \nb\n"
    assert "\n  1| echo a\\r\n  2| echo \\ [1 spaces] \n  3| echo b\n" in capsys.readouterr().err


@posix
def test_a_background_job_is_reported_even_if_it_is_silent(shell):
    assert "background jobs were ended" in shell("sleep 60 >/dev/null 2>&1 &")["note"]
    assert "note" not in shell("true & wait")


def test_always_is_for_that_exact_command_and_a_reason_reaches_the_model(shell):
    assert shell("exit 3", "always\nno, use uv\n") == {"exit_status": 3, "output": ""}
    assert use("run_command", command="exit 3")["exit_status"] == 3
    assert use("run_command", command="exit 3 ").endswith("declined, and said: no, use uv")
    assert "declined" in shell("exit 3", ""), "a new run asks again"


def test_the_description_names_the_shell():
    switch_on("--root", "root", "--shell")
    assert SHELL in agent.TOOL_SCHEMAS[-1]["function"]["description"]
    assert SHELL == {"nt": "cmd.exe", "posix": "/bin/sh"}[os.name]


@pytest.mark.windows
@needs_cmd
def test_windows_commands_write_utf_8(shell):
    del os.environ["PYTHONIOENCODING"]
    (ROOT / "b.txt").write_bytes("你好 é".encode())
    assert shell(f"{PYTHON} -c \"print('你好 é')\"")["output"] == "你好 é\r\n"
    assert shell("type b.txt")["output"].strip() == "你好 é"
    assert shell('echo 你好 é "a&b" 100%!')["output"] == '你好 é "a&b" 100%!\r\n'


@pytest.mark.windows
@needs_cmd
def test_windows_refuses_lines_that_it_would_not_run(shell):
    assert "only the first line" in shell("echo a\necho b")


@pytest.mark.windows
@needs_cmd
@pytest.mark.parametrize("seconds, note", [(0, "background jobs were ended"), (60, "timed out")])
def test_children_end_with_a_windows_command(shell, seconds, note):
    (ROOT / "parent.py").write_text(
        "import subprocess, sys, time\n"
        "sleep = [sys.executable, '-c', 'import time; time.sleep(60)']\n"
        "subprocess.Popen(sleep, stdout=open('held', 'w'))\n"
        f"time.sleep({seconds})\n"
    )
    assert note in shell(f"{PYTHON} parent.py", timeout="8" if seconds else "30")["note"]
    (ROOT / "held").unlink()  # Windows refuses this while the child has the file open
