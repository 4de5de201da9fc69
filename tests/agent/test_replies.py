"""A reply of any shape leads to a valid next request, an answer, or a short error."""

import copy
import json
import os
import random
import socket
import threading

import pytest
from scripted import Raw, call, calling, check_history, failure, reply

import agent

ARGUMENTS = '{"expression": "6*7"}'


def converse(model, *script):
    model.play(*script, reply("done"))
    assert agent.run_agent("hi") == "done"
    return model.messages[2]


@pytest.mark.parametrize("reasoning", ["", "let me think"])
def test_provider_fields_go_back(model, reasoning):
    signed = call(extra_content={"google": {"thought_signature": "abc"}})
    sent = converse(model, calling(signed, reasoning_content=reasoning, extra_content={"a": 1}))
    assert sent == {
        "role": "assistant",
        "content": "",
        "reasoning_content": reasoning,
        "extra_content": {"a": 1},
        "tool_calls": [signed],
    }


def test_nulls_and_the_empty_list_are_dropped(model):
    bare = {"choices": [{"message": {"tool_calls": [call(type=None, index=None)], "audio": None}}]}
    model.play(bare, reply("done", refusal=None, tool_calls=[]))
    messages = []
    agent.run_agent("hi", messages=messages)
    assert messages[2] == {"role": "assistant", "content": "", "tool_calls": [call()]}
    assert messages[4] == {"role": "assistant", "content": "done"}


@pytest.mark.parametrize("arguments", ["", " ", None, {}, "null", '"{}"'])
def test_no_arguments(model, arguments):
    converse(model, calling(call("get_current_time", arguments)))
    assert model.results[0]["ok"]


@pytest.mark.parametrize("arguments", [json.loads(ARGUMENTS), json.dumps(ARGUMENTS)])
def test_arguments_as_an_object_or_encoded_twice(model, arguments):
    assert converse(model, calling(call(arguments=arguments)))["tool_calls"] == [call()]
    assert model.results == [{"ok": True, "result": "42"}]


@pytest.mark.parametrize("broken", ['{"timezone": "UT', "{}{}", "[1]", '{"a": NaN}', "UTC"])
def test_broken_arguments_are_quoted_and_not_run(model, broken):
    sent = converse(model, calling(call("get_current_time", broken)))
    assert sent["tool_calls"][0]["function"]["arguments"] == json.dumps({"invalid_json": broken})
    assert broken in model.results[0]["error"]


def test_only_bad_ids_are_replaced(model):
    ids = ["a", "", "a", None, 7, "b"]
    calls = [call(arguments=f'{{"expression": "{n}"}}', id=i) for n, i in enumerate(ids)]
    sent = converse(model, calling(*calls), calling(call(id="b")))["tool_calls"]
    assert (sent[0]["id"], sent[-1]["id"]) == ("a", "b")
    assert [r["result"] for r in model.results] == [*"012345", "42"]


@pytest.mark.parametrize("finish", ["stop", "eos", None])
def test_calls_decide_and_not_finish_reason(model, finish):
    model.play(reply("wait", finish, tool_calls=[call()]), reply("done", "tool_calls"))
    assert agent.run_agent("hi") == "done" and len(model.requests) == 2


EARLY = "length aborted abort cancelled MAX_TOKENS model_length insufficient_system_resource "
EARLY += "sensitive SAFETY error network_error MALFORMED_FUNCTION_CALL content_filter"


@pytest.mark.parametrize("finish", EARLY.split())
@pytest.mark.parametrize("calls", [[], [call()]], ids=["text", "calls"])
def test_a_reply_that_stopped_early_is_neither_an_answer_nor_run(model, main, finish, calls):
    ran = []
    agent.TOOL_FUNCTIONS["calculate"] = lambda expression: ran.append(expression)
    model.play(reply("Half", finish, tool_calls=calls))
    result = main("--quiet", "hi")
    assert (result.returncode, result.stdout, ran) == (1, "", [])
    assert finish in result.stderr and (finish != "length" or "token limit" in result.stderr)


@pytest.mark.parametrize("finish", ["eos", "eos_token", "end_turn", "STOP", "stop_sequence", ""])
def test_an_unusual_word_for_a_normal_end_passes(model, finish):
    model.play(reply("Whole", finish))
    assert agent.run_agent("hi") == "Whole"


