import json

import pytest
from scripted import chunk, reply, stream

import agent
from lessons._shared.watch import ITEMS, watched
from lessons.compaction import Compactor

LONG = "word " * 600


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
@pytest.mark.parametrize("lesson", ["chat", "assistant"])
def test_a_server_that_drops_messages_is_pointed_out_once(model, run, lesson, limit, warnings):
    model.play(counting(limit))
    result = run("--quiet", lesson=lesson, input=f"{LONG}\n" * 6)
    assert result.stdout == "fine\n" * 6
    assert result.stderr.count("OLLAMA_CONTEXT_LENGTH") == warnings


def test_compaction_is_not_taken_for_dropping(model, capsys):
    model.play(counting(10**6))
    ask, messages = watched(Compactor(agent.connect(), 10_000)), []
    for _ in range(8):
        agent.run_agent(LONG, ask=ask, messages=messages)
    assert "Summary" in model.messages[1]["content"] and "Warning" not in capsys.readouterr().err


def warnings_in_a_chat(ask, capsys):
    messages = []
    for _ in range(6):
        agent.run_agent(LONG, ask=ask, messages=messages)
    return capsys.readouterr().err.count("OLLAMA_CONTEXT_LENGTH")


def test_a_compactor_warns_and_a_chat_round_it_does_not_warn_again(model, capsys):
    model.play(counting(4096))
    assert warnings_in_a_chat(watched(Compactor(agent.connect())), capsys) == 1


def test_a_wrapper_that_sends_fewer_messages_causes_no_warning(model, capsys):
    model.play(counting(4096))
    connection = agent.connect()
    assert warnings_in_a_chat(watched(lambda messages: connection(messages[-3:])), capsys) == 0


def test_fewer_tools_cause_no_warning(model, capsys):
    def respond(request):
        count = 600 * len(request["messages"]) + 1000 * len(request.get("tools", []))
        return reply("fine") | {"usage": {"prompt_tokens": count, "completion_tokens": 1}}

    def ask(messages):
        return watcher(messages, tools=[] if model.requests else agent.TOOL_SCHEMAS)

    model.play(respond)
    watcher = watched(agent.connect())
    assert warnings_in_a_chat(ask, capsys) == 0


def test_a_stream_reader_of_your_own_gets_the_raw_response(model):
    model.play(stream(chunk(content="fine")))
    raw = Compactor(agent.connect())([{"role": "user", "content": "hi"}], stream=True)
    assert "".join(each.choices[0].delta.content or "" for each in raw.parse()) == "fine"
    assert "stream_options" not in model.requests[0], "it would bring a chunk with no choices"


def test_responses_items_stay_out_of_a_chat_completions_request(model):
    messages = [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b", ITEMS: []}]
    agent.run_agent("c", ask=watched(agent.connect()), messages=messages)
    assert ITEMS not in json.dumps(model.messages) and ITEMS in messages[1]


def test_a_last_stop_of_your_own_is_still_reached(model):
    token = agent.Connection.last_stop.set(lambda connection, request: reply("mine"))
    try:
        assert agent.run_agent("hi", ask=watched(agent.connect())) == "mine"
    finally:
        agent.Connection.last_stop.reset(token)
