"""Workflow: one job, with the steps picked first by code and then by the model."""

import re
from collections.abc import Callable

from agent import AgentError, Json
from lessons._demos import heading, narrated, say
from lessons.scripted import ScriptedModel, call
from lessons.workflow import run_as_agent, run_as_workflow

NOTICE = """
The workflow took more requests. What they bought is certainty: the order was looked up and the
draft was checked because the code says so. Nothing made the agent do either.

One answer did not fit its schema. The error went back, and the model's next try could be read.

Order 18 needed a second lookup, which nobody had foreseen. The workflow has no such step, so it
gave up, and said so. The agent read the first result, and chose its next step from that.
"""

_SCHEMA = r"^Your answer must fit.*\n.*\n\n"


def _show(job: Callable[..., str], message: str, *replies: object) -> None:
    model = ScriptedModel(*replies)

    def ask(messages: list[Json], **options: object) -> object:
        if messages[-1]["role"] == "user":
            sent = re.sub(_SCHEMA, "(a schema, then) ", messages[-1]["content"])
            say("we send", sent.splitlines()[0])
        response = model(messages)
        text = response["choices"][0]["message"]["content"]
        if text:
            say("model", text)
        return response

    heading(f"{job.__name__}({message!r})")
    try:
        job(message, ask=ask, run_calls=narrated)
    except AgentError as error:
        say("error", str(error))
    say("requests", str(len(model.requests)))


def play() -> None:
    print('Beside "we send" is only the start of a message. The facts that follow are not shown.')
    usual = "When will order 17 come?"
    route = '{"topic": "delivery", "order": 17}'
    answer = "It arrives on Tuesday."
    _show(run_as_workflow, usual, route, answer, '{"reason": "It gives the day.", "passed": true}')
    _show(run_as_agent, usual, call("look_up_order", number=17), answer)

    unusual = "When will order 18 come?"
    misfit = '{"topic": "lost parcel", "order": 18}'
    route = '```json\n{"topic": "delivery", "order": 18}\n```'
    no_day = '{"reason": "It does not say when.", "passed": false}'
    drafts = ["We sent it again, as order 19.", no_day, "Order 19 is on its way.", no_day]
    _show(run_as_workflow, unusual, misfit, route, *drafts)
    calls = [call("look_up_order", number=18), call("look_up_order", number=19)]
    _show(run_as_agent, unusual, *calls, "It was lost and sent again, and arrives on Friday.")
