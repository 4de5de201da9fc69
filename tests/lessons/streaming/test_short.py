import openai
from scripted import chunk, stream

from lessons.streaming import short


def test_a_call_is_put_together_and_the_text_printed(model, capsys):
    model.play(
        stream(*[chunk(**delta) for delta in short._CALL]), stream(chunk(content="It is 42."))
    )
    short.answer("What is 6 * 7?", openai.OpenAI(api_key="none"), "scripted")
    assert capsys.readouterr().out == "It is 42." and model.results[0]["result"] == "42"


def test_it_runs_with_no_key(run):
    out = run(lesson="streaming.short").stdout
    assert "scripted" in out and '"result": "42"' in out