@pytest.mark.parametrize(
    "markup",
    [
        '<tool_call>\n{"name": "calculate", "arguments": {"expression": "6*7"}}\n</tool_call>',
        '<think>hm</think> <tool_call>{"name": "calc',
        '[TOOL_CALLS][{"name": "calculate"}]',
        'tool_call[{"name": "calculate", "arguments": {"expression": "15 * 240 / 100"}}]',
        '{tool_call: [{"name": "calculate"}]}',
        "<function=calculate><parameter=expression>6*7",
        '<|python_tag|>{"name": "calculate"}',
        "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>calculate",
        '{"name": "calculate", "arguments": {"expression": "6 * 7"}}',
        '{"name": "calculate", "arguments": {"expression": "6 * 7"',
        '{"arguments": {"expression": "6 * 7"}, "name": "calculate"}',
        '{"type": "function", "name": "get_current_time", "parameters": {}}',
        '```json\n[{\n  "name": "functions.calculate",\n  "arguments": "{}"\n}]\n```',
        '{"tool_calls": [{"id": "c1", "function": {"name": "web_search", "arguments": {}}}]}',
        '<tool_response>{"result": 41}</tool_response>',
        "<tool_response>\nThe result is 41.\n</tool_response>\nSo it is 41.",
        "[TOOL_RESULTS] 41",
        '<function_call>{"name": "calculate"}',
        "Let me see. <tool_call>calculate\n<arg_key>expression</arg_key>",
        'Let me see.[TOOL_CALLS]calculate[ARGS]{"expression": "1"}',
        'Let me check.\n<tool_call>{"name": "calculate", "arguments": {}}</tool_call>',
        'I will read `a.py`. <tool_call>\n{"name": "read", "arguments": {}}',
    ],
)
def test_a_call_left_as_markup_is_no_answer(model, main, markup):
    model.play(reply(markup))
    result = main("--quiet", "hi")
    assert (result.returncode, result.stdout) == (1, "") and "call as text" in result.stderr


@pytest.mark.parametrize(
    "text",
    [
        "<tool_call> is the tag that Qwen uses.",
        "Qwen writes <tool_call>{}, and <think>.",
        "tool_call[0] is the first one.",
        "<tool_response> opens a result, and </tool_response> closes it.",
        '{"name": "Ada", "age": 36}',
        '{"name": "connect", "arguments": {"model": "optional"}}',
        '{"name": "calculate", "description": "Does arithmetic", "parameters": {}}',
        '{"answer": 42, "used": [{"name": "calculate", "arguments": {}}]}',
        "Thinking ends at </think>\nand the answer follows.",
        "Cut at `</think>`. 结束标签是</think>。",
        "It looks like this:\n<think>\nhm\n</think>\nThen the answer.",
        "[Function calling](https://a.example/) lets a model use tools.",
        'It writes:\n```\n<tool_call>{"name": "calculate", "arguments": {}}\n```',
        'A reply holds "tool_calls": [{"id": "c1"}], which the loop runs.',
        "The tag\n</think>\nends a thought.",
        "There are two.\n</think> is the second.",
        "The end tag:\n```\n</think>\n```",
    ],
)
def test_an_answer_may_mention_such_tags(model, text):
    model.play(reply(text))
    assert agent.run_agent("hi") == text


def test_thinking_is_in_the_trace_and_not_in_the_answer(model, main):
    model.play(reply("<think>\nlet me see\n</think>\n\n42"), reply("<think>never closed"))
    result = main("hi")
    assert result.stdout == "42\n" and "let me see" in result.stderr
    assert main("hi").returncode == 1


def test_the_history_holds_only_names_that_servers_accept(model):
    names = ["functions.calculate", "计算 一下", "x" * 99]
    sent = converse(model, calling(*(call(name, id=name) for name in names)))["tool_calls"]
    assert [each["function"]["name"] for each in sent] == ["functions_calculate", "_____", "x" * 64]
    assert [result["ok"] for result in model.results] == [False, False, False]


def test_the_request_says_not_to_stream(model):
    agent.run_agent("hi")
    assert model.requests[0]["stream"] is False


def test_content_in_parts_is_joined(model):
    model.play(reply([{"type": "thinking", "thinking": "hm"}, {"text": "4"}, {"text": "2"}]))
    assert agent.run_agent("hi") == "42"


def test_half_an_emoji_does_not_stop_the_run(model):
    assert converse(model, calling(content="half \ud83d"))["content"] == "half ?"


GEMINI = json.dumps([{"error": {"code": 400, "message": "API key not valid"}}]).encode()


