"""python -m lessons.view FILE: what it reads, what it refuses, and where it writes."""

import json
import os
import re
import sys
from pathlib import Path

import pytest
from conftest import PROJECT

from lessons.replay.file import SHIPPED
from lessons.view.saved import show_file

PAGE = Path("run.html")
HISTORY = PROJECT / "tests/data/history.json"
RECORDING = json.loads(SHIPPED["goes-well"].read_bytes())


@pytest.fixture
def view(run):
    return lambda *words: run(*words, lesson="view")


def stored():
    return json.loads(re.search(r'id="run">(.*?)</script>', PAGE.read_text("utf-8"))[1])


@pytest.mark.parametrize("name", SHIPPED)
def test_each_response_of_a_recording_is_a_step(name):
    show_file(PAGE, SHIPPED[name])
    responses = json.loads(SHIPPED[name].read_bytes())["responses"]
    assert [step[2] for step in stored()["steps"]] == responses


@pytest.mark.parametrize(
    "messages, responses, status, answered",
    [
        (4, 1, 1, [True, False]),  # an HTTP error
        (4, 2, 1, [True, True]),  # a response that was no answer
        (2, 0, 130, [False]),  # Ctrl-C in the first request
        (3, 1, 130, [True]),  # Ctrl-C in a tool
        (4, 1, 3, [True]),  # the step cap
    ],
)
def test_a_recording_that_ended_early(messages, responses, status, answered):
    early = {
        "messages": RECORDING["messages"][:messages],
        "responses": RECORDING["responses"][:responses],
        "ending": {"status": status, "text": "Why"},
    }
    Path("early.json").write_text(json.dumps(RECORDING | early))
    show_file(PAGE, Path("early.json"))
    assert [step[2] is not None for step in stored()["steps"]] == answered


@pytest.mark.windows
def test_by_default_the_page_is_a_new_private_file_elsewhere(view):
    os.mkdir("临时 files")
    os.environ["TMPDIR"] = os.path.abspath("临时 files")
    said = [view(str(HISTORY)).stdout for _ in range(2)]
    pages = sorted(Path(os.environ["TMPDIR"]).glob("*.html"))
    assert sorted(said) == [f"The page is at {page}\n" for page in pages]
    assert os.name == "nt" or pages[0].stat().st_mode & 0o777 == 0o600


def test_only_a_page_is_replaced(view):
    assert view("repeats", "--out", PAGE).returncode == 0
    assert view("goes-well", "--out", PAGE).returncode == 0 and len(stored()["steps"]) == 2
    PAGE.write_text("<!doctype html>Mine")
    for out, said in [(PAGE, "not a page"), (".", "not a page"), ("run.html/a", "folder")]:
        result = view("goes-well", "--out", out)
        assert result.returncode == 2 and said in result.stderr
    assert PAGE.read_text() == "<!doctype html>Mine"


def test_a_key_from_the_env_file_is_hidden(view):
    Path(".env").write_text("OPENAI_API_KEY=sk-a-real-secret-0123")
    chat = [{"role": role, "content": "sk-a-real-secret-0123"} for role in ("user", "assistant")]
    Path("chat.json").write_text(json.dumps(chat))
    view("chat.json", "--out", PAGE)
    assert "real-secret" not in PAGE.read_text("utf-8") and "[API key]" in str(stored())


REFUSED = {
    "line 1 column 11": '[{"role": ',
    "message 1 is malformed": "[7]",
    "result of no call": '[{"role": "tool", "tool_call_id": "a", "content": ""}]',
    "it has 0 steps": "[]",
    "it has 5001 steps": json.dumps([{"role": "assistant", "content": ""}] * 5001),
    "do not match": json.dumps(RECORDING | {"responses": []}),
    "Update mini-agent": json.dumps(RECORDING | {"version": 2}),
    "Cannot show": "[" * 100_000,
}


@pytest.mark.parametrize("said", REFUSED)
def test_a_damaged_file_is_refused(view, said):
    Path("bad.json").write_text(REFUSED[said])
    result = view("bad.json", "--out", PAGE)
    assert result.returncode == 2 and said in result.stderr and not PAGE.exists()


def test_a_huge_or_missing_file_and_a_wrong_command_are_refused(view):
    with open("huge.json", "wb") as huge:
        huge.truncate(50_000_001)
    assert "50 MB" in view("huge.json").stderr and "no such file" in view("nope").stderr
    for words in [[], ["repeats", "--demo"], ["repeats", "invents"], ["--demo", "--run", "a.py"]]:
        assert "give one FILE" in view(*words).stderr


def test_replay_sends_a_history_here(run):
    result = run(HISTORY, lesson="replay")
    assert result.returncode == 2 and f'python -m lessons.view "{HISTORY}"' in result.stderr


def test_the_browser_opens_only_on_a_terminal(view, terminal):
    Path("browser.py").write_text("import sys; open('opened', 'w').write(sys.argv[1])")
    os.environ["BROWSER"] = f"{sys.executable} browser.py %s"
    view("goes-well", "--out", PAGE)
    assert not Path("opened").exists()
    terminal("goes-well", "--out", "run.html", lesson="view").read()
    assert Path("opened").read_text() == PAGE.resolve().as_uri()
