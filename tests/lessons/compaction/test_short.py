import copy
import random
import re

from scripted import call, calling, check_alternation, check_history, reply

import agent
from lessons.check.stages import rules
from lessons.compaction.short import compacting, drop_oldest_steps, size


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


def test_a_long_turn_loses_only_its_oldest_whole_steps_as_chapter_3_asks():
    chance = random.Random(1)
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Read."}]
    for step in range(40):
        calls = [call(id=f"c{step}_{n}") for n in range(chance.randint(1, 3))]
        messages.append({"role": "assistant", "content": "", "tool_calls": calls})
        for each in calls:
            text = "x" * chance.randrange(600)
            messages.append({"role": "tool", "tool_call_id": each["id"], "content": text})

        before = copy.deepcopy(messages)
        sent = drop_oldest_steps(messages, 3000)
        rules.check_question(sent, "Read.")
        rules.check_call_is_kept(sent, calls[0])
        check_history(sent)
        check_alternation(sent)
        assert messages == before and size(sent) <= 3000 and sent[2:] == messages[2 - len(sent) :]

        dropped = step + 1 - sum(message["role"] == "assistant" for message in sent)
        assert f": {dropped} of them" in sent[1]["content"] if dropped else sent == messages
        assert bool(dropped) == (size(messages) > 3000)
    assert drop_oldest_steps(messages, 1)[2:] == messages[-1 - len(calls) :]


def test_long_turns_and_their_summaries_keep_near_the_budget(model):
    steps = [calling(call(id=f"c{n}")) for n in range(20)]
    model.play(*steps, reply("One."), reply("GIST"), reply("Two."))
    ask, messages = compacting(agent.connect(), 1500), []
    for question in ["First", "Second"]:
        agent.run_agent(question, ask=ask, messages=messages, max_steps=21, tools=["calculate"])
    assert messages[-1]["content"] == "Two." and "GIST" in model.messages[1]["content"]
    assert max(size(request["messages"]) for request in model.requests) <= 1600


def test_the_page_runs_alone(run):
    out = run(lesson="compaction.short").stdout
    sizes = [tuple(map(int, pair)) for pair in re.findall(r"(\d+) #+ +(\d+) #+", out)]
    assert sizes[0][0] == sizes[0][1] and max(sent for _, sent in sizes) <= 2000 < sizes[-1][0]
