"""Nothing that happens in one turn may make every later turn fail."""

import json
from pathlib import Path

import pytest
from scripted import call, calling, check_alternation, chunk, failure, reply, stream

import agent
from lessons._shared.watch import watched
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


def counting(limit):
    def respond(request):
        words = sum(len(message["content"].split()) for message in request["messages"])
        usage = {"prompt_tokens": min(300 + 2 * words, limit), "completion_tokens": 1}
        if request["stream"]:
            asked = request["stream_options"] == {"include_usage": True}
            return stream(chunk(content="fine"), {"choices": [], "usage": usage if asked else None})
        return reply("fine") | {"usage": usage}

    return respond


@pytest.mark.parametrize("limit, warnings", [(4096, 1), (10**6, 0)])
def test_a_server_that_drops_messages_is_pointed_out_once(model, talk, limit, warnings):
    model.play(counting(limit))
    result = talk(("word " * 600 + "\n") * 6)
    assert result.stdout == "fine\n" * 6
    assert result.stderr.count("OLLAMA_CONTEXT_LENGTH") == warnings


def test_compaction_is_not_taken_for_dropping(model, capsys):
    model.play(counting(10**6))
    ask, messages = watched(Compactor(agent.connect(), 10_000)), []
    for _ in range(8):
        agent.run_agent("word " * 600, ask=ask, messages=messages)
    assert "Summary" in model.messages[1]["content"] and capsys.readouterr().err == ""
