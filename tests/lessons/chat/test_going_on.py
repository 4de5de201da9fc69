"""Nothing that happens in one turn may make every later turn fail."""

import json
from pathlib import Path

import pytest
from scripted import call, calling, check_alternation, failure, reply

import agent
from lessons.compaction import Compactor


@pytest.fixture(params=["chat", "assistant"])
def talk(run, request):
    flags = ["--quiet", "--history", "chat.json"]
    return lambda text, *more: run(*flags, *more, lesson=request.param, input=text)


def calculating(request):
    """Calculate a question that starts with a digit, and answer anything else."""
    last = request["messages"][-1]
    if last["role"] == "user" and last["content"][0].isdigit():
        arguments = json.dumps({"expression": last["content"]})
        return calling(call(arguments=arguments), reasoning_content="hm")
    return reply("fine")


def test_roles_alternate_after_the_cap(model, talk):
    model.play(calculating)
    assert talk("6*7\nhello\n7*8\n", "--max-steps", "1").returncode == 3
    assert talk("resumed\n").stdout == "fine\n"
    for request in model.requests:
        check_alternation(request["messages"])
    assert model.messages[-2]["reasoning_content"] == ""
    assert "stopped" not in Path("chat.json").read_text(), "fillers are sent, and not kept"


def test_roles_alternate_after_a_summary(model):
    model.play(calculating)
    ask, messages = Compactor(agent.connect(), 1), []
    with pytest.raises(agent.AgentError):
        agent.run_agent("6*7", ask=ask, messages=messages, max_steps=1)
    for question in ["hello", "7*8"]:
        agent.run_agent(question, ask=ask, messages=messages)
    assert "Summary" in model.messages[1]["content"]
    for request in model.requests:
        check_alternation(request["messages"])


def moderating(request):
    if any("666" in message["content"] for message in request["messages"]):
        return failure(400, "Content Exists Risk")
    return calculating(request)


def test_a_refused_result_is_kept_but_never_sent_again(model, talk):
    model.play(moderating)
    result = talk("6*7\n2*333\nhello\n")
    assert result.stdout == "fine\n" * 3 and result.stderr.count("Exists Risk") == 1
    model.play(moderating)
    assert talk("resumed\n").stdout == "fine\n" and len(model.requests) == 1
    assert [result["ok"] for result in model.results] == [True, False]
    assert "withheld" not in json.dumps(model.messages) and "666" in Path("chat.json").read_text()


def test_a_result_from_long_ago_may_be_refused_too(model, talk):
    model.play(calculating)
    talk("2*333\n6*7\n")
    model.play(moderating)
    assert talk("hello\n").stdout == "fine\n"


def test_a_refused_question_costs_no_result(model, talk):
    model.play(moderating)
    result = talk("6*7\nis 666 bad?\nhello\n")
    assert result.stdout == "fine\n" * 2 and "Error: HTTP 400" in result.stderr
    assert model.results == [{"ok": True, "result": "42"}]


@pytest.mark.parametrize("size", [1500, 40_000])
def test_one_long_turn_is_sent_with_its_oldest_results_shortened(model, size):
    agent.TOOL_FUNCTIONS["calculate"] = lambda expression: '字"' * (size // 2)
    model.play(*[calling()] * 5, reply("done"))
    ask, messages = Compactor(agent.connect(), 8000), []
    for question in ["first", "second"]:
        agent.run_agent(question, ask=ask, messages=messages)
    sent = [json.dumps(request["messages"], ensure_ascii=False) for request in model.requests]
    assert max(map(len, sent)) <= 8000
    results = [m["content"] for m in model.requests[5]["messages"] if m["role"] == "tool"]
    assert "left out" in results[0] and len(results[-1]) > 1500
    assert "left out" not in json.dumps(messages)


@pytest.mark.parametrize("word", ["continue", "Continue.", "继续"])
def test_continue_sends_what_the_cap_held_back(model, talk, word):
    model.play(calling(), calling(), calling(), reply("done"))
    result = talk(f"task\n{word}\n", "--max-steps", "1")
    assert result.returncode == 3 and result.stderr.count('type "continue"') == 2
    assert talk(f"{word}\n").stdout == "done\n"
    roles = [message["role"] for message in model.messages]
    assert roles == ["system", "user", *["assistant", "tool"] * 3]
    assert Path("chat.json").read_text("utf-8").count(word) == 2


def test_any_other_continue_is_a_question(model, talk):
    model.play(calling(), reply("fine"))
    talk("task\ncontinue, but in French\ncontinue\n", "--max-steps", "1")
    asked = [message["content"] for message in model.messages if message["role"] == "user"]
    assert asked == ["task", "continue, but in French", "continue"]
