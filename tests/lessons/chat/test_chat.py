import argparse
import io
import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from conftest import PROJECT
from scripted import call, calling, check_alternation, check_history, failure, reply

import agent
from lessons import chat
from lessons.chat import file, history

SAMPLE = (PROJECT / "tests/data/history.json").read_text("utf-8")
MESSAGES = json.loads(SAMPLE)
FILE = Path("chat.json")


@pytest.fixture
def talk(run):
    return lambda text, *argv: run("--quiet", "--history", FILE, *argv, lesson="chat", input=text)


def saved():
    messages = json.loads(FILE.read_bytes())
    check_history(messages)
    return messages


def contents(messages):
    return [message["content"] for message in messages]


@pytest.mark.windows
def test_turns_share_one_history_and_it_is_resumed(model, talk):
    model.play(reply("一"), reply("2"), reply("3"))
    result = talk("\ufeff你好\r\n\nb", "--system", "Be brief.")
    assert (result.returncode, result.stdout) == (0, "一\n2\n")
    talk("", "c")
    assert contents(saved()) == ["Be brief.", "你好", "一", "b", "2", "c", "3"]
    assert model.messages == saved()[:-1] and os.listdir() == ["chat.json"]


def test_commands(model, talk):
    out = talk("a\n/history\n/help\n/nope\n/reset\n/etc/hosts is what?\n", "--system", "S").stdout
    assert '{"role": "user", "content": "a"}' in out and "/reset" in out and "No command" in out
    assert contents(saved()) == ["S", "/etc/hosts is what?", "done"] and len(model.requests) == 2


def test_the_saved_sample_opens_whole_and_is_written_back_unchanged(model, talk):
    FILE.write_text(SAMPLE, "utf-8")
    file.save(FILE, file.load(FILE))
    assert FILE.read_text("utf-8") == SAMPLE
    talk("more\n")
    assert model.messages[:-1] == MESSAGES


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_notepad_opens(encoding):
    FILE.write_bytes(SAMPLE.replace("\n", "\r\n").encode(encoding))
    assert file.load(FILE) == MESSAGES


def test_any_text_is_saved_but_not_the_key():
    os.environ["OPENAI_API_KEY"] = "sk-0123456789"
    file.save(FILE, [{"role": "user", "content": "\x1b\x9b\\\u202e\r\n\ud83d sk-0123456789"}])
    assert contents(file.load(FILE)) == ["\x1b\x9b\\\u202e\r\n\ud83d [API key]"]


DAMAGED = {
    "cut": SAMPLE[:200].encode(),
    "gbk": SAMPLE.encode("gbk"),
    "object": b"{}",
    "number": b"[1]",
    "role": b'[{"role": "robot", "content": ""}]',
    "content": b'[{"role": "user"}]',
    "open call": json.dumps(MESSAGES[:3]).encode(),
    "no result": json.dumps(MESSAGES[:3] + MESSAGES[4:]).encode(),
    "no call": json.dumps(MESSAGES[:2] + MESSAGES[3:]).encode(),
    "name": SAMPLE.replace('"calculate"', '""').encode(),
    "arguments": SAMPLE.replace('6*7\\"}', "6*7").encode(),
}


@pytest.mark.parametrize("damage", DAMAGED)
def test_a_damaged_file_is_refused(damage):
    FILE.write_bytes(DAMAGED[damage])
    with pytest.raises(agent.AgentError, match="Cannot resume chat.json"):
        file.load(FILE)


def test_a_damaged_file_is_left_untouched(model, talk):
    FILE.write_bytes(DAMAGED["cut"])
    assert talk("hi\n").returncode == 2
    assert FILE.read_bytes() == DAMAGED["cut"] and not model.requests


def test_a_file_that_cannot_be_written_is_reported_first(model, talk):
    result = talk("hi\n", "--history", "missing/chat.json")
    assert result.returncode == 2 and "Cannot save" in result.stderr and not model.requests


@pytest.mark.windows
def test_a_failed_save_leaves_the_old_file(monkeypatch):
    file.save(FILE, MESSAGES)
    monkeypatch.setattr(os, "fsync", lambda _: os.close(-1))
    with pytest.raises(agent.AgentError, match="Cannot save"):
        file.save(FILE, [])
    assert saved() == MESSAGES and os.listdir() == ["chat.json"]


