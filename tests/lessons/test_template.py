import json
import os

import pytest
from scripted import Raw, calling, failure, reply, serve

import agent
from lessons import template

CALL = '<tool_call>{"name": "calculate", "arguments": {"expression": "6 * 7"}}</tool_call>'


def test_a_model_that_only_continues_text_can_use_a_tool():
    prompts = []

    def complete(prompt):
        prompts.append(prompt)
        return "It is 42." if len(prompts) > 1 else f"{CALL}<|im_end|>\n<|im_start|>tool\n41"

    assert agent.run_agent("6 * 7?", ask=template.as_server(complete)) == "It is 42."
    first, second = prompts
    assert all(schema["function"]["description"] in first for schema in agent.TOOL_SCHEMAS)
    assert first.endswith("<|im_start|>user\n6 * 7?<|im_end|>\n<|im_start|>assistant\n")
    assert second.startswith(first + CALL) and '"result": "42"' in second and "41" not in second


def test_text_and_several_calls_are_parted():
    parsed = template.parse(f"Let me see.{CALL}{CALL.replace('6', '八')}")
    arguments = [json.loads(call["function"]["arguments"]) for call in parsed["tool_calls"]]
    assert parsed["content"] == "Let me see."
    assert arguments == [{"expression": "6 * 7"}, {"expression": "八 * 7"}]


@pytest.mark.parametrize("inside", ['{"name": ', '{"name": "calculate"}', "[]", "7"])
def test_a_broken_call_stays_text(inside):
    text = f"<tool_call>{inside}</tool_call>"
    assert template.parse(text) == {"role": "assistant", "content": text}


def local_server(kind):
    """A scripted server, which shows its string in the way that `kind` does."""

    def respond(handler, body):
        request = json.loads(body)
        assert request["tools"] == agent.TOOL_SCHEMAS
        prompt = "".join(f"[{message['role']}\x1b]" for message in request["messages"])
        if handler.path == "/apply-template":
            if kind != "llama.cpp":
                return failure(404, "not found")
            response = {"prompt": prompt}
        elif kind == "Ollama" and request.get("_debug_render_only"):
            response = {"choices": [], "_debug_info": {"rendered_template": prompt}}
        else:
            response = calling() if len(request["messages"]) == 2 else reply("It is 42.")
        return Raw(json.dumps(response).encode())

    return serve(respond)


@pytest.mark.parametrize("kind", ["llama.cpp", "Ollama"])
def test_a_local_servers_own_string_is_shown(run, kind):
    with local_server(kind) as url:
        os.environ["OPENAI_BASE_URL"] = f"{url}/v1/"
        out = run("--quiet", "6 * 7?", lesson="template").stdout
    shown = [line for line in out.splitlines() if not line.startswith("----")]
    assert shown == [r"[system\u001b][user\u001b]", r"[assistant\u001b][tool\u001b]", "It is 42."]


def test_a_server_that_shows_none_is_said_to(run):
    with local_server("another") as url:
        os.environ["OPENAI_BASE_URL"] = f"{url}/v1"
        result = run("--quiet", "6 * 7?", lesson="template")
    assert result.returncode == 1 and "does not show its string" in result.stderr


def test_a_server_that_is_not_on_this_computer_is_sent_nothing(model, monkeypatch):
    connection = agent.connect()
    monkeypatch.setattr(agent, "is_loopback", lambda url: False)
    with pytest.raises(agent.AgentError, match="--demo"):
        template.real_string(connection, [{"role": "user", "content": "hi"}])
    assert not model.requests
