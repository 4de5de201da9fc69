import json

import pytest
from scripted import calling, reply

from lessons.plan import run_with_plan
from lessons.scripted import ScriptedModel, call


def planning(**statuses):
    return call("update_plan", steps=[{"text": t, "status": s} for t, s in statuses.items()])


def test_an_empty_list_clears_the_plan(capsys):
    model = ScriptedModel(planning(one="todo"), planning(), "Done.")
    run_with_plan("hi", ask=model)
    assert model.results[-1]["ok"] and "Not marked" not in capsys.readouterr().err


def test_the_list_comes_back_as_the_newest_message(model, run):
    model.play(calling(planning(one="done", 二="doing", three="todo")), reply("So far."))
    result = run("--quiet", "hi", lesson="plan")
    assert "update_plan" in model.messages[0]["content"]
    assert json.loads(model.messages[-1]["content"])["result"] == "[x] one\n[>] 二\n[ ] three"
    assert result.stdout == "So far.\n"
    assert result.stderr.endswith("Not marked as done: [>] 二\nNot marked as done: [ ] three\n")


@pytest.mark.parametrize(
    "steps", [["text"], [{"text": "a", "status": "?"}], [{"text": "a", "status": "done"}] * 21]
)
def test_a_bad_list_is_an_error_and_the_last_good_one_stands(steps, capsys):
    model = ScriptedModel(planning(one="todo"), call("update_plan", steps=steps), "Done.")
    run_with_plan("hi", ask=model)
    assert [result["ok"] for result in model.results] == [True, False]
    assert capsys.readouterr().err.endswith("Not marked as done: [ ] one\n")


def test_a_step_cannot_pose_as_another_or_take_over_the_terminal(capsys):
    run_with_plan("hi", ask=ScriptedModel(planning(**{"a\n[x] b\x1b": "done"}), "Done."))
    assert capsys.readouterr().err == "    [x] a [x] b\\u001b\n"
