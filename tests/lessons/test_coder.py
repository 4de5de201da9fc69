"""The coder's four tools, called as a model calls them, and then the whole page."""

import importlib
import io
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from scripted import call, calling, reply

import agent
from lessons.scripted import ScriptedModel

KEY = "sk-0123456789abcdef"
posix = pytest.mark.skipif(os.name == "nt", reason="needs links, or a POSIX shell")


@pytest.fixture(autouse=True)
def coder(isolated, tmp_path, monkeypatch):
    """The page, with its tools registered, in a project that has a secret beside it."""
    (tmp_path / "outside.txt").write_text("secret")
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setattr(sys, "stdin", io.StringIO("y\n"))
    page = importlib.import_module("lessons.coder")
    page.register()
    return page


def write(path, data):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(data if isinstance(data, bytes) else data.encode())


def result(name, **arguments):
    return json.loads(agent.execute_tool(name, arguments))["result"]


def error(name, **arguments):
    return json.loads(agent.execute_tool(name, arguments))["error"]


def python(code):
    write("script.py", code)
    return f'"{sys.executable}" script.py'


# ---- search and read ----


def test_search_gives_the_file_and_line_of_plain_text():
    write("b.py", "x = 1\r\nf(x)  # 你好\r\n")
    write("a/c.py", "f(x)\nfx\n")
    assert result("search", text="f(x)") == "a/c.py:1: f(x)\nb.py:2: f(x)  # 你好"
    assert result("search", text="g(").startswith("No line")


def test_search_passes_over_what_is_not_the_project_s_text():
    for path in [".venv/a.py", "a/node_modules/b.js", "__pycache__/c.txt", "found.txt"]:
        write(path, "needle")
    write("picture.png", b"\x89needle")
    for path in ["env/pyvenv.cfg", "env/lib/a.py", ".tox/id"]:
        write(path, "needle")
    found, skipped = result("search", text="needle").split("\nNot searched: ")
    assert found == "found.txt:1: needle"
    names = [".tox", ".venv", "a/node_modules", "env", "picture.png"]
    assert re.findall(r"(\S+) \(", skipped) == names


def test_search_passes_over_what_gitignore_names_and_says_so():
    write(".gitignore", "build/\n")
    write("build/a.js", "needle\n" * 5000)
    write("src/a.js", "needle")
    found = result("search", text="needle")
    assert found == "src/a.js:1: needle\nNot searched: build (in .gitignore)"


@pytest.mark.parametrize("folder", [".", "sub"])
def test_without_pathspec_nothing_that_is_ignored_is_sent(monkeypatch, folder):
    monkeypatch.setitem(sys.modules, "pathspec", None)
    write("a.py", "password = load()")
    assert result("search", text="password") == "a.py:1: password = load()"

    write(f"{folder}/.gitignore", "local.yaml")
    write(f"{folder}/local.yaml", "password: hunter2")
    searched, missing = error("search", text="password"), error("read", path="b.py")
    for said in (searched, missing):
        assert "pip install pathspec" in said and "hunter2" not in said and "local" not in said
    assert "b.py is not a file" in missing
    assert result("read", path="a.py") == "password = load()"


def test_a_long_result_is_cut_and_says_so(coder):
    write("long.txt", "a line\n" * 10_000)
    assert result("search", text="line")[coder.MAX_TEXT :].startswith("[cut: ")
    first, advice = result("read", path="long.txt").rsplit("\n", 1)
    assert advice.endswith("call read with part=2]")
    assert first + result("read", path="long.txt", part=2) == "a line\n" * 10_000
    assert "from 1 to 2" in error("read", path="long.txt", part=3)


@pytest.mark.parametrize("offset", [0, 390, 39_990])
def test_no_part_of_the_key_is_sent_and_its_placeholder_is_never_saved(offset):
    os.environ["OPENAI_API_KEY"] = KEY
    text = f"{'.' * offset}{KEY} = x"
    write("config.py", text)
    sent = [result("read", path="config.py", part=part) for part in (1, 1 + (offset > 400))]
    sent.append(result("search", text="= x"))
    assert "sk-" not in str(sent) and "cdef" not in str(sent)
    assert result("search", text="sk-0").startswith("No line")
    assert "only stands for a hidden key" in error(
        "edit", path="config.py", old="[API key] =", new=""
    )
    assert "hidden key" in error("edit", path="config.py", old="= x", new="= [API key]")
    result("edit", path="config.py", old="= x", new="= y")
    assert Path("config.py").read_text() == text.replace("x", "y")


@pytest.mark.parametrize("path", [".", "a", "missing.py"])
def test_a_wrong_path_is_answered_with_the_right_ones(path):
    write("a/b.py", "")
    write("c.py", "")
    assert error("read", path=path).endswith("The files are: a/b.py, c.py")


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "cp1252"])
def test_a_file_in_another_encoding_is_refused_and_unharmed(encoding):
    data = "x = 'é'\n".encode(encoding)
    write("a.py", data)
    assert "not UTF-8" in error("read", path="a.py")
    assert "not UTF-8" in error("edit", path="a.py", old="x", new="y")
    assert Path("a.py").read_bytes() == data


