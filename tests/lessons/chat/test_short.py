import agent
from lessons.chat import short


def test_the_second_turn_sends_the_first(model):
    short.chat(["one", "two"], agent.connect())
    assert [message["content"] for message in model.messages[1:]] == ["one", "done", "two"]


def test_it_runs_with_no_key(run):
    out = run(lesson="chat.short").stdout
    assert "scripted" in out and "Mei" in out.splitlines()[-1]
