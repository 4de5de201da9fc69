import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from scripted import calling, reply

import agent
from lessons import subagent
from lessons.scripted import ScriptedModel, call
from lessons.subagent import run_with_helpers

DELEGATE = call("delegate", task="Look it up")
SUM = call("calculate", expression="6 * 7")


def offered(request):
    return [schema["function"]["name"] for schema in request["tools"]]


def test_each_sees_only_its_own_messages(model, run):
    Path("notes.txt").write_text("a long text")
    reading = calling(call("read", path="notes.txt"))
    model.play(calling(DELEGATE), reading, reply("In short."), reply("done"))
    assert run("--quiet", "The question", lesson="subagent").stdout == "done\n"
    child, parent = map(str, model.requests[2:])
    assert "a long text" in child and "The question" not in child
    assert "a long text" not in parent and model.results == [{"ok": True, "result": "In short."}]
    assert offered(model.requests[1]) == ["search", "read"]


def test_a_subagent_has_its_parents_tools_and_approvals_and_no_subagent_of_its_own():
    approved = []

    def approving(calls):
        approved.extend(each["function"]["name"] for each in calls)
        return agent.run_in_turn(calls)

    model = ScriptedModel(DELEGATE, [call("get_current_time"), DELEGATE, SUM], "42", "done")
    run_with_helpers("hi", tools=["calculate", "delegate"], ask=model, run_calls=approving)
    results = [m["content"] for m in model.requests[2]["messages"] if m["role"] == "tool"]
    assert ["unknown tool" in result for result in results] == [True, True, False]
    assert offered(model.requests[1]) == ["calculate"] and approved == ["delegate", "calculate"]
    assert "delegate" not in agent.TOOL_FUNCTIONS


@pytest.mark.parametrize("second", [SUM, reply("Half a rep", "length")])
def test_unfinished_work_is_labelled(second):
    model = ScriptedModel(DELEGATE, SUM, second, "done")
    assert run_with_helpers("hi", tools=["calculate"], ask=model, max_steps=2) == "done"
    [result] = model.results
    assert not result["ok"] and "UNFINISHED" in result["error"] and "6 * 7" in result["error"]
    assert '"result": "42"' in result["error"]


def test_two_threads_keep_their_own_subagents():
    both_have_started = threading.Barrier(2)
    first_has_ended = threading.Event()

    def work(name, tool):
        def start(messages):
            both_have_started.wait(10)
            assert name == "first" or first_has_ended.wait(10)
            return DELEGATE

        model = ScriptedModel(start, f"the {name} subagent", "done")
        run_with_helpers("hi", tools=[tool], ask=model)
        first_has_ended.set()
        return model.results[0]["result"], offered(model.requests[1])

    with ThreadPoolExecutor() as threads:
        first, second = threads.map(work, ["first", "second"], ["calculate", "web_search"])
    assert first == ("the first subagent", ["calculate"])
    assert second == ("the second subagent", ["web_search"])
    assert "delegate" not in agent.TOOL_FUNCTIONS


def test_registering_again_renews_the_cap_and_holds_for_this_thread_alone():
    for _ in range(2):
        subagent.register([], ask=ScriptedModel("found", repeat=True))
        results = list(agent.run_in_turn([DELEGATE] * 6))
        assert ["found" in each for each in results] == [True] * 5 + [False]
    with ThreadPoolExecutor() as threads:
        assert "no subagents left" in threads.submit(next, agent.run_in_turn([DELEGATE])).result()


def test_a_subagent_cannot_be_given_a_connection_of_its_own_by_mistake():
    with pytest.raises(TypeError, match="ask"):
        subagent.register(["calculate"])


def test_a_run_with_no_ask_shares_one_with_its_subagents(model):
    model.play(calling(DELEGATE), reply("Found."), reply("done"))
    assert run_with_helpers("hi", tools=[]) == "done" and model.results[0]["result"] == "Found."


def test_the_subagents_and_their_reports_are_bounded():
    model = ScriptedModel([DELEGATE] * 7, *["x" * 5000] * 5, "done")
    assert run_with_helpers("hi", tools=[], ask=model) == "done"
    assert [result["ok"] for result in model.results] == [True] * 5 + [False] * 2
    assert model.results[0]["result"].endswith("x[cut: 1000 characters]")
