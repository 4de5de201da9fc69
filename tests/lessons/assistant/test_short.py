from scripted import calling, chunk, stream

import agent
from lessons.assistant import short


def test_the_lessons_combine(model, capsys):
    model.play(calling(), stream(chunk(content="It is 42.")))
    short.assist(["Go"], agent.connect())
    assert capsys.readouterr().out == "you> Go\nIt is 42.\n" and model.results[0]["result"] == "42"
