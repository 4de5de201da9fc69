"""Ollama drops what does not fit, and answers all the same. This one is scripted to match."""

import json
import os
import subprocess
import sys

import pytest
from scripted import Raw, calling, chunk, reply, serve, stream

import agent
from lessons.streaming import stream_agent

SIGNED = {"system_fingerprint": "fp_ollama"}


TOO_LONG = {
    "0.24": b'{"error": "the input length exceeds the context length"}',
    "0.30": b'{"error": "request (351 tokens) exceeds the available context size (256 tokens)"}',
}


@pytest.fixture(params=TOO_LONG)
def checks(request):
    """Serve an Ollama whose context holds 3,000 characters. Gives the requests to its own API."""
    checks = []
    too_long = TOO_LONG[request.param]

    def respond(handler, body):
        if handler.path == "/api/version":
            return Raw(b'{"version": "0.24.0"}')
        request = json.loads(body)
        if handler.path == "/api/chat":
            checks.append(request)
            if request["truncate"] is False and len(json.dumps(request["messages"])) > 3000:
                return Raw(too_long, 400)
            return Raw(b"{}")
        if handler.path == "/v1/responses":
            text = {"type": "message", "content": [{"type": "output_text", "text": "A guess"}]}
            return Raw(json.dumps({"output": [text]}).encode())
        if request.get("stream"):
            return stream(chunk(content="A guess") | SIGNED)
        is_first = request["messages"][-1]["content"] == "Call"
        return Raw(json.dumps((calling() if is_first else reply("A guess")) | SIGNED).encode())

    with serve(respond) as url:
        os.environ["OPENAI_BASE_URL"] = f"{url}/v1"
        yield checks


@pytest.mark.parametrize("lesson", [None, "streaming", "responses", "chat", "coder", "assistant"])
def test_a_request_that_does_not_fit_gets_an_error_and_no_answer(checks, run, lesson):
    assert run("--quiet", "Short", lesson=lesson).stdout == "A guess\n"
    assert len(checks) == 1
    result = run("--quiet", "Long " * 1000, lesson=lesson)
    assert (result.returncode, result.stdout) == (1, "")
    assert "OLLAMA_CONTEXT_LENGTH" in result.stderr


def test_a_stream_behind_a_wrapper_of_your_own_is_checked_too(checks):
    connection = agent.connect()

    def mine(messages, **options):
        return connection(messages, **options)

    assert stream_agent("Short", lambda *_: None, ask=mine) == "A guess"
    with pytest.raises(agent.AgentError, match="Too long for Ollama"):
        stream_agent("Long " * 1000, lambda *_: None, ask=mine)


def test_the_check_has_the_tools_and_arguments_as_objects(checks):
    messages = []
    agent.run_agent("Call", messages=messages)
    [call] = checks[1]["messages"][2]["tool_calls"]
    assert call["function"]["arguments"] == {"expression": "6*7"}
    assert checks[1]["tools"] == agent.TOOL_SCHEMAS
    assert isinstance(messages[2]["tool_calls"][0]["function"]["arguments"], str)


@pytest.mark.parametrize("program", ["check/solution.py"])
def test_a_program_that_stands_alone_checks_too(checks, home, program):
    os.environ["OPENAI_MODEL"] = "m"
    command = [sys.executable, home / "lessons" / program]
    assert subprocess.run([*command, "Short"], capture_output=True).returncode == 0
    result = subprocess.run([*command, "Long " * 1000], capture_output=True, text=True)
    assert result.returncode == 1 and "OLLAMA_CONTEXT_LENGTH" in result.stderr


def test_the_check_counts_thoughts_and_parts_and_spares_a_cloud_model(checks):
    earlier = {"role": "assistant", "content": [{"text": "Hi"}], "reasoning": "Hmm"}
    agent.run_agent("Short", messages=[earlier])
    assert (checks[0]["messages"][0]["content"], checks[0]["messages"][0]["thinking"]) == (
        "Hi",
        "Hmm",
    )
    agent.run_agent("Short", model="gpt-oss:120b-cloud")
    assert len(checks) == 1
