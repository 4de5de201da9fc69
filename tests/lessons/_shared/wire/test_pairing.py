import pytest
from scripted import call, check_history

from lessons._shared.wire import pairing
from lessons._shared.wire.shapes import well_formed

USER = {"role": "user", "content": "q"}


def calling(*ids):
    return {"role": "assistant", "content": "", "tool_calls": [call(id=each) for each in ids]}


def result(call_id):
    return {"role": "tool", "tool_call_id": call_id, "content": "42"}


def test_results_may_come_in_any_order_but_our_own_agent_keeps_the_order_of_the_calls():
    history = [USER, calling("a", "b"), result("b"), result("a")]
    pairing.check(well_formed(history))
    with pytest.raises(AssertionError, match="order"):
        check_history(history)


def test_calls_left_open_at_the_end_are_listed():
    assert pairing.unanswered([USER, calling("a", "b", "c"), result("b")]) == ["a", "c"]


@pytest.mark.parametrize(
    ("rest", "kind", "text"),
    [
        ([calling("a")], pairing.NoResult, "the call 'a' has no result"),
        ([calling("a"), USER], pairing.NoResult, "message 3 should be the result of 'a'"),
        ([calling("a"), result("b")], pairing.BadHistory, "message 3 is the result of no call"),
        (
            [calling("a"), result("a"), result("a")],
            pairing.BadHistory,
            "message 4 is the result",
        ),
        (["hello"], pairing.BadHistory, "message 2 is malformed: it is not an object"),
        ([{"role": "robot", "content": ""}], pairing.BadHistory, 'check its "role"'),
        ([calling("a") | {"role": "user"}], pairing.BadHistory, 'check its "role"'),
        ([calling("")], pairing.BadHistory, 'check its "tool_calls"'),
        ([result(7)], pairing.BadHistory, 'check its "tool_call_id"'),
        ([USER | {"content": 7}], pairing.BadHistory, 'check its "content"'),
        ([{"role": "assistant"}], pairing.BadHistory, 'check its "content"'),
    ],
)
def test_a_fault_says_what_is_wrong_and_where(rest, kind, text):
    with pytest.raises(kind, match=text):
        pairing.check(well_formed([USER, *rest]))
    with pytest.raises(AssertionError, match=text):
        check_history([USER, *rest])


def test_half_an_emoji_is_text_like_any_other():
    pairing.check(
        well_formed([{"role": "user", "content": "\ud83d"}, calling("\ud83d"), result("\ud83d")])
    )
