"""The real command, as a process."""

import json
import logging
import os
import re
import signal
import subprocess
import sys
import threading

import pytest
from scripted import call, calling, failure, reply

import agent

KEY = "sk-test-0123456789abcdef"


def test_round_trip(model, run):
    model.play(calling(call(), call("get_current_time", "{}", "c2")), reply("是 42"))
    result = run("六乘七", "--model", "mine", "-1")
    assert (result.returncode, result.stdout) == (0, "是 42\n")
    assert [m["role"] for m in model.messages] == ["system", "user", "assistant", "tool", "tool"]
    assert model.messages[1]["content"] == "六乘七 -1"
    assert model.results[0] == {"ok": True, "result": "42"}
    assert model.requests[0].keys() == {"model", "messages", "tools", "stream"}
    assert (model.requests[0]["model"], model.requests[0]["tools"]) == ("mine", agent.TOOL_SCHEMAS)
    assert model.handlers[0] is model.handlers[1], "one connection serves the whole run"


def test_the_trace_tells_the_story_and_points_at_the_code(model, run, home):
    model.play(calling(refusal=None), reply("好"))
    trace = run("你好").stderr
    assert trace.count(model.url) == trace.count("Do exact arithmetic") == 1
    assert trace.count('  + {"role": "user", "content": "你好"}') == 1
    assert trace.count('    {"role": "user", "content": "你好"}') == 1
    raw = re.search(r"Raw response.*\n(.*)", trace)[1]
    assert json.loads(raw) == calling(refusal=None), "the response as it came"
    for words in ["Step 2/8", "11 in, 7 out", '"result": "42"', "final answer", "36 tokens"]:
        assert words in trace
    source = (home / "agent.py").read_text("utf-8").splitlines()
    for record in (line for line in trace.splitlines() if line[:2].strip()):
        found = re.match(r"[\d:]+ \| INFO \| agent\.py:(\d+) \| \w+\(\) \| ", record)
        assert "trace" in source[int(found[1]) - 1]


def test_quiet_formats_nothing(model, run):
    assert run("--quiet", "hi").stderr == ""
    assert not logging.getLogger("agent").isEnabledFor(logging.INFO)
    agent.trace("unseen", (pytest.fail("an item was read") for _ in "x"))


def test_the_step_cap(model, run):
    model.play(calling())
    result = run("--max-steps", "3", "hi")
    assert (result.returncode, result.stdout, len(model.requests)) == (3, "", 3)
    assert "--max-steps" in result.stderr


def test_demo(model, run):
    result = run("--demo")
    assert re.fullmatch(r'.*scripted.*\n.*"294"}\n.*\+08:00, \w+day"}\n', result.stdout)
    assert "scripted" in result.stderr and not model.requests


def test_the_demo_builds_its_answer_from_the_tools(main):
    agent.TOOL_FUNCTIONS["calculate"] = lambda expression: "something else"
    assert "something else" in main("--demo").stdout


@pytest.mark.parametrize(
    "argv, words",
    [
        ([], "usage:"),
        (["--demo", "hi"], "either a question or --demo"),
        (["--max-steps", "0", "hi"], "1 or more"),
        ([" "], "Ask a question"),
        (["x" * 100_001], "100000 characters"),
    ],
)
def test_wrong_usage_sends_nothing(model, main, argv, words):
    result = main(*argv)
    assert (result.returncode, result.stdout, model.requests) == (2, "", [])
    assert words in result.stderr


@pytest.mark.parametrize("argv", [["--quiet", "--", "-5*3", "--x"], ["-5*3 ", "--quiet", " --x"]])
def test_a_question_may_look_like_a_flag(model, main, argv):
    assert main(*argv).returncode == 0
    assert model.messages[1]["content"].split() == ["-5*3", "--x"]


def test_a_question_on_standard_input(model, run):
    assert run("-", input="\ufeff你好\r\n").returncode == 0
    assert model.messages[1]["content"] == "你好"


def test_a_dash_among_the_words_is_standard_input(model, run):
    assert run("Review this", "-", "briefly", input="-a\n+b").returncode == 0
    assert model.messages[1]["content"] == "Review this \n-a\n+b\n briefly"


def test_a_minus_sign_is_never_dropped_from_a_sum(model, run):
    result = run("What", "is", "5", "-", "3")
    assert result.returncode == 2 and "in quotes" in result.stderr and not model.requests


@pytest.mark.parametrize(
    "data, words",
    [
        ("你好".encode("gbk"), "UTF-8"),
        (b"hi" + b" " * 600_000 + b"more", "100000"),
        (b"", "Pipe some"),
    ],
    ids=["gbk", "long", "empty"],
)
def test_bad_standard_input_is_refused(model, run, data, words):
    result = run("-", input=data)
    assert result.returncode == 2 and words in result.stderr and not model.requests


@pytest.mark.parametrize("encoding, shown", [("ascii", r"\u4e2d"), ("gbk", "中")])
def test_a_narrow_console_keeps_the_answer(model, start, encoding, shown):
    os.environ["PYTHONIOENCODING"] = encoding
    model.play(reply("中 😀"))
    out, err = start("hi").communicate()
    assert out.decode(encoding).strip() == shown + r" \U0001f600" and b"Traceback" not in err