# ---- edit ----


@pytest.mark.windows
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_what_was_read_can_be_edited_and_the_file_keeps_its_form(mark, newline, capsys):
    write("a.py", mark + newline.join(["一", "two", "three"]))
    assert result("read", path="a.py") == "一\ntwo\nthree"
    result("edit", path="a.py", old="一\ntwo", new="一\n2\n\\1")
    assert Path("a.py").read_bytes().decode() == mark + newline.join(["一", "2", "\\1", "three"])
    assert "\n-two\n+2\n+\\1\n three\n" in capsys.readouterr().err


def test_other_lines_keep_their_own_endings():
    write("a.txt", "a\r\nb\nc\r\n")
    result("edit", path="a.txt", old="b", new="B")
    assert Path("a.txt").read_bytes() == b"a\r\nB\nc\r\n"


@pytest.mark.parametrize(
    "old, new, advice",
    [
        ("b", "c", "copy old"),
        ("a", "c", "more than once"),
        ("aa", "c", "more than once"),  # the two matches overlap
        ("", "c", "exists already"),
        ("aaa", "aaa", "the same"),
        ("aaa", "\ud83d", "not valid JSON"),
    ],
)
def test_an_edit_that_fails_says_why_and_changes_nothing(old, new, advice):
    write("a.txt", "aaa")
    assert advice in error("edit", path="a.txt", old=old, new=new)
    assert Path("a.txt").read_text() == "aaa"


def test_a_write_that_fails_leaves_the_whole_file(monkeypatch):
    def full(descriptor):
        raise OSError("No space left on device")

    write("a.txt", "one two")
    monkeypatch.setattr(os, "fsync", full)
    assert "No space" in error("edit", path="a.txt", old="two", new="2")
    assert os.listdir() == ["a.txt"] and Path("a.txt").read_text() == "one two"


def test_only_an_empty_old_makes_a_file():
    assert "not a file" in error("edit", path="a/b.py", old="x", new="y")
    assert os.listdir() == []
    result("edit", path="a/b.py", old="", new="y\n")
    assert Path("a/b.py").read_bytes() == b"y\n"


def test_a_diff_cannot_take_over_the_terminal(capsys):
    result("edit", path="a.txt", old="", new="\x1b[2J")
    assert "+\\u001b[2J" in capsys.readouterr().err


# ---- Staying inside ----


def assert_closed(path):
    assert error("read", path=path).startswith("PermissionError")
    assert error("edit", path=path, old="secret", new="x").startswith("PermissionError")
    assert error("edit", path=path, old="", new="x").startswith("PermissionError")
    assert result("search", text="secret").startswith("No line")


@pytest.mark.windows
@pytest.mark.parametrize("path", ["../outside.txt", "a/../../outside.txt", "../project2/new.txt"])
def test_a_path_out_of_the_folder_is_closed(path):
    assert_closed(path)
    assert_closed(os.path.abspath(path))


@pytest.mark.parametrize(
    "path",
    """.env .ENV a/b/.Env.local .envrc prod.env .git/config a/.GIT/b/c .env.example.bak .npmrc
    key.pem a/id_ed25519 .ssh/config .aws/credentials .netrc .pypirc server.key""".split(),
)
def test_keys_and_history_are_closed(path):
    assert_closed(path)
    write(path, "secret")
    assert_closed(path)
    assert Path(path).read_text() == "secret"


@pytest.mark.parametrize(
    "path", ".gitignore .github/ci.yml env.py a/../b.env.py .env.example id_rsa.pub".split()
)
def test_names_like_those_are_open(path):
    result("edit", path=path, old="", new="text")
    assert result("read", path=os.path.abspath(path)) == "text"


@posix
@pytest.mark.parametrize(
    "target, path",
    [
        ("../outside.txt", "link"),
        ("..", "link/outside.txt"),
        ("../not-there-yet.txt", "link"),
        (".env", "link"),
        ("loop/../out", "link"),
    ],
)
def test_a_link_leads_nowhere(target, path):
    write(".env", "secret")
    os.symlink("loop", "loop")
    os.symlink("../outside.txt", "out")
    os.symlink(target, "link")
    assert_closed(path)


@posix
def test_a_named_pipe_is_not_waited_for():
    os.mkfifo("pipe")
    assert "not a file" in error("read", path="pipe")
    assert result("search", text="a").startswith("No line")


# ---- run ----


@pytest.mark.windows
def test_a_command_is_shown_as_it_runs_and_gives_its_output_and_status(capsys):
    code = "import sys; print(sys.argv[1], flush=True); sys.exit('err' + sys.stdin.read())"
    command = python(code) + r' "a\b"'
    assert result("run", command=command) == "a\\b\nerr\nExit status 1"
    assert capsys.readouterr().err.endswith(f"\n  {command}\nRun it? [y/N] \n")


