import json
from pathlib import Path

import pytest
from scripted import calling, failure, reply

import agent
from lessons.compaction import Compactor


def play(model, summary):
    def respond(request):
        if "tools" not in request:
            return summary
        return calling() if request["messages"][-1]["role"] == "user" else reply("answer " * 20)

    model.play(respond)


def talk(ask, messages, turns):
    for number in range(turns):
        agent.run_agent(f"question {number}", ask=ask, messages=messages)
    return messages


def summaries(model):
    return [json.dumps(r["messages"]) for r in model.requests if "tools" not in r]


def test_within_the_budget_nothing_changes(model):
    play(model, reply("GIST"))
    assert talk(Compactor(agent.connect()), [], 3)[:-1] == model.messages and not summaries(model)


@pytest.mark.parametrize("budget", [1, 1200, 2500])
def test_older_turns_are_summarised_once_and_the_list_stays_whole(model, budget):
    play(model, reply("GIST"))
    messages = talk(Compactor(agent.connect(), budget), [], 9)
    system, summary, _, *kept = model.messages
    assert len(messages) == 1 + 9 * 4 and system == messages[0] and "GIST" in summary["content"]
    assert kept == messages[-len(kept) - 1 : -1] and kept[0]["role"] == "user"
    assert len(json.dumps(model.messages)) <= max(budget, 700)
    everything = "".join(summaries(model)) + json.dumps(kept)
    assert [everything.count(f"question {n}") for n in range(9)] == [1] * 9
    assert all("GIST" in request for request in summaries(model)[1:])


@pytest.mark.parametrize("bad", [failure(400, "no"), reply(""), reply("GI", "length"), calling()])
def test_a_failed_summary_loses_nothing(model, capsys, bad):
    play(model, bad)
    assert talk(Compactor(agent.connect(), 1), [], 3)[:-1] == model.messages
    assert len(summaries(model)) == capsys.readouterr().err.count("No summary") == 2


def test_a_long_resumed_chat_is_summarised_in_pieces(model):
    play(model, reply("GIST"))
    ask = agent.connect()
    talk(Compactor(ask, 2000), talk(ask, [], 20), 1)
    assert len(summaries(model)) > 3 and max(map(len, summaries(model))) < 3000


def test_the_command_saves_everything_and_reset_drops_the_summary(model, run):
    play(model, reply("GIST"))
    flags = ["--budget", "900", "--history", "chat.json"]
    assert "Compacted" in run(*flags, lesson="compaction", input="a\nb\nc\n").stderr
    assert len(json.loads(Path("chat.json").read_bytes())) == 13
    run(*flags, lesson="compaction", input="d\n/reset\ne\n")
    assert "GIST" not in json.dumps(model.messages)
