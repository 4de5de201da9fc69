import json
import os
import re

import pytest
from openai.types.chat import ChatCompletion
from scripted import calling, failure, reply

import agent
from lessons.cache import Meter
from lessons.scripted import ScriptedModel


def user(text):
    return {"role": "user", "content": text}


def length(*parts):
    return sum(len(json.dumps(part, ensure_ascii=False)) for part in parts)


@pytest.fixture
def lines():
    return []


@pytest.fixture
def meter(lines):
    return Meter(ScriptedModel("fine", repeat=True), lines.append)


def test_only_what_is_added_is_fresh(meter, lines):
    meter([user("一")])
    meter([user("一"), user("two")])
    first = length(*agent.TOOL_SCHEMAS, user("一"))
    assert (meter.cached, meter.fresh) == (first, first + length(user("two")))
    assert meter.cost == pytest.approx(meter.fresh + first / 10)
    assert lines[0].startswith("#" * 30) and re.match(r"\.+#+ ", lines[1]) and len(lines) == 2


def test_all_is_fresh_from_the_first_changed_character(meter, lines):
    meter([user("at 10:41"), user("long " * 99)], tools=[])
    meter([user("at 10:42"), user("long " * 99)], tools=[])
    assert meter.cached == len('{"role": "user", "content": "at 10:4')
    assert "10:4>>1<<" in lines[2] and "10:4>>2<<" in lines[3]


def test_an_edit_in_place_is_fresh(meter, lines):
    messages = [user("one")]
    meter(messages)
    messages[0]["content"] = "two"
    meter(messages)
    assert ">>t<<wo" in lines[-1]


def test_the_tools_come_first(meter):
    meter([user("long " * 999)])
    meter([user("long " * 999)], tools=agent.TOOL_SCHEMAS[1:])
    assert meter.cached == len('{"type": "function", "function": {"name": "')


def test_any_earlier_request_counts(meter, lines):
    for text in ["one", "other", "one"]:
        meter([user(text)])
    assert " 0 fresh, 100% cached" in lines[-1]


def test_a_request_that_fails_is_not_billed(model, lines):
    model.play(failure(400, "no"))
    meter = Meter(agent.connect(), lines.append)
    with pytest.raises(agent.AgentError):
        meter([user("hi")])
    assert meter.cost == 0 and not lines


def test_a_change_shows_no_piece_of_the_key_and_no_control_code(meter, lines):
    os.environ["OPENAI_API_KEY"] = key = "sk-" + "secret" * 9
    meter([user(f"{key} a\u202e")])
    meter([user(f"{key} b\u202e")])
    assert ">>b<<" in lines[-1] and not re.search("secret|\u202e", "".join(lines))


@pytest.mark.parametrize(
    "usage, shown",
    [
        ({"prompt_tokens_details": {"cached_tokens": 1500}}, "75%, 1,500 of 2,000 tokens"),
        ({"prompt_tokens_details": {"cached_tokens": 0}}, "0%, 0 of 2,000 tokens"),
        ({"prompt_cache_hit_tokens": 500}, "25%, 500 of 2,000 tokens"),
        ({"cached_tokens": 1000}, "50%, 1,000 of 2,000 tokens"),
        ({"prompt_tokens_details": {"cached_tokens": None}}, "no count"),
        ({"prompt_tokens_details": None}, "no count"),
        ({"prompt_tokens": 0, "prompt_cache_hit_tokens": 0}, "no count"),
        ({}, "no count"),
    ],
)
def test_the_servers_count_stands_beside_the_estimate(model, run, usage, shown):
    model.play(
        calling(),
        reply("It is 42.") | {"usage": {"prompt_tokens": 2000, "completion_tokens": 5} | usage},
    )
    _, second, answer, bill = run("--quiet", "6*7?", lesson="cache").stdout.splitlines()
    assert second.endswith(f"cached | server: {shown}")
    assert answer == "It is 42." and "example price" in bill


def test_an_ask_may_return_the_librarys_object(lines):
    usage = {
        "prompt_tokens": 10,
        "completion_tokens": 1,
        "prompt_tokens_details": {"cached_tokens": 5},
    }
    response = ChatCompletion.construct(**reply("fine") | {"usage": usage})
    assert agent.run_agent("hi", ask=Meter(lambda messages: response, lines.append)) == "fine"
    assert lines[0].endswith("5 of 10 tokens")
