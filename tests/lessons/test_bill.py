import functools
import math
import os
import random
import socket

import pytest
from openai.types.chat import ChatCompletion
from scripted import Raw, calling, chunk, failure, reply, stream

import agent
from lessons._demos.bill import NOTICE
from lessons.bill import Bill, Prices, predict, predict_range
from lessons.scripted import ScriptedModel, call
from lessons.streaming import streamed

PRICES = Prices(fresh=2, cached=0.5, output=10)
USAGE = {"prompt_tokens": 1000, "completion_tokens": 100}  # it costs 0.003
FLAGS = ["--quiet", "--prices", "2", "0.5", "10"]
SUM = call("calculate", expression="6 * 7")


def total(*responses):
    bill = Bill(ScriptedModel(*responses), PRICES)
    for _ in responses:
        bill([])
    return bill.total


@pytest.mark.parametrize(
    "more, cost",
    [
        ({}, 0.003),
        ({"prompt_tokens_details": None, "total_tokens": None}, 0.003),
        ({"prompt_tokens_details": {"cached_tokens": 800}}, 0.0018),
        ({"prompt_cache_hit_tokens": 800}, 0.0018),
        ({"cached_tokens": 800, "prompt_tokens_details": {"cached_tokens": None}}, 0.0018),
        ({"total_tokens": 1100, "completion_tokens_details": {"reasoning_tokens": 60}}, 0.003),
        ({"total_tokens": 1300}, 0.005),  # thinking that is only in the total
    ],
)
def test_each_way_to_count_is_priced(more, cost):
    response = reply("fine") | {"usage": USAGE | more}
    assert total(response, ChatCompletion.construct(**response)) == pytest.approx(2 * cost)


@pytest.mark.parametrize(
    "usage",
    [
        None,
        {},
        {"prompt_tokens": 1000},
        {"prompt_tokens": 0, "completion_tokens": 0},
        {"prompt_tokens": "1000", "completion_tokens": 1},
        USAGE | {"cached_tokens": 1001},
    ],
)
def test_one_response_with_no_count_makes_the_bill_unknown(usage):
    assert total(reply("a"), reply("b") | {"usage": usage}, reply("c")) is None


@pytest.mark.parametrize("limit, requests", [(0, 0), (0.003, 1), (0.007, 3)])
def test_a_limit_stops_before_the_next_request(limit, requests):
    model = ScriptedModel(SUM, repeat=True, usage=USAGE)
    bill = Bill(model, PRICES, limit)
    with pytest.raises(agent.AgentError, match=f"the limit is {limit}"):
        agent.run_agent("hi", ask=bill, tools=["calculate"])
    assert len(model.requests) == requests and bill.total == pytest.approx(0.003 * requests)


def test_with_no_count_only_a_limit_refuses_to_go_on():
    assert agent.run_agent("hi", ask=Bill(ScriptedModel(SUM, "42"), PRICES)) == "42"
    model = ScriptedModel(SUM, "42")
    with pytest.raises(agent.AgentError, match="no token count"):
        agent.run_agent("hi", ask=Bill(model, PRICES, limit=100))
    assert len(model.requests) == 1


@pytest.mark.parametrize("amount", [-1, math.nan, math.inf])
def test_a_price_or_a_limit_must_be_an_amount(amount):
    for prices, limit in [(PRICES, amount), (PRICES._replace(cached=amount), None)]:
        with pytest.raises(agent.AgentError, match="0 or more"):
            Bill(ScriptedModel(), prices, limit)


def test_a_stream_is_billed_from_outside_and_refused_from_inside(model):
    def as_openai_does(request):
        count = [{"choices": [], "usage": USAGE}] if "stream_options" in request else []
        return stream(chunk(content="42"), *count)

    model.play(as_openai_does)
    counting = functools.partial(agent.connect(), stream_options={"include_usage": True})
    bill = Bill(streamed(counting, lambda kind, data: None), PRICES)
    assert agent.run_agent("hi", ask=bill) == "42" and bill.total == pytest.approx(0.003)

    with pytest.raises(agent.AgentError, match="outside the stream"):
        agent.run_agent("hi", ask=streamed(Bill(counting, PRICES), print))
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    "broken",
    [
        stream(chunk(content="4"), finish=None),
        stream(chunk(content="4"), {"error": {"message": "HTTP 500"}}),
        Raw(b'{"choices": [{"mess'),
    ],
    ids=["cut", "error", "half a body"],
)
def test_a_response_that_broke_off_makes_the_bill_unknown_and_the_limit_holds(model, broken):
    model.play(broken)
    bill = Bill(streamed(agent.connect(), lambda kind, data: None), PRICES, limit=100)
    for said in ["stream", "the limit cannot be kept"]:
        with pytest.raises(agent.AgentError, match=said):
            agent.run_agent("hi", ask=bill)
    assert bill.total is None and len(model.requests) == 1


