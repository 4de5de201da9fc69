"""Opt-in checks of the endpoint in your settings: python -m pytest tests/test_live.py --live -n 0

They make a few real requests, which a hosted provider bills. They judge the protocol, not wording.
"""

import json

import pytest
from scripted import check_history

import agent
from lessons import responses
from lessons.compaction import Compactor
from lessons.streaming import stream_agent

QUESTION = "What is 1234 * 5678?"


@pytest.fixture(autouse=True)
def opted_in(request):
    if not request.config.getoption("--live"):
        pytest.skip("needs a real model: pass --live")


def check_round_trip(messages, answer):
    check_history(messages)
    results = [json.loads(m["content"]) for m in messages if m["role"] == "tool"]
    assert any(result["ok"] for result in results), "the model made no good tool call"
    assert answer.strip() and messages[-1]["content"] == answer


def test_round_trip():
    messages = []
    check_round_trip(messages, agent.run_agent(QUESTION, messages=messages))


def test_streamed_round_trip():
    messages, events = [], []
    answer = stream_agent(QUESTION, lambda *event: events.append(event), messages=messages)
    check_round_trip(messages, answer)
    kinds = [kind for kind, _ in events]
    assert kinds.index("fragment") < kinds.index("call") < kinds.index("result")
    assert "".join(data for kind, data in events if kind == "text").endswith(answer)
    assert events[-1] == ("end", answer)


def test_round_trip_over_responses_and_then_on_over_chat_completions():
    messages = []
    try:
        answer = agent.run_agent(QUESTION, ask=responses.connect(), messages=messages)
    except agent.AgentError as error:
        if str(error).startswith("HTTP 404") and len(messages) == 2:
            pytest.skip("this endpoint has no Responses API")
        raise
    check_round_trip(messages, answer)
    ask = Compactor(agent.connect())
    check_round_trip(messages, agent.run_agent("What is 321 * 45?", ask=ask, messages=messages))


def test_the_server_takes_back_a_history_mended_after_broken_json():
    real, messages = agent.connect(), []

    def ask(messages):
        response = real(messages)
        if len(messages) == 2:  # scripted damage to the first real reply
            response["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"] = '{"exp'
        return response

    answer = agent.run_agent(QUESTION, ask=ask, messages=messages)
    assert "not valid JSON" in messages[3]["content"] and answer.strip()
