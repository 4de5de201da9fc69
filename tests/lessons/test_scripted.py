import textwrap

import pytest
from scripted import reply

import agent
from lessons import scripted
from lessons.scripted import ScriptedModel, call


def test_the_example_in_the_opening_holds():
    example = scripted.__doc__.split("\n\n")[2]
    names = dict(vars(scripted))
    exec(textwrap.dedent(example), names)
    assert len(names["model"].requests) == 2


def test_every_kind_of_reply():
    both = [call("calculate", expression="1 + 1"), call("calculate", '{"broken')]
    model = ScriptedModel(both, lambda messages: reply(f"{len(messages)} messages"))
    assert agent.run_agent("hi", ask=model, tools=["calculate"]) == "5 messages"
    assert [result["ok"] for result in model.results] == [True, False]
    assert [len(request["messages"]) for request in model.requests] == [2, 5]
    assert model.requests[0]["tools"] == agent.TOOL_SCHEMAS[:1]


def test_a_script_that_runs_out_fails_the_test_unless_it_repeats():
    with pytest.raises(AssertionError, match="no reply to request 2"):
        agent.run_agent("hi", ask=ScriptedModel(call("get_current_time")))
    with pytest.raises(agent.AgentError, match="after 8 steps"):
        agent.run_agent("hi", ask=ScriptedModel(call("get_current_time"), repeat=True))
