import agent
from lessons.chat import short


def test_the_second_turn_sends_the_first(model):
    short.chat(["one", "two"], agent.connect())
    assert [message["content"] for message in model.messages[1:]] == ["one", "done", "two"]


def test_it_runs_with_no_key(run):
    assert "Twice 42 is 84." in run(lesson="chat.short").stdout