def test_the_chat_goes_on_after_an_error_and_the_cap(model, talk):
    model.play(failure(400, "no"), calling(), reply("fine"), failure(400, "no"))
    result = talk("a\n你好\n".encode("gbk") + b"b\nc\n", "--max-steps", "1")
    assert (result.returncode, result.stdout, result.stderr.count("Error:")) == (1, "fine\n", 3)
    assert [m["role"] for m in saved()] == "system user assistant tool user assistant".split()
    assert talk("d\n").returncode == 1


def test_ctrl_c_in_a_tool_leaves_no_call_open(model, monkeypatch):
    def interrupted(query):
        raise KeyboardInterrupt

    agent.TOOL_FUNCTIONS["web_search"] = interrupted
    search = call("web_search", '{"query": "x"}', "c2")
    model.play(calling(call(), search, call(id="c3")), reply("done"))
    monkeypatch.setattr("sys.stdin", io.StringIO("a\nb\n"))
    args = argparse.Namespace(demo=False, history=FILE, system=None, max_steps=8)
    assert chat.converse("", agent.connect(), args) == 0
    assert [result["ok"] for result in model.results] == [True, False, False]
    assert saved()[-1]["content"] == "done"


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
def test_ctrl_c_in_a_request(model, start):
    asked, done = threading.Event(), threading.Event()
    model.play(lambda _: (asked.set(), done.wait(30), reply("late"))[-1], reply("next"))
    process = start("--quiet", "first", lesson="chat")
    assert asked.wait(30)
    process.send_signal(signal.SIGINT)
    assert process.communicate(b"second\n")[0] == b"next\n" and process.returncode == 0
    done.set()


def test_an_endless_y_on_a_pipe_is_never_a_question(model, monkeypatch, capsys):
    class Yes(io.RawIOBase):
        def readable(self):
            return True

        def readinto(self, buffer):
            buffer[:2] = b"y\n"
            return 2

    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(Yes())))
    args = argparse.Namespace(demo=False, history=None, system=None, max_steps=8)
    assert chat.converse("Fix it", agent.connect(), args) == 0
    assert len(model.requests) == 1 and capsys.readouterr().err.count("lone y") == 1


def test_questions_after_a_spare_answer_are_still_asked(model, talk):
    talk("a\ny\nN\r\nyes\nyes\n")
    assert contents(saved())[1::2] == ["a", "yes", "yes"]


def test_exit_leaves(model, talk):
    assert talk("a\n/exit\nb\n").returncode == 0 and len(model.requests) == 1


@pytest.mark.parametrize("data", [b"", b"\r\n", b"\xef\xbb\xbf", b"\xff\xfe", b"[]"])
def test_an_empty_file_is_a_new_chat(data):
    FILE.write_bytes(data)
    assert file.load(FILE) == []


def test_a_stand_in_key_does_not_damage_the_file():
    os.environ["OPENAI_API_KEY"] = "12345678"
    file.save(FILE, [{"role": "user", "content": "1234567890"}])
    assert contents(file.load(FILE)) == ["1234567890"]


def test_a_history_from_another_program_is_kept_as_it_is_and_sent_mended(model, talk):
    odd = {"id": "c1", "function": {"name": "functions.calculate", "arguments": ""}}
    theirs = [
        {"role": "developer", "content": "Be brief."},
        {"role": "assistant", "content": "Hi!", "tool_calls": None, "refusal": None},
        {"role": "user", "content": [{"type": "text", "text": "6*7?"}]},
        {"role": "assistant", "content": None, "tool_calls": [odd]},
        {"role": "tool", "tool_call_id": "c1", "content": [{"type": "text", "text": "42"}]},
        {"role": "assistant", "content": "42", "tool_calls": []},
    ]
    FILE.write_text(json.dumps(theirs))
    assert talk("more\n").stdout == "done\n"
    check_alternation(model.messages)
    assert file.load(FILE)[:-2] == theirs and model.messages[0]["content"] == "Be brief."


@pytest.mark.windows
def test_a_kill_loses_no_step_and_leaves_no_lock(model, start, talk):
    asked, done = threading.Event(), threading.Event()
    model.play(calling(), lambda _: (asked.set(), done.wait(30), reply("late"))[-1], reply("next"))
    process = start("--history", FILE, "first", lesson="chat")
    assert asked.wait(30)
    process.kill()
    process.wait()
    done.set()
    assert json.loads(saved()[-1]["content"]) == {"ok": True, "result": "42"}
    assert talk("second\n").stdout == "next\n" and os.listdir() == ["chat.json"]


