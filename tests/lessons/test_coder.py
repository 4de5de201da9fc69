"""The coder's four tools, called as a model calls them, and then the whole page."""

import importlib
import io
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from scripted import call, calling, reply

import agent

KEY = "sk-0123456789abcdef"
posix = pytest.mark.skipif(os.name == "nt", reason="needs links, or a POSIX shell")


@pytest.fixture(autouse=True)
def coder(isolated, tmp_path, monkeypatch):
    """The page, with its tools registered, in a project that has a secret beside it."""
    (tmp_path / "outside.txt").write_text("secret")
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setattr(sys, "stdin", io.StringIO("y\n"))
    return importlib.reload(importlib.import_module("lessons.coder"))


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
    assert result("search", text="needle") == "found.txt:1: needle"


def test_a_long_result_is_cut_and_says_so(coder):
    write("long.txt", "a line\n" * 10_000)
    assert result("search", text="line")[coder.MAX_TEXT :].startswith("[cut: ")
    assert result("read", path="long.txt")[50_000:] == "[cut: 20000 characters]"


@pytest.mark.parametrize("path", [".", "a", "missing.py"])
def test_a_wrong_path_is_answered_with_the_right_ones(path):
    write("a/b.py", "")
    write("c.py", "")
    assert error("read", path=path).endswith("The files are: a/b.py, c.py")


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "cp1252"])
def test_a_file_in_another_encoding_is_refused_and_unharmed(encoding):
    data = "x = 'é'\n".encode(encoding)
    write("a.py", data)
    assert "a.py is not UTF-8" in error("read", path="a.py")
    assert "a.py is not UTF-8" in error("edit", path="a.py", old="x", new="y")
    assert Path("a.py").read_bytes() == data


# ---- edit ----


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
        ("a", "c", "Quote more"),
        ("aa", "c", "Quote more"),  # the two matches overlap
        ("", "c", "Quote more"),
        ("aaa", "\ud83d", "surrogates"),
    ],
)
def test_an_edit_that_fails_says_why_and_changes_nothing(old, new, advice):
    write("a.txt", "aaa")
    assert advice in error("edit", path="a.txt", old=old, new=new)
    assert Path("a.txt").read_text() == "aaa"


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


@pytest.mark.parametrize("path", ["../outside.txt", "a/../../outside.txt", "../project2/new.txt"])
def test_a_path_out_of_the_folder_is_closed(path):
    assert_closed(path)
    assert_closed(os.path.abspath(path))


@pytest.mark.parametrize("path", [".env", ".ENV", "a/b/.Env.local", ".git/config", "a/.GIT/b/c"])
def test_keys_and_history_are_closed(path):
    assert_closed(path)
    write(path, "secret")
    assert_closed(path)
    assert Path(path).read_text() == "secret"


@pytest.mark.parametrize("path", [".gitignore", ".github/ci.yml", "env.py", "a/../b.env.py"])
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


def test_a_command_is_shown_as_it_runs_and_gives_its_output_and_status(capsys):
    code = "import sys; print(sys.argv[1], flush=True); sys.exit('err' + sys.stdin.read())"
    command = python(code) + r' "a\b"'
    assert result("run", command=command) == "a\\b\nerr\nExit status 1"
    assert capsys.readouterr().err == f"$ {command}\nRun it? [y/N] \n"


@pytest.mark.parametrize("typed", ["n\n", "\n", ""])
def test_without_a_yes_nothing_runs(typed):
    sys.stdin = io.StringIO(typed)
    assert "declined" in error("run", command="echo a > ran.txt")
    assert os.listdir() == []


@pytest.mark.parametrize("hidden", ["\n", "\r", "\x1b[2K", "\u202e", "\u200b", " " * 500])
def test_a_command_that_could_hide_a_part_is_not_even_offered(hidden, capsys):
    assert "one short line" in error("run", command=f"echo a > ran.txt{hidden}echo b")
    assert "Run it?" not in capsys.readouterr().err and os.listdir() == []


