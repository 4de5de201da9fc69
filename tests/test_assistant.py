import json
from pathlib import Path

from scripted import call, chunk, reply, stream


def asks(*calls):
    fragments = [call(name, json.dumps(arguments), name) for name, arguments in calls]
    return stream(chunk(tool_calls=[{"index": i, **f} for i, f in enumerate(fragments)]))


def says(text):
    return stream(*(chunk(content=letter) for letter in text))


WRITE = ("write_file", {"path": "a.py", "content": "new"})
READ = ("read_file", {"path": "a.py"})


def test_with_only_a_root_it_is_a_read_only_reviewer(model, run):
    Path("a.py").write_text("old")
    model.play(asks(WRITE, READ), says("Fine."))
    result = run("--root", ".", lesson="assistant", input="Review it\n")
    assert (result.returncode, result.stdout) == (0, "Fine.\n")
    assert "unknown tool" in model.results[0]["error"] and model.results[1]["result"] == "1|old"


def test_everything_at_once(model, run):
    command = ("run_command", {"command": "echo ran"})
    model.play(asks(WRITE, READ, command), says("One."), reply("GIST"), says("Two."))
    flags = "--root . --write --shell --budget 500 --history chat.json --quiet".split()
    result = run(*flags, lesson="assistant", input="first\ny\nsecond\n")
    assert (result.returncode, result.stdout) == (0, "One.\nTwo.\n")
    assert [request.get("stream") for request in model.requests] == [True, True, False, True]
    assert "GIST" in model.messages[1]["content"] and len(model.messages) == 3
    saved = json.loads(Path("chat.json").read_bytes())
    assert len(saved) == 9 and "1|new" in saved[4]["content"] and "ran" in saved[5]["content"]
