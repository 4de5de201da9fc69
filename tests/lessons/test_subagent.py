import re
from pathlib import Path

import pytest
from scripted import calling, reply

import agent
from lessons.scripted import ScriptedModel, call
from lessons.subagent import run_with_helpers

DELEGATE = call("delegate", task="Look it up")
SUM = call("calculate", expression="6 * 7")


def offered(request):
    return [schema["function"]["name"] for schema in request["tools"]]


def test_the_scene_passes_on_little_of_what_was_read(run):
    result = run("--demo", lesson="subagent")
    read, passed_on = map(int, re.search(r"read (\d+) .* passes on (\d+)", result.stdout).groups())
    alone, helped = (int(n.replace(",", "")) for n in re.findall(r"([\d,]+)  #", result.stdout))
    assert read > 100 * passed_on and alone > read > 10 * helped
    assert "the disk is full" in result.stdout.split("The parent's last request")[1]


def test_each_sees_only_its_own_messages(model, run):
    Path("notes.txt").write_text("a long text")
    reading = calling(call("read", path="notes.txt"))
    model.play(calling(DELEGATE), reading, reply("In short."), reply("done"))
    assert run("--quiet", "The question", lesson="subagent").stdout == "done\n"
    helper, parent = map(str, model.requests[2:])
    assert "a long text" in helper and "The question" not in helper
    assert "a long text" not in parent and model.results == [{"ok": True, "result": "In short."}]
    assert offered(model.requests[1]) == ["search", "read"]


def test_a_helper_has_its_parents_tools_and_approvals_and_no_helper_of_its_own():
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


def test_the_helpers_and_their_reports_are_bounded():
    model = ScriptedModel([DELEGATE] * 7, *["x" * 5000] * 5, "done")
    assert run_with_helpers("hi", tools=[], ask=model) == "done"
    assert [result["ok"] for result in model.results] == [True] * 5 + [False] * 2
    assert model.results[0]["result"].endswith("x[cut: 1000 characters]")