def test_the_end_of_a_long_output_is_kept_whatever_its_bytes(coder):
    code = r"import sys; sys.stdout.buffer.write(b'a' * 99999 + b'\x81\xff the end')"
    output = result("run", command=python(code))
    assert output.endswith("the end\nExit status 0") and len(output) < coder.MAX_TEXT + 20


CHILD = """
import os, subprocess, sys, time
beat = "import time\\nfor _ in range(1500): open('beats', 'a').write('.'); time.sleep(0.01)"
subprocess.Popen([sys.executable, "-c", beat])
while not os.path.exists("beats"):
    time.sleep(0.01)
print("started", flush=True)
"""


def assert_the_child_has_ended():
    time.sleep(0.1)
    beats = Path("beats").read_text()
    time.sleep(0.2)
    assert Path("beats").read_text() == beats


def test_the_time_limit_ends_a_command_and_the_child_that_holds_its_pipe(coder, monkeypatch):
    class Started(subprocess.Popen):  # the clock starts late, so a busy machine is no matter
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            while not os.path.exists("ready") and self.poll() is None:
                time.sleep(0.01)

    monkeypatch.setattr(coder, "Popen", Started)
    coder.MAX_SECONDS = 0.1
    command = python(CHILD + "open('ready', 'w').close(); time.sleep(15)")
    assert result("run", command=command) == "started\nStopped after 0.1 seconds"
    if os.name != "nt":  # Wine's taskkill cannot end a child
        assert_the_child_has_ended()


@posix
def test_a_child_that_is_left_behind_is_ended_and_not_waited_for():
    assert result("run", command=python(CHILD)) == "started\nExit status 0"
    assert_the_child_has_ended()


def test_a_command_gets_no_key_and_nothing_from_an_env_file():
    write(".env", "OPENAI_BASE_URL=http://127.0.0.1:9/v1\nFROM_FILE=1\n")
    os.environ.update(OPENAI_API_KEY=KEY, COPY=f"Bearer {KEY}", DEEPSEEK_API_KEY="a", KEPT="1")
    agent.connect()
    assert os.environ["FROM_FILE"] == "1"
    names = set(result("run", command=python("import os; print(*os.environ)")).split())
    assert "KEPT" in names
    assert not names & {"OPENAI_API_KEY", "COPY", "DEEPSEEK_API_KEY", "FROM_FILE"}


# ---- The whole page ----


def test_a_model_at_a_server_gets_the_prompt_and_only_the_four_tools(coder, model, run):
    make = call("edit", json.dumps({"path": "a.txt", "old": "", "new": "hi"}))
    model.play(calling(make), calling(call("run", '{"command": "echo ran"}')), reply("Done."))
    outcome = run("--quiet", "Make a.txt", lesson="coder", input="y\n")
    assert (outcome.returncode, outcome.stdout) == (0, "Done.\n")
    assert "+hi\n$ echo ran\nRun it?" in outcome.stderr
    assert model.messages[0] == {"role": "system", "content": coder.SYSTEM_PROMPT}
    assert model.results[-1]["result"] == "ran\nExit status 0"
    names = [schema["function"]["name"] for schema in model.requests[0]["tools"]]
    assert names == ["search", "read", "edit", "run"]


def test_the_demo_s_test_fails_fails_again_and_passes(run):
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PATH"] = ""  # so no `python` is on it
    outcome = run("--demo", lesson="coder", input="n\nn\nn\n")
    assert (outcome.returncode, outcome.stderr, os.listdir()) == (0, "", [])
    lines = [line[10:] for line in outcome.stdout.splitlines()]
    assert [line for line in lines if line.startswith(("FAILED", "PASSED", "Exit", "edit:"))] == [
        "FAILED: median([3, 1, 2]) is 1, and should be 2",
        "Exit status 1",
        "edit: stats.py",
        "FAILED: median([4, 1, 3, 2]) is 3, and should be 2.5",
        "Exit status 1",
        "edit: stats.py",
        "PASSED",
        "Exit status 0",
    ]
    assert lines.count("Run it? [y/N] y (scripted too)") == 3