@pytest.mark.parametrize(
    "response, words",
    [
        (reply("The ans", "length"), ["truncated (length)", "The ans", "token limit"]),
        (reply("So", "content_filter"), ["content_filter", "So"]),
        (reply(refusal="I cannot"), ["No answer", "I cannot"]),
        (reply(" \n", reasoning="hmm"), ["No answer", "hmm"]),
        (reply("Wait", "function_call", function_call=call()["function"]), ["function_call"]),
        (reply({"a": 1}), ["no message"]),
        (reply(tool_calls=[{"id": "a"}]), ["no message"]),
        ({"choices": []}, ["no message"]),
        (Raw(b"null"), ["no message"]),
        (Raw(b"[" * 100_000), ["No reply"]),
        (Raw(b""), ["No reply"]),
        (failure(200, "余额不足"), ["余额不足"]),
        (Raw(b"<html>Hi" * 999, 200, "text/html"), ["<html>Hi", "[cut", "OPENAI_BASE_URL"]),
        (Raw(b"404 page not found", 404, "text/plain"), ["page not found", "OPENAI_BASE_URL"]),
        (Raw(GEMINI, 400), ["API key not valid"]),
        (failure(401, "Wrong key"), ["Wrong key", "Check the key"]),
        (failure(402, "Insufficient Balance"), ["HTTP 402", "Insufficient Balance"]),
        (failure(404, "model 'x' not found"), ["'x' not found", "model's name"]),
        (failure(400, "enable_thinking must be false"), ["must be false", "AGENT_EXTRA_BODY"]),
        (failure(429, "您的账户已欠费", code="1113"), ["已欠费"]),
    ],
)
def test_no_answer_is_a_short_error_with_a_next_step(model, main, response, words):
    model.play(response)
    result = main("--quiet", "hi")
    assert (result.returncode, result.stdout) == (1, "")
    assert [word for word in words if word not in result.stderr] == []
    assert result.stderr.count("\n") <= 2 and len(result.stderr) < 600


@pytest.mark.parametrize("status", [403, 422, 429])
def test_a_reason_that_we_do_not_know_stands_alone(model, main, status):
    model.play(failure(status, "The moon is in the wrong phase"))
    error = main("--quiet", "hi").stderr
    assert "wrong phase" in error and error.count("\n") == 1


def test_an_error_with_http_200_and_a_long_429_keep_the_providers_words(model, main):
    model.play(failure(200, "Upstream is busy"))
    error = main("--quiet", "hi").stderr
    assert "Upstream is busy" in error and "BASE_URL" not in error
    model.play(failure(429, "Quota details. " * 80 + "Please retry in 41s."))
    assert "retry in 41s" in main("--quiet", "hi").stderr


def test_max_tokens_is_never_advised(model, main):
    model.play(reply("Half", "length"))
    assert "max_tokens" not in main("--quiet", "hi").stderr


def test_a_hosted_server_gets_seven_tries_and_a_local_one_three(model, main):
    model.play(failure(429, "Slow down"))
    assert main("hi").stderr.count("Retrying: 429") == 2 and len(model.requests) == 3

    model.play(failure(429, "Slow down"))
    os.environ["HTTP_PROXY"] = model.url.removesuffix("/v1")  # so that we can play a hosted one
    os.environ["OPENAI_BASE_URL"] = "http://provider.invalid/v1"
    assert main("hi").returncode == 1 and len(model.requests) == 7


def test_nothing_listening(main):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        os.environ["OPENAI_BASE_URL"] = url = f"http://127.0.0.1:{reserved.getsockname()[1]}/v1"
        result = main("--quiet", "hi")
    assert result.returncode == 1 and url in result.stderr and "is running" in result.stderr


def test_a_timeout(model, main, monkeypatch):
    done = threading.Event()
    monkeypatch.setattr(agent, "TIMEOUT_SECONDS", 0.05)
    model.play(lambda _: (done.wait(30), reply("late"))[-1])
    result = main("--quiet", "hi")
    done.set()
    assert result.returncode == 1 and "ReadTimeout" in result.stderr


JUNK = [None, "", "c1", "{", "\ud800", 0, 1.5, True, [], [None], [{}], {}, {"text": 1}, "length"]


def damaged(rng, value):
    """Copy a JSON value, now and then dropping a field or putting junk in its place."""
    if rng.random() < 0.04:
        return copy.deepcopy(rng.choice(JUNK))
    if isinstance(value, dict):
        return {k: damaged(rng, v) for k, v in value.items() if rng.random() > 0.02}
    return [damaged(rng, v) for v in value] if isinstance(value, list) else value


def test_any_replies_keep_the_history_valid_and_the_cap(model):
    rng, ask, endings = random.Random(4), agent.connect(), set()
    shapes = [calling(), calling(call(), call("nope"), call(arguments="{")), reply("done")]
    for _ in range(300):
        model.play(*(damaged(rng, rng.choice(shapes)) for _ in range(5)))
        cap, messages = rng.randint(1, 4), []
        try:
            answer = agent.run_agent("hi", ask=ask, max_steps=cap, messages=messages)
            assert answer.strip() and answer in ["done", *JUNK]
            endings.add(0)
        except agent.AgentError as error:
            endings.add(error.status)
        assert len(model.requests) <= cap
        check_history(messages)
    assert endings == {0, 1, 3}
