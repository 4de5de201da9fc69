from scripted import calling, chunk, stream

import agent
from lessons.assistant import short


def test_the_lessons_combine(model, capsys):
    model.play(calling(), stream(chunk(content="It is 42.")))
    short.assist(["Go"], agent.connect())
    assert capsys.readouterr().out == "you> Go\nIt is 42.\n" and model.results[0]["result"] == "42"


def test_it_runs_with_no_key(run):
    out = run(lesson="assistant.short").stdout
    assert "scripted" in out and out.count('"42"') == out.count('"72"') == 2
