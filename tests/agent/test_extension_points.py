"""What a program of your own may pass to run_agent."""

import pytest
from openai import OpenAI
from scripted import call, calling, reply

import agent
from lessons.compaction import Compactor
from lessons.parallel import run_parallel
from lessons.streaming import stream_agent


def offered(request):
    return [schema["function"]["name"] for schema in request.get("tools", [])]


def test_an_ask_may_return_the_sdks_object(model):
    client = OpenAI(api_key="none")
    model.play(calling(), reply("done"))

    def ask(messages):
        return client.chat.completions.create(model="m", messages=messages)

    assert agent.run_agent("hi", ask=ask) == "done"
    assert model.results == [{"ok": True, "result": "42"}]


def test_messages_give_a_system_prompt_of_your_own(model):
    agent.run_agent("hi", messages=[{"role": "system", "content": "Be brief."}])
    assert [message["content"] for message in model.messages] == ["Be brief.", "hi"]


def wrapped():
    ask = agent.connect()
    return lambda messages, **options: ask(messages, **options)


WAYS = {
    "plain": lambda **options: agent.run_agent("hi", **options),
    "parallel": lambda **options: agent.run_agent("hi", run_calls=run_parallel, **options),
    "streamed": lambda **options: stream_agent("hi", lambda *_: None, **options),
    "compacted": lambda **options: agent.run_agent("hi", ask=Compactor(agent.connect()), **options),
    "own": lambda **options: agent.run_agent("hi", ask=wrapped(), **options),
}


@pytest.mark.parametrize("way", WAYS)
def test_tools_decides_what_is_offered_traced_and_run(model, caplog, way):
    caplog.set_level("INFO", "agent")
    ran = []
    agent.TOOL_FUNCTIONS["get_current_time"] = lambda: ran.append("the clock")
    model.play(calling(call("get_current_time", "{}", "c0"), call()), reply("done"))
    assert WAYS[way](tools=["calculate"]) == "done"
    assert [offered(request) for request in model.requests] == [["calculate"]] * 2
    assert model.results[0]["error"].endswith("the tools are calculate") and not ran
    assert model.results[1]["result"] == "42"
    assert "Do exact arithmetic" in caplog.text and "Search the web" not in caplog.text


def test_no_tools_at_all_and_then_all_again(model):
    ask = agent.connect()
    agent.run_agent("hi", ask=ask, tools=[])
    agent.run_agent("hi", ask=ask)
    assert "tools" not in model.requests[0] and len(offered(model.requests[1])) == 3


@pytest.mark.parametrize("tools", [["calculator"], "calculate", [agent.calculate]])
def test_a_wrong_name_stops_the_run(model, tools):
    with pytest.raises(agent.AgentError, match="TOOL_SCHEMAS") as raised:
        agent.run_agent("hi", tools=tools)
    assert raised.value.status == 2 and not model.requests