def test_a_response_that_the_user_stopped_makes_the_bill_unknown():
    def stopped(messages):
        raise KeyboardInterrupt

    bill = Bill(stopped, PRICES)
    with pytest.raises(KeyboardInterrupt):
        bill([])
    assert bill.total is None


def test_a_request_that_was_refused_costs_nothing(model):
    model.play(failure(400, "no"), reply("42") | {"usage": USAGE})
    bill = Bill(agent.connect(), PRICES, limit=100)
    with pytest.raises(agent.AgentError, match="400"):
        agent.run_agent("hi", ask=bill)
    assert agent.run_agent("hi", ask=bill) == "42" and bill.total == pytest.approx(0.003)


def test_a_request_that_never_left_costs_nothing():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        os.environ["OPENAI_BASE_URL"] = f"http://127.0.0.1:{deaf.getsockname()[1]}/v1"
        bill = Bill(agent.connect(), PRICES)
        with pytest.raises(agent.AgentError, match="No reply"):
            agent.run_agent("hi", ask=bill)
    assert bill.total == 0


def test_a_range_runs_from_a_cache_that_never_misses_to_none():
    ends = predict_range(Prices(1, 0.1, 4), first=2000, added=1000, steps=10, reply=100)
    assert ends == pytest.approx((0.0204, 0.069))


def test_a_prediction_is_the_bill_of_a_run_that_grows_evenly():
    chance = random.Random(1)
    for _ in range(50):
        first, added, steps, written = (chance.randint(1, 60) for _ in range(4))
        sizes = [0, *range(first, first + added * steps, added)]
        responses = [
            {"usage": {"prompt_tokens": now, "cached_tokens": before, "completion_tokens": written}}
            for before, now in zip(sizes, sizes[1:], strict=False)
        ]
        predicted = predict(PRICES, first=first, added=added, steps=steps, reply=written)
        assert predicted == pytest.approx(total(*responses))


@pytest.mark.parametrize("cached_price", [1, 0.1])
def test_the_demos_sum_has_the_right_answer(cached_price):
    cost = predict(Prices(1, cached_price, 4), first=2000, added=1000, steps=10, reply=100)
    assert f"= {cost:g}." in NOTICE


def test_the_command_shows_each_request_and_keeps_to_its_limit(model, run):
    model.play(calling() | {"usage": USAGE | {"cached_tokens": 800}})
    result = run(*FLAGS, "--limit", "0.003", "hi", lesson="bill")
    assert result.returncode == 1 and "the bill is 0.003600" in result.stderr
    last = result.stdout.splitlines()[-1]
    assert last == "1,000 tokens sent (800 cached), 100 output | the bill so far: 0.003600"


def test_the_command_says_unknown_and_needs_prices(model, run):
    model.play(reply("42") | {"usage": None})
    assert run(*FLAGS, "hi", lesson="bill").stdout.endswith("so far: unknown\n42\n")
    result = run("hi", lesson="bill")
    assert (result.returncode, len(model.requests)) == (2, 1) and "--prices" in result.stderr


@pytest.mark.parametrize("first, is_known", [("broken", False), ("refused", True)])
def test_a_retry_after_a_broken_response_makes_the_bill_unknown(model, first, is_known):
    broken = Raw(iter([b'{"choices"']), headers={"Content-Length": 999})
    model.play(broken if first == "broken" else failure(429, "Slow down"), reply("Done."))
    bill = Bill(agent.connect(), Prices(1, 1, 1))
    assert agent.run_agent("Hi", ask=bill) == "Done." and len(model.requests) == 2
    assert (bill.total is not None) is is_known
