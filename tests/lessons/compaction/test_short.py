import re

from scripted import calling, check_alternation, reply

import agent
from lessons.compaction.short import compacting, size


def test_the_page_sends_a_summary_and_keeps_everything(model):
    def respond(request):
        if "tools" not in request:
            return reply("GIST")
        if request["messages"][-1]["role"] == "user":
            return calling(reasoning_content="hm")
        return reply("answer " * 20, reasoning_content="hm")

    model.play(respond)
    ask, messages = compacting(agent.connect(), 2000), []
    for number in range(9):
        agent.run_agent(f"question {number}", ask=ask, messages=messages)
    assert len(messages) == 1 + 9 * 4 and "GIST" in model.messages[1]["content"]
    assert size(model.messages) <= 2000 and model.messages[-1] == messages[-2]
    for request in model.requests:
        check_alternation(request["messages"])
        replies = [each for each in request["messages"] if each["role"] == "assistant"]
        assert all("reasoning_content" in each for each in replies)


def test_the_page_runs_alone(run):
    out = run(lesson="compaction.short").stdout
    sizes = [tuple(map(int, pair)) for pair in re.findall(r"(\d+) #+ +(\d+) #+", out)]
    assert sizes[0][0] == sizes[0][1] and max(sent for _, sent in sizes) <= 2000 < sizes[-1][0]
