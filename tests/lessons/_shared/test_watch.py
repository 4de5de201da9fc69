import json

import pytest
from scripted import Raw, chunk, event, reply, stream

import agent
from lessons._shared.watch import ITEMS, watched
from lessons.compaction import Compactor
from lessons.streaming import streamed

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


def passing_on(ask):
    return lambda messages, **options: ask(messages, **options)


WRAPPERS = {
    "plain": passing_on,
    "streamed": lambda ask: passing_on(streamed(ask, lambda *_: None)),
    "watched already": lambda ask: passing_on(watched(ask)),
    "hiding the count": lambda ask: lambda messages: {"choices": ask(messages)["choices"]},
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_the_warning_survives_a_wrapper(model, capsys, wrapper):
    model.play(counting(4096))
    assert warnings_in_a_chat(watched(WRAPPERS[wrapper](agent.connect())), capsys) == 1


def test_a_wrapper_that_sends_fewer_messages_causes_no_warning(model, capsys):
    model.play(counting(4096))
    connection = agent.connect()
    assert warnings_in_a_chat(watched(lambda messages: connection(messages[-3:])), capsys) == 0


def test_a_wrapper_that_sends_fewer_tools_causes_no_warning(model, capsys):
    def respond(request):
        count = 600 * len(request["messages"]) + 1000 * len(request.get("tools", []))
        return reply("fine") | {"usage": {"prompt_tokens": count, "completion_tokens": 1}}

    def ask(messages):
        return connection(messages, tools=[] if model.requests else agent.TOOL_SCHEMAS)

    model.play(respond)
    connection = agent.connect()
    assert warnings_in_a_chat(watched(ask), capsys) == 0


def test_a_stream_reader_of_your_own_gets_the_raw_response_and_the_warning(model, capsys):
    usage = {"usage": {"prompt_tokens": 1200, "completion_tokens": 1}}
    data = event(chunk(content='"prompt_tokens": 5,')) + event(chunk("stop") | usage)
    model.play(lambda _: Raw([bytes([byte]) for byte in data], content_type="text/event-stream"))
    connection = agent.connect()

    def ask(messages):
        chunks = connection(messages, stream=True).parse()
        return reply("".join(each.choices[0].delta.content or "" for each in chunks))

    agent.run_agent(LONG * 3, ask=watched(ask))
    assert "read 1200 tokens" in capsys.readouterr().err
    assert "stream_options" not in model.requests[0], "it would bring a chunk with no choices"


def test_responses_items_are_stripped_behind_a_wrapper(model):
    messages = [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b", ITEMS: []}]
    agent.run_agent("c", ask=watched(passing_on(agent.connect())), messages=messages)
    assert ITEMS not in json.dumps(model.messages) and ITEMS in messages[1]


def test_a_last_stop_of_your_own_is_still_reached(model):
    token = agent.Connection.last_stop.set(lambda connection, request: reply("mine"))
    try:
        assert agent.run_agent("hi", ask=watched(agent.connect())) == "mine"
    finally:
        agent.Connection.last_stop.reset(token)
