import openai
from scripted import chunk, stream

from lessons.streaming import short


def test_a_call_is_put_together_and_the_text_printed(model, capsys):
    model.play(stream(*[chunk(**delta) for delta in short._CALL]), stream(chunk(content="Done.")))
    short.answer("What is 1234 * 5678?", openai.OpenAI(api_key="none"), "scripted")
    assert capsys.readouterr().out == "Done." and model.results[0]["result"] == str(1234 * 5678)


def test_it_runs_with_no_key(run):
    assert "is 7006652." in run(lesson="streaming.short").stdout