def test_a_call_is_on_disk_before_it_runs(model):
    agent.TOOL_FUNCTIONS["calculate"] = lambda expression: saved()[-1]["content"]
    model.play(calling(), reply("done"))
    agent.run_agent("hi", messages=history.resume(FILE, None))
    assert "may or may not have taken effect" in model.results[0]["result"]


@pytest.mark.windows
def test_a_second_chat_on_one_file_is_refused(model, start, talk):
    first = start("--quiet", "--history", FILE, "one", lesson="chat")
    assert first.stdout.readline().strip() == b"done"
    for _ in range(2):  # a refused chat must not take the lock away
        second = talk("two\n", "--history", FILE.absolute())
        assert second.returncode == 2 and "Another run is using" in second.stderr
    first.communicate(b"three\n")
    assert contents(saved())[1::2] == ["one", "three"]


@pytest.mark.parametrize(
    "line, meant",
    [("/reset now", "reset"), ("/Exit", "exit"), ("/histroy 5", "history"), ("/help.", "help")],
)
def test_a_mistyped_command_is_not_sent(model, talk, line, meant):
    assert f"Did you mean /{meant}," in talk(f"{line}\n").stdout and not model.requests


def test_a_question_may_start_with_a_path(model, talk):
    questions = ["/etc/hosts", "/etc is what?", "/tmp is full", "/reset/password gives 404"]
    talk("\n".join(questions))
    assert contents(saved())[1::2] == questions


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions")
def test_a_new_file_is_private_and_an_old_one_keeps_its_mode():
    history.resume(FILE, None)
    assert FILE.stat().st_mode & 0o777 == 0o600
    FILE.chmod(0o640)
    file.save(FILE, MESSAGES)
    assert FILE.stat().st_mode & 0o777 == 0o640


KEY = "sk-Qw7Zx2Lm9Pv4Rt6Yb1Nc8Hd3"


@pytest.mark.parametrize("kept", [4, len(KEY) - 1])
def test_no_part_of_a_key_that_a_cut_divides_is_saved(kept):
    os.environ["OPENAI_API_KEY"] = KEY
    agent.TOOL_FUNCTIONS["calculate"] = lambda: "x" * (50_000 - kept) + KEY
    file.save(FILE, [{"role": "user", "content": agent.execute_tool("calculate", "{}")}])
    assert KEY[:4] not in FILE.read_text("utf-8")


@pytest.mark.parametrize("ending, status", [(reply("PAID FOR"), 2), (failure(401, "PAID FOR"), 1)])
def test_a_history_that_cannot_be_saved_hides_nothing(model, talk, ending, status):
    def spoil_the_file(_):
        FILE.unlink()
        FILE.mkdir()
        return calling()

    model.play(spoil_the_file, ending)
    result = talk("hi\n")
    assert "PAID FOR" in result.stdout + result.stderr
    assert result.stderr.count("Cannot save") == 1 and result.returncode == status


@pytest.mark.skipif(os.name == "nt", reason="closes a descriptor in a POSIX shell")
@pytest.mark.parametrize("lesson", ["chat", "assistant"])
def test_a_closed_input_ends_the_chat(model, lesson):
    count = b"[11 tokens in, 7 out]\n" if lesson == "assistant" else b""
    command = f'"$0" -m lessons.{lesson} --quiet hi <&-'
    result = subprocess.run(["sh", "-c", command, sys.executable], capture_output=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"done\n", count)


def test_a_chat_with_no_scene_plays_the_agents_demo(capsys):
    parser = argparse.ArgumentParser()
    chat.add_flags(parser)
    assert agent.main(["--demo"], run=chat.converse, parser=parser) == 0
    assert capsys.readouterr().out.count("294") == 1


def test_on_a_pipe_an_earlier_failure_is_the_status(model, talk):
    model.play(failure(400, "no"), reply("fine"))
    assert talk("a\nb\n").returncode == 1
    model.play(calling(), reply("fine"))
    assert talk("a\ncontinue\n", "--max-steps", "1").returncode == 0


def test_on_a_terminal_the_last_turn_is_the_status(model, terminal):
    model.play(failure(400, "no"), reply("fine"))
    child = terminal("--quiet", "a", lesson="chat")
    for line in ["b\r", "/exit\r"]:
        child.expect("you>")
        child.send(line)
        child.expect("fine" if line == "b\r" else "exit")
    child.read()
    assert child.wait() == 0
