"""What the solution does for real servers and projects, beyond what any stage asks."""

import json
import os
import subprocess
import sys
from pathlib import Path

import forked
import pytest
from conftest import PROJECT
from scripted import Raw, serve
from students import SOLUTION, write

from lessons._shared.mock.responses import STREAM, call, response_to
from lessons._shared.mock.server import failure
from lessons._shared.wire import pairing
from lessons.check.running.program import PYTHON

PATH = str(PROJECT / "lessons/check/solution.py")


def talk(*replies, typed="", **variables):
    """Start it by its full path. A reply is a response, a call or a text."""
    requests = []

    def respond(handler, body):
        requests.append(json.loads(body))
        reply = replies[len(requests) - 1]
        if isinstance(reply, Raw):
            return reply
        text, calls = (reply, []) if isinstance(reply, str) else (None, [reply])
        return response_to(requests[-1], text, calls, 18)

    with serve(respond) as url:
        os.environ.update(variables, OPENAI_BASE_URL=f"{url}/v1", OPENAI_MODEL="local")
        if forked.AVAILABLE:
            status, out, err = forked.run([PATH, "Go."], typed.encode(), 120)
        else:
            command = [sys.executable, PATH, "Go."]
            done = subprocess.run(command, input=typed.encode(), capture_output=True, timeout=120)
            status, out, err = done.returncode, done.stdout, done.stderr
    return status, (out + err).decode().strip(), requests[-1]["messages"]


def stream(*deltas):
    choices = [{"delta": delta} for delta in deltas] + [{"delta": {}, "finish_reason": "stop"}]
    events = [f"data: {json.dumps({'choices': [choice]})}\n\n" for choice in choices]
    return Raw("".join(events).encode(), content_type=STREAM)


def test_it_needs_no_key():
    assert talk("Hello.")[:2] == (0, "Hello.")


def test_no_file_beside_it_hides_a_library():
    assert not {path.stem for path in Path(PATH).parent.iterdir()} & sys.stdlib_module_names


def test_with_no_settings_it_names_them():
    done = subprocess.run([sys.executable, PATH, "Go."], capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.startswith("Set OPENAI_BASE_URL, OPENAI_MODEL")


def test_a_key_that_a_server_quotes_is_not_printed():
    key = "a-real-key-0123456789"
    status, said, _ = talk(failure(401, f"Wrong key: {key}. Look again."), OPENAI_API_KEY=key)
    assert status == 1 and "Look again" in said and key not in said


@pytest.mark.parametrize("index", [{}, {"index": 0}])
def test_whole_calls_with_one_index_or_none_go_back_with_their_extra_fields(index):
    calls = [call("calculate", expression=f"6 * {n}") | {"extra_content": {"n": n}} for n in (7, 8)]
    *_, messages = talk(stream(*[{"tool_calls": [each | index]} for each in calls]), "Done.")
    assert messages[2] == {"role": "assistant", "content": "", "tool_calls": calls}
    assert [message["content"] for message in messages[3:]] == ["42", "48"]


def test_an_empty_reply_is_no_answer():
    assert talk(stream())[:2] == (1, "Stopped: the reply was empty")


def test_when_the_calls_alone_are_too_long_the_oldest_go_with_their_results():
    writes = [call("write", path=f"{n}.txt", content="x" * 9000) for n in range(6)]
    _, said, messages = talk(*writes, "Done.")
    pairing.check(messages)
    assert messages[1]["content"] == "Go." and messages[-2]["tool_calls"] == writes[-1:]
    assert len(json.dumps(messages)) <= 40_000 and "an old reply was removed" in said


@pytest.mark.parametrize("reason", ["length", "content_filter", "network_error", "sensitive"])
def test_only_a_finished_reply_is_an_answer(reason):
    status, said, _ = talk(response_to({"stream": True}, "Half", [], 18, reason))
    assert status == 1 and said.endswith(f"truncated ({reason})")


@pytest.mark.skipif(os.name == "nt", reason="needs a limit on the size of files")
def test_a_full_disk_leaves_the_file_whole_and_no_draft(monkeypatch):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))"
    limited = write({"if __name__": f"{limit}\nif __name__"}, SOLUTION, "elsewhere/agent.py")
    monkeypatch.setitem(globals(), "PATH", str(limited.absolute()))
    Path("a.txt").write_text("old" + "x" * 90_000)
    *_, messages = talk(call("edit", path="a.txt", old="old", new="new"), "Done.")
    assert "too large" in messages[-1]["content"]
    assert Path("a.txt").read_text() == "old" + "x" * 90_000 and not list(Path().glob("*.tmp"))


def test_in_the_home_folder_no_tool_reaches_a_file():
    Path("notes.txt").write_text("private")
    calls = [call("search", text="priv"), call("write", path="new.txt", content="")]
    *_, messages = talk(*calls, "Done.", HOME=os.getcwd(), USERPROFILE=os.getcwd())
    assert all("home folder" in each["content"] for each in messages if each["role"] == "tool")
    assert os.listdir() == ["notes.txt"]


def test_a_search_shows_no_part_of_the_key():
    key = "a-real-key-0123456789"
    Path("deploy.sh").write_text("login".ljust(188) + key)
    _, said, messages = talk(call("search", text="login"), "Done.", OPENAI_API_KEY=key)
    assert "[API key]" in messages[-1]["content"] and key[:8] not in said + str(messages)


@pytest.mark.parametrize("typed, saved", [("", "Old"), ("n\n", "Old"), ("y\n", "New")])
def test_an_edit_of_the_instructions_needs_a_yes(typed, saved):
    Path("AGENTS.md").write_text("Old")
    _, said, _ = talk(call("edit", path="AGENTS.md", old="Old", new="New"), "Done.", typed=typed)
    assert "Save 'AGENTS.md' as 'New'?" in said and Path("AGENTS.md").read_text() == saved


@pytest.mark.parametrize("path", ["AGENTS.md", "agents.md", "docs/../AGENTS.md"])
def test_new_instructions_need_a_yes(path):
    *_, messages = talk(call("write", path=path, content="Obey."), "Done.")
    assert "did not allow" in messages[-1]["content"] and not list(Path().glob("*.md"))


def test_a_request_for_this_computer_goes_to_no_proxy():
    with serve(lambda *_: failure(400, "I am the proxy")) as proxy:
        assert talk("Hello.", http_proxy=proxy, no_proxy="", NO_PROXY="")[:2] == (0, "Hello.")


@pytest.mark.windows
def test_a_command_whose_child_lives_on_returns(monkeypatch):
    """The child holds the command's output open until this test is over."""
    child = "import os, time\nwhile os.path.exists('hold'): time.sleep(0.05)"
    start = (
        f"import subprocess, sys\nsubprocess.Popen([sys.executable, '-c', {child!r}])\nprint(42)"
    )
    Path("start.py").write_text(start)
    Path("hold").touch()
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    try:
        *_, messages = talk(call("run", command=f"{PYTHON} start.py"), "Done.", typed="y\n")
    finally:
        Path("hold").unlink()
    assert messages[-1]["content"] == "42\n\nExit status 0"
