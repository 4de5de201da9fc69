"""The Responses lesson, against a scripted server that takes both APIs."""

import json
import os
from pathlib import Path

import pytest
from responses_server import THOUGHT, function_call, output, server_fixture, text  # noqa: F401
from scripted import Raw, calling, failure, reply

import agent
from lessons import responses
from lessons.scripted import ScriptedModel


def test_items_go_back_whole_and_in_order(server, run):
    first = [THOUGHT, text("Let me see.", phase="commentary"), function_call()]
    last = [text("Nearly.", phase="commentary"), text("42", phase="final_answer")]
    server.script = [output(*first), output(*last)]
    result = run("hi", lesson="responses")
    assert (result.returncode, result.stdout) == (0, "42\n")
    assert "11 in, 7 out, 36 tokens" in result.stderr
    result = {"call_id": "c1", "output": '{"ok": true, "result": "42"}'}
    assert server.input[1:] == [
        {"type": "message", "role": "user", "content": "hi"},
        *first,
        {"type": "function_call_output", **result},
    ]
    request = server.requests[0]
    assert request["store"] is False and "previous_response_id" not in server.requests[1]
    assert (request["tools"][0]["name"], request["tools"][0]["strict"]) == ("calculate", False)


def test_mended_calls_go_back_mended(server):
    calls = [function_call(arguments='{"exp'), function_call(name="functions.calculate")]
    server.script = [output(*calls), output(text("done"))]
    agent.run_agent("hi", ask=responses.connect(), tools=["calculate"])
    broken, renamed, *results = server.input[2:]
    assert "invalid_json" in broken["arguments"] and renamed["name"] == "functions_calculate"
    assert broken["call_id"] == results[0]["call_id"] != results[1]["call_id"] == renamed["call_id"]
    assert len(server.requests[0]["tools"]) == 1


def incomplete(reason, *items):
    return output(*items, status="incomplete", incomplete_details={"reason": reason})


@pytest.mark.parametrize(
    "response, words",
    [
        (incomplete("max_output_tokens", text("Half")), "token limit"),
        (incomplete("max_output_tokens", function_call()), "token limit"),
        (incomplete("content_filter", text("Half")), "content_filter"),
        (incomplete("something_new", text("Half")), "something_new"),
        (output(text("Half", status="incomplete")), "truncated"),
        (output(text("Half"), status="cancelled"), "cancelled"),
        (output(status="failed", error={"message": "on fire"}), "on fire"),
        (output(text("", content=[{"type": "refusal", "refusal": "I cannot"}])), "I cannot"),
        (output(THOUGHT, text("Hm.", phase="commentary")), "No answer"),
        (output({"no": "type"}), "no message"),
        ({}, "no message"),
        (Raw(b"<html>Hi", 200, "text/html"), "OPENAI_BASE_URL"),
        (Raw(b"404 page not found", 404, "text/plain"), "404"),
        (failure(401, "who?"), "Check the key"),
    ],
)
def test_what_is_not_an_answer(server, response, words):
    server.script = [response]
    with pytest.raises(agent.AgentError, match=words) as raised:
        agent.run_agent("hi", ask=responses.connect())
    assert raised.value.status == 1 and len(server.requests) == 1


def test_a_reply_that_used_up_your_limit_is_cut_whatever_its_status(server):
    os.environ["AGENT_EXTRA_BODY"] = '{"max_output_tokens": 7}'
    server.script = [output(text("Half"))]
    with pytest.raises(agent.AgentError, match="token limit"):
        agent.run_agent("hi", ask=responses.connect())


@pytest.mark.parametrize("lesson", ["chat", "assistant"])
def test_a_chat_is_resumed_and_moves_between_the_two_apis(server, run, lesson):
    flags = ["--quiet", "--history", "chat.json"]
    server.script = [output(THOUGHT, function_call()), output(text("one"))]
    assert run(*flags, "--responses", "a", lesson="assistant").stdout == "one\n"

    server.chat.play(calling(), reply("two"))
    assert run(*flags, "b", lesson=lesson).stdout == "two\n"
    assert "sealed" not in json.dumps(server.chat.requests) and len(server.chat.results) == 2
    assert "sealed" in Path("chat.json").read_text()

    assert run(*flags, "--responses", "c", lesson="assistant").returncode == 0
    assert server.input[2] == THOUGHT
    kinds = [item.get("role", item["type"]) for item in server.input[3:]]
    assert kinds == ["function_call", "function_call_output", "assistant", "user"] * 2


@pytest.mark.parametrize(
    "details, expected",
    [
        ({"cached_tokens": 8}, {"prompt_tokens_details": {"cached_tokens": 8}}),
        ({"cached_tokens": 0}, {"prompt_tokens_details": {"cached_tokens": 0}}),
        ({"cached_tokens": None}, {}),
        ({}, {}),
        (None, {}),
    ],
)
def test_the_cached_count_is_the_servers_own_or_absent(server, details, expected):
    usage = {"input_tokens": 11, "output_tokens": 7, "input_tokens_details": details}
    server.script = [output(text("42"), usage=usage)]
    response = responses.connect()([{"role": "user", "content": "hi"}])
    assert response["usage"] == {"prompt_tokens": 11, "completion_tokens": 7, **expected}


@pytest.mark.parametrize("items", ["text", [1], [{}], [THOUGHT, function_call()]])
def test_a_reply_whose_saved_items_do_not_fit_it_is_sent_as_it_reads(server, items):
    server.script = [output(text("42"))]
    responses.connect()([{"role": "assistant", "content": "Hello", "responses_items": items}])
    assert server.input == [{"type": "message", "role": "assistant", "content": "Hello"}]


def test_a_scripted_model_is_left_as_it_is():
    model = ScriptedModel("42")
    assert responses.translating(model) is model
