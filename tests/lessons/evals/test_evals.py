"""The evals lesson: judging, the table, and the file of cases."""

import json
import os
import re
import signal
import threading
import unicodedata
from pathlib import Path

import pytest
from conftest import PROJECT
from scripted import call, calling, failure, reply, serve

import agent
from lessons.evals import run_case
from lessons.evals.cases import load

CASE = {"question": "What is 6 * 7?", "calls": ["calculate"], "answer": "42"}
SHIPPED = load(PROJECT / "lessons/evals/cases.json", ["calculate", "get_current_time"])


@pytest.fixture
def evals(run):
    def evals(cases, *flags):
        Path("cases.json").write_text(json.dumps(cases))
        return run("cases.json", *flags, lesson="evals")

    return evals


def figures(table):
    return [line.split()[:4] for line in table.splitlines() if re.match(r" *(\d+|all) +\d+/", line)]


def test_all_pass(evals, model):
    model.play(calling(), reply("It is 42."))
    result = evals([CASE])
    assert (result.returncode, result.stderr) == (0, "Case 1 of 1: pass\n")
    assert figures(result.stdout) == [["1", "1/1", "2.0", "36"], ["all", "1/1", "2.0", "36"]]
    assert model.messages[0]["content"] == agent.SYSTEM_PROMPT
    assert model.requests[0]["tools"] == agent.TOOL_SCHEMAS


def test_each_failure_has_its_reason_and_does_not_stop_the_rest(evals, model):
    guess = [reply("42")]
    wrong = [calling(), reply("It is 41.")]
    capped = [calling(), calling(call(id="c2"))]
    model.play(*guess, *wrong, failure(400, "invalid tool call"), *capped, calling(), reply("42"))
    result = evals([CASE] * 5, "--max-steps", "2", "--quiet")
    assert (result.returncode, result.stderr) == (1, "")
    assert [row[1] for row in figures(result.stdout)] == ["0/1"] * 4 + ["1/1", "1/5"]
    reasons = "never called calculate.*no match for 42 in: It is 41.*HTTP 400.*No answer after 2"
    assert re.search(reasons, result.stdout, re.DOTALL)


@pytest.mark.parametrize(
    "response, said",
    [
        (failure(401, "who are you?"), "Check the key"),
        (failure(402, "Insufficient Balance"), "Balance"),
        (failure(429, "slow down"), "HTTP 429"),
        (failure(400, "no thanks"), "no thanks"),
        (failure(503, "down"), "HTTP 503"),
        ({"error": {"message": "busy"}}, "busy"),
        (reply("It", finish="insufficient_system_resource"), "truncated"),
    ],
)
def test_a_fault_that_is_not_the_models_stops_the_run_and_is_not_scored(
    evals, model, response, said
):
    model.play(calling(), reply("42"), response)
    result = evals([CASE] * 20, "--quiet")
    assert result.returncode == 1 and len(model.requests) <= 5  # the library may try three times
    assert [row[:2] for row in figures(result.stdout)] == [["1", "1/1"], ["all", "1/1"]]
    assert "Stopped at case 2" in result.stderr and said in result.stderr


def test_with_no_server_there_is_no_score(evals):
    with serve(None) as url:
        os.environ["OPENAI_BASE_URL"] = url
    result = evals([CASE] * 20)
    assert (result.returncode, result.stdout) == (1, "") and "No reply" in result.stderr


@pytest.mark.parametrize(
    "response",
    [
        reply(""),
        reply("It i", finish="length"),
        reply(None, refusal="No."),
        reply('<tool_call>{"name": "calculate"}</tool_call>'),
        failure(400, "error parsing tool call"),
        failure(400, "over the maximum context length"),
    ],
)
def test_a_fault_that_is_the_models_is_scored(model, response):
    model.play(response)
    assert run_case(CASE, agent.connect(), "Be good.").faults


def test_every_repeat_starts_afresh_with_the_given_prompt_and_tools(evals, model):
    model.play(reply("42"), reply("42"), calling(), reply("42"))
    result = evals([CASE], "--repeat", "3", "--system", "Be brief.", "--tools", "calculate")
    assert result.returncode == 1
    assert figures(result.stdout)[0] == ["1", "1/3", "1.3", "24"]
    assert "(2 of 3) never called calculate" in result.stdout
    for request in model.requests[:3]:
        assert [m["content"] for m in request["messages"]] == ["Be brief.", CASE["question"]]
        assert request["tools"] == agent.TOOL_SCHEMAS[:1]


def test_a_partial_token_count_is_not_shown_as_the_whole(evals, model):
    model.play(calling(), {**reply("42"), "usage": None})
    result = evals([CASE])
    assert [row[3] for row in figures(result.stdout)] == ["?", "?"]


