"""The Responses lesson, against a scripted server that takes both APIs."""

import json
import os
import textwrap
from pathlib import Path

import openai
import pytest
from scripted import Model, Raw, calling, failure, reply, serve

import agent
from lessons import responses

THOUGHT = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}


def function_call(call_id="c1", arguments='{"expression": "6*7"}', name="calculate"):
    return dict(type="function_call", id="fc_1", call_id=call_id, name=name, arguments=arguments)


def text(words, **fields):
    content = [{"type": "output_text", "text": words, "annotations": []}]
    return {"type": "message", "role": "assistant", "content": content, **fields}


def output(*items, status="completed", **fields):
    usage = {"input_tokens": 11, "output_tokens": 7}
    return {"status": status, "output": items, "usage": usage, "error": None, **fields}


class Server:
    def __init__(self):
        self.chat, self.script, self.requests = Model(), [], []

    def __call__(self, handler, body):
        if handler.path == "/chat/completions":
            return self.chat(handler, body)
        assert handler.path == "/responses"
        self.requests.append(json.loads(body))
        entry = self.script.pop(0) if len(self.script) > 1 else self.script[0]
        return entry if isinstance(entry, Raw) else Raw(json.dumps(entry).encode())

    @property
    def input(self):
        return self.requests[-1]["input"]


@pytest.fixture
def server():
    server = Server()
    with serve(server) as url:
        os.environ["OPENAI_BASE_URL"] = url
        yield server
    assert server.chat.refused == []


def test_the_short_form_in_the_opening_runs(server):
    server.script = [output(THOUGHT, function_call()), output(text("42"))]
    client = openai.OpenAI(api_key="none")
    opening = responses.__doc__.split("with an openai `client`:")[1].split("You may stop")[0]
    exec(textwrap.dedent(opening), {"agent": agent, "client": client, "model": "scripted"})
    assert server.input[2:4] == [THOUGHT, function_call()] and "42" in server.input[4]["output"]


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
    assert (broken["arguments"], renamed["name"]) == ("{}", "calculate")
    assert broken["call_id"] == results[0]["call_id"] != results[1]["call_id"] == renamed["call_id"]
    assert len(server.requests[0]["tools"]) == 1


def incomplete(reason, *items):
    return output(*items, status="incomplete", incomplete_details={"reason": reason})


@pytest.mark.parametrize(
    "response, words",
    [
        (incomplete("max_output_tokens", text("Half")), "token limit"),
        (incomplete("max_output_tokens", function_call()), "token limit"),
        (incomplete("content_filter", text("Half")), "moderation"),
        (incomplete("something_new", text("Half")), "something_new"),
        (output(text("Half", status="incomplete")), "cut short"),
        (output(text("Half"), status="cancelled"), "cancelled"),
        (output(status="failed", error={"message": "on fire"}), "on fire"),
        (output(text("", content=[{"type": "refusal", "refusal": "I cannot"}])), "refused"),
        (output(THOUGHT, text("Hm.", phase="commentary")), "empty reply"),
        (output({"no": "type"}), "Not a chat reply"),
        ({}, "Not a chat reply"),
        (Raw(b"<html>Hi", 200, "text/html"), "OPENAI_BASE_URL"),
        (Raw(b"404 page not found", 404, "text/plain"), "404"),
        (failure(401, "who?"), "OPENAI_API_KEY"),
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