@pytest.mark.parametrize("typed", ["n\n", "\n", ""])
def test_without_a_yes_nothing_runs(typed):
    sys.stdin = io.StringIO(typed)
    assert "declined" in error("run", command="echo a > ran.txt")
    assert os.listdir() == []


@pytest.mark.parametrize("hidden", ["\r", "\x1b[2K", "\u202e", "\u200b", " " * 500])
def test_no_part_of_a_command_can_hide(hidden, capsys):
    sys.stdin = io.StringIO("n\n")
    assert "declined" in error("run", command=f"echo a > ran.txt{hidden}echo b")
    shown = capsys.readouterr().err
    assert hidden not in shown and "ran.txt" in shown and "echo b" in shown


def test_a_long_output_is_cut_in_the_middle_whatever_its_bytes(coder):
    code = r"import sys; sys.stdout.buffer.write(b'start' + b'a' * 99999 + b'\x81\xff the end')"
    output = result("run", command=python(code))
    assert output.startswith("start") and output.endswith("the end\nExit status 0")
    assert "[cut: " in output and len(output) < coder.MAX_TEXT + 50


CHILD = """
import os, subprocess, sys, time
beat = "import time\\nfor _ in range(1500): open('beats', 'a').write('.'); time.sleep(0.01)"
subprocess.Popen([sys.executable, "-c", beat])
while not os.path.exists("beats"):
    time.sleep(0.01)
print("started", flush=True)
"""


def assert_the_child_has_ended():
    for _ in range(20):  # a busy machine may be slow to end it, but it would beat for 15 seconds
        beats = Path("beats").read_text()
        time.sleep(0.3)
        if Path("beats").read_text() == beats:
            return
    pytest.fail("it is still running")


def test_the_time_limit_is_reported(coder, monkeypatch):
    monkeypatch.setattr(coder, "MAX_SECONDS", 0.1)
    command = python("import time; time.sleep(15)")
    assert result("run", command=command) == "[timed out after 0.1 seconds]"


@posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_command_does_not_outlive_a_signal(name):
    program = "import sys; from lessons import coder; coder.run(sys.argv[1])"
    command = python(CHILD + "time.sleep(15)")
    with subprocess.Popen([sys.executable, "-c", program, command], stdin=subprocess.PIPE) as ours:
        ours.stdin.write(b"y\n")
        ours.stdin.flush()
        while not os.path.exists("beats") and ours.poll() is None:
            time.sleep(0.01)
        ours.send_signal(getattr(signal, name))
    assert_the_child_has_ended()


@posix
def test_a_child_that_is_left_behind_is_ended_and_not_waited_for():
    started, note, status = result("run", command=python(CHILD)).splitlines()
    assert (started, status) == ("started", "Exit status 0") and "jobs were ended" in note
    assert_the_child_has_ended()


def test_a_command_gets_no_key_and_nothing_from_an_env_file():
    write(".env", "OPENAI_BASE_URL=http://127.0.0.1:9/v1\nFROM_FILE=1\n")
    os.environ.update(OPENAI_API_KEY=KEY, COPY=f"Bearer {KEY}", DEEPSEEK_API_KEY="a", KEPT="1")
    os.environ["MY_TOKEN"] = "t"
    agent.SHELL_VARIABLES.update(os.environ)
    agent.connect()
    assert os.environ["FROM_FILE"] == "1"
    names = set(result("run", command=python("import os; print(*os.environ)")).split())
    assert "KEPT" in names
    assert not names & {"OPENAI_API_KEY", "COPY", "DEEPSEEK_API_KEY", "FROM_FILE", "MY_TOKEN"}


# ---- The whole page ----


def test_a_model_at_a_server_gets_the_prompt_and_only_the_four_tools(coder, model, run):
    make = call("edit", json.dumps({"path": "a.txt", "old": "", "new": "hi"}))
    model.play(calling(make), calling(call("run", '{"command": "echo ran"}')), reply("Done."))
    outcome = run("--quiet", "Make a.txt", lesson="coder", input="y\n")
    assert (outcome.returncode, outcome.stdout) == (0, "Done.\n")
    assert "+hi\n" in outcome.stderr and "echo ran\nRun it?" in outcome.stderr
    assert model.messages[0] == {"role": "system", "content": coder.SYSTEM_PROMPT}
    assert model.results[-1]["result"] == "ran\nExit status 0"
    names = [schema["function"]["name"] for schema in model.requests[0]["tools"]]
    assert names == ["search", "read", "edit", "run"]


def test_registering_keeps_a_tool_that_was_replaced(coder):
    agent.TOOL_FUNCTIONS["run"] = lambda command: "confined"
    model = ScriptedModel(call("run", '{"command": "ls"}'), "Done.")
    coder.work("List them", model)
    assert model.results == [{"ok": True, "result": "confined"}]
