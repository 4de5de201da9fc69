"""Plan: a to-do list that the model writes for itself, and is handed back."""

from agent import Json
from lessons._demos import briefly, heading, say
from lessons.plan import run_with_plan
from lessons.scripted import ScriptedModel, call

NOTICE = """
update_plan did none of the work, and stored nothing. It handed the model's own list back as a
result, so the plan stood at the end of the messages, just before the model's next reply.

The calculator's error changed the plan: the model simply sent a new list, with one step more.
"""

_QUESTION = "Three of us share a bill of 240, plus a 15% tip. What does each pay?"
_REWRITE = "Write 15% as a decimal"
_TOTAL = "Add the tip to the bill"
_SHARE = "Split the total three ways"


def _plan(*steps: tuple[str, str]) -> Json:
    return call("update_plan", steps=[{"text": text, "status": status} for status, text in steps])


def play() -> None:
    model: ScriptedModel = ScriptedModel(
        _plan(("doing", _TOTAL), ("todo", _SHARE)),
        call("calculate", expression="240 + 15%"),
        _plan(("doing", _REWRITE), ("todo", _TOTAL), ("todo", _SHARE)),
        call("calculate", expression="240 * (1 + 0.15)"),
        _plan(("done", _REWRITE), ("done", _TOTAL), ("doing", _SHARE)),
        lambda _: call("calculate", expression=f"{model.results[-2]['result']} / 3"),
        _plan(("done", _REWRITE), ("done", _TOTAL), ("done", _SHARE)),
        lambda _: f"Each pays {model.results[-2]['result']}.",
    )
    heading(
        "[ ] is to do, [>] is being done, and [x] is done. Each update_plan sends the whole list"
    )
    say("user", _QUESTION)
    say("model", run_with_plan(_QUESTION, ask=model, run_calls=briefly))
