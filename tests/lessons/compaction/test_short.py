"""The page, and the scene."""

import re

from scripted import calling, check_alternation, reply

import agent
from lessons.compaction.short import compacting, size


def test_the_page_sends_a_summary_and_keeps_everything(model):
    def respond(request):
        if "tools" not in request:
            return reply("GIST")
        return calling() if request["messages"][-1]["role"] == "user" else reply("answer " * 20)

    model.play(respond)
    ask, messages = compacting(agent.connect(), 2000), []
    for number in range(9):
        agent.run_agent(f"question {number}", ask=ask, messages=messages)
    assert len(messages) == 1 + 9 * 4 and "GIST" in model.messages[1]["content"]
    assert size(model.messages) <= 2000 and model.messages[-1] == messages[-2]
    for request in model.requests:
        check_alternation(request["messages"])


def test_the_page_runs_alone(run):
    out = run(lesson="compaction.short").stdout
    kept, sent = map(int, re.findall(r"kept +(\d+), sent +(\d+)", out)[-1])
    assert "scripted" in out and sent <= 1800 < kept


def test_the_scene_shows_what_is_kept_beside_what_is_sent(run):
    out = run("--demo", lesson="compaction").stdout
    found = re.findall(r"KEPT: (\d+) characters +SENT: (\d+)", out.replace(",", ""))
    within, stubs, summary = [tuple(map(int, pair)) for pair in found]
    assert within[0] == within[1] <= 8000
    assert stubs[1] <= 8000 < stubs[0] and summary[1] <= 8000 < summary[0]
    assert out.index("(a stub") < out.index("(summary)")