def test_the_table_fits_and_holds_only_text(evals, model):
    os.environ["OPENAI_API_KEY"] = "sk-a-real-secret-0123"
    model.play(reply("\x1b[2J" + "错" * 185 + "sk-a-real-secret-0123"))
    table = evals([{"question": "很长的问题，" * 30 + "\n\x1b[31m", "answer": "42"}]).stdout
    for line in table.splitlines():
        assert sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in line) < 100
        assert line[:30].isascii()
    assert "\x1b" not in table and "sk-a" not in table


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
def test_ctrl_c_shows_what_was_done(start, model):
    ended = threading.Event()

    def interrupt(request):
        process.send_signal(signal.SIGINT)
        ended.wait(30)
        return reply("late")

    model.play(calling(), reply("42"), interrupt)
    Path("cases.json").write_text(json.dumps([CASE] * 3))
    process = start("cases.json", lesson="evals")
    out, _ = process.communicate(timeout=30)
    ended.set()
    assert process.returncode == 130 and b"Stopped early" in out
    assert [row[:2] for row in figures(out.decode())] == [["1", "1/1"], ["all", "1/1"]]


@pytest.mark.parametrize(
    "case, said",
    [
        ("6 * 7", "must be an object"),
        ({**CASE, "anwser": "42"}, '"anwser" is an unknown key'),
        ({"answer": "42"}, '"question" is missing'),
        ({**CASE, "question": " "}, "at least 1 character"),
        ({**CASE, "question": "a" * 100_001}, "100000"),
        ({**CASE, "answer": 42}, "text in quotes"),
        ({**CASE, "answer": None}, "text in quotes"),
        ({**CASE, "answer": "(42"}, "not a regular expression"),
        ({**CASE, "answer": "\b42\b"}, "backspace"),
        ({**CASE, "calls": "calculate"}, "must be a list"),
        ({**CASE, "calls": ["calculator"]}, "'calculator'"),
        ({"question": "Hi", "calls": [], "answer": ""}, "checks nothing"),
    ],
)
def test_a_bad_case_is_named_before_any_request(evals, model, case, said):
    result = evals([CASE, case])
    assert (result.returncode, result.stdout, model.requests) == (2, "", [])
    assert "Case 2 of cases.json" in result.stderr and said in result.stderr


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"[]",
        b"{}",
        b'[{"question": "a", "answer": "b"},]',
        b'[{"question": "a", "answer": "b", "answer": "c"}]',
        '[{"question": "你好", "answer": "好"}]'.encode("gbk"),
        pytest.param(b"[" * 100_000, id="deep"),
    ],
)
def test_a_bad_file_is_refused(data):
    Path("cases.json").write_bytes(data)
    with pytest.raises(agent.AgentError, match="cases.json") as refusal:
        load(Path("cases.json"), [])
    assert refusal.value.status == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_notepad_is_read(encoding):
    Path("cases.json").write_text('[{"question": "你好",\r\n"answer": "好"}]', encoding)
    assert load(Path("cases.json"), []) == [{"question": "你好", "answer": "好"}]


@pytest.mark.parametrize("flags", [["--repeat", "0"], ["--tools", "calculate,clock"]])
def test_a_bad_flag_is_not_a_score(evals, model, flags):
    result = evals([CASE], *flags)
    assert (result.returncode, result.stdout, model.requests) == (2, "", [])


def test_a_file_can_be_tried_with_no_key_on_a_model_that_says_it_is_scripted(run):
    result = run(str(PROJECT / "lessons/evals/cases.json"), "--demo", lesson="evals")
    assert result.returncode == 1 and "scripted" in result.stdout
    assert figures(result.stdout)[-1][:2] == ["all", "6/20"]


@pytest.mark.parametrize(
    "number, value",
    [
        (1, 6 * 7),
        (2, 1234 * 5678),
        (3, (17 + 25) * 3),
        (4, 2**20),
        (5, int(7569**0.5)),
        (6, 240 * 15 // 100),
        (7, (12 + 19 + 41) // 3),
        (8, 24 * 13 - 17),
        (12, 19 * 23),
        (14, 123 * 456),
        (15, (88 - 19) // 3),
        (16, 365 * 24),
        (17, 250 * 8 // 10),
    ],
)
def test_a_shipped_pattern_takes_the_right_number_and_no_longer_one(number, value):
    pattern = SHIPPED[number - 1]["answer"]
    for right in [f"{value}", f"It is **{value:,}**.", f"{value}, I think", f"等于{value}。"]:
        assert re.search(pattern, right)
    for wrong in [f"1{value}", f"{value}0", f"{value}.5", f"0.{value}", f"-{value}"]:
        assert not re.search(pattern, wrong)


def test_no_shipped_case_passes_on_an_echo_of_its_question():
    assert [case for case in SHIPPED if re.search(case["answer"], case["question"])] == []


@pytest.mark.parametrize(
    "lesson, flags", [("evals", ["cases.json"]), ("replay", ["--record", "run.json", "Look"])]
)
def test_a_search_that_nobody_could_approve_is_a_failure(model, run, lesson, flags):
    Path("mine.py").touch()
    Path("cases.json").write_text('[{"question": "Look", "answer": "done"}]')
    model.play(calling(call("web_search", '{"query": "private"}')), reply("done"))
    result = run(*flags, "--load", "mine.py", lesson=lesson)
    assert result.returncode == 1 and "nobody was there" in result.stderr