def test_a_closed_pipe_ends_with_one_line(model, start):
    process = start("--quiet", "hi")
    process.stdout.close()
    assert (process.stderr.read().count(b"\n"), process.wait()) == (1, 1)


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
def test_ctrl_c(model, start):
    asked, done = threading.Event(), threading.Event()
    model.play(lambda _: (asked.set(), done.wait(30), reply("late"))[-1])
    process = start("--quiet", "hi")
    assert asked.wait(30)
    process.send_signal(signal.SIGINT)
    assert (process.communicate(), process.returncode) == ((b"", b""), 130)
    done.set()


def test_control_characters_never_reach_the_terminal(model, main):
    nasty = "a\x1b[2J\x07\x9b\r\x7f\u202eb"
    model.play(calling(call(nasty, nasty, nasty)), reply(f"{nasty}\r\n\tc"), failure(400, nasty))
    answered, failed = main("hi"), main("hi")
    assert answered.stdout == r"a\u001b[2J\u0007\u009b\u000d\u007f\u202eb" + "\n\tc\n"
    assert not set(answered.stderr + failed.stderr) & set("\x1b\x07\x9b\r\x7f\u202e")


@pytest.mark.parametrize("echo", [reply(KEY), failure(401, KEY), failure(400, "x" * 365 + KEY)])
def test_the_key_appears_in_no_output(model, main, echo):
    os.environ["OPENAI_API_KEY"] = KEY
    model.play(echo)
    result = main(f"is {KEY} my key?")
    assert KEY[:9] not in result.stdout + result.stderr and "[API key]" in result.stderr


def test_a_question_is_sent_as_typed_whatever_the_key_is(model, main):
    os.environ["OPENAI_API_KEY"] = "your-api-key"
    main("Where do I put your-api-key?")
    assert model.messages[1]["content"] == "Where do I put your-api-key?"


def test_a_tools_own_key_is_hidden_like_ours(model, main):
    os.environ["WEATHER_API_KEY"] = KEY
    agent.TOOL_FUNCTIONS["calculate"] = lambda expression: int(os.environ["WEATHER_API_KEY"])
    model.play(calling(), reply("done"))
    assert KEY not in main("hi").stderr + str(model.requests)
    assert "[API key]" in model.results[0]["error"]


@pytest.mark.parametrize("password", ["secret", "a-longer-secret", "se@cret", "sec/ret", "sec#ret"])
@pytest.mark.parametrize("url", ["http://me:{}@{}", "me:{}@{}", "http://me:{}@127.0.0.1:port"])
def test_a_password_in_the_base_url_appears_in_no_output(model, main, url, password):
    os.environ["OPENAI_BASE_URL"] = url = url.format(password, model.url.removeprefix("http://"))
    model.play(reply(url), failure(400, url))
    for result in (main("hi"), main("hi")):
        assert result.stderr and not re.search("sec|cret", result.stdout + result.stderr)


def test_a_password_in_the_base_url_is_sent_and_a_path_is_no_password(model, main):
    os.environ["OPENAI_BASE_URL"] = model.url.replace("//", "//me:secret@")
    assert main("hi").stdout == "done\n"
    assert model.handlers[0].headers["Authorization"] == "Basic bWU6c2VjcmV0"
    os.environ["OPENAI_BASE_URL"] = f"{model.url}/@team"
    assert f"{model.url}/@team" in main("hi").stderr


def test_a_name_with_no_password_damages_no_answer():
    os.environ["OPENAI_BASE_URL"] = "http://me:@127.0.0.1/v1"
    assert agent.printable("The time: noon") == "The time: noon"


@pytest.mark.parametrize("inside", [1, 9, len(KEY) - 1])
def test_a_cut_never_leaves_a_part_of_the_key(inside):
    os.environ["OPENAI_API_KEY"] = KEY
    assert agent.cut(f"12345{KEY}678", 5 + inside).startswith("12345[")


def test_a_closed_standard_input_is_an_empty_one(model, main, monkeypatch):
    monkeypatch.setattr(sys, "stdin", None)
    result = main("-")
    assert result.returncode == 2 and "Pipe some" in result.stderr


@pytest.mark.parametrize("key", ["ollama", "lm-studio", "12345678", "sk-no-key-required"])
def test_a_stand_in_key_does_not_damage_the_answer(model, main, key):
    os.environ["OPENAI_API_KEY"] = key
    model.play(reply(f"run {key}90"))
    result = main("hi")
    assert result.stdout == f"run {key}90\n"


@pytest.mark.parametrize("argv", [["--help"], ["--demo"], ["no key"]])
def test_the_sdk_is_not_imported_without_need(run, argv):
    os.environ["PYTHONPROFILEIMPORTTIME"] = "1"
    imported = re.findall(r"(?m)^import time:.*\| +(\w+)", run(*argv, fresh=True).stderr)
    assert "argparse" in imported and not {"openai", "ddgs"} & set(imported)


def test_importing_does_nothing_and_a_run_loads_no_ddgs(model):
    program = """if True:
        import logging, sys, agent
        assert not {"openai", "ddgs"} & set(sys.modules)
        print(agent.run_agent("hi"), "ddgs" in sys.modules, logging.root.handlers)"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("done False []\n", "")
