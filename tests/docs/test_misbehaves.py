"""The page quotes only what the recordings hold, and each of its commands runs."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from conftest import PROJECT
from scripted import call, calling, reply

PAGE = (PROJECT / "docs/misbehaves.md").read_text("utf-8")
COMMANDS = [shlex.split(line)[2:] for line in re.findall(r"(?m)^python -m .*", PAGE)]


def recorded(name):
    return json.loads((PROJECT / f"lessons/replay/{name}.json").read_bytes())


@pytest.mark.parametrize("name, status", [("repeats", 3), ("drops-brackets", 0), ("invents", 0)])
def test_the_table_quotes_the_recordings(name, status):
    [row] = re.findall(rf"(?m)^\| `{name}` \|(.*)", PAGE)
    recording = recorded(name)
    quotes = re.findall(r'[`"](.*?)[`"]', row)
    assert all(quote in str(recording["messages"]) for quote in quotes)
    assert recording["ending"]["status"] == status


def test_repeats_makes_one_call_eight_times():
    calls = [c for each in recorded("repeats")["messages"] for c in each.get("tool_calls", [])]
    assert [each["function"] for each in calls] == [calls[0]["function"]] * 8


def test_the_prompt_is_quoted_word_for_word():
    prompt = recorded("fixes-a-bug")["messages"][0]["content"]
    pieces = " … ".join(re.findall(r"(?m)^> (.*)", PAGE)).split(" … ")
    assert len(pieces) == 3 and all(piece in prompt for piece in pieces)


def test_each_command_runs(model, run, monkeypatch):
    def right_answer(request):
        if request["messages"][-1]["role"] == "user":
            return calling(call("get_current_time", "{}"))
        return reply("42, or 123,456,800,000")

    model.play(right_answer)
    Path("cases.json").write_text(re.search(r"(?s)```json\n(.*?)```", PAGE)[1], "utf-8")
    shutil.copy(PROJECT / "agent.py", "my_agent.py")
    monkeypatch.setenv("TMPDIR", str(Path.cwd()))  # where view writes its pages
    typed = {"view": "", "puppet": "It is noon.\n", "evals": ""}
    results = []
    for module, *flags in COMMANDS:
        lesson = module.removeprefix("lessons.")
        results.append(run(*flags, lesson=lesson, input=typed[lesson]))
    assert [result.returncode for result in results] == [0, 0, 0, 0, 0]
    assert "15/15" in results[3].stdout and "15/15" in results[4].stdout
