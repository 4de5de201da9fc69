"""Finding files, and lines in them."""

import os
import random
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from workspace_tools import ROOT, make_folders, posix, switch_on, use

import agent
from lessons.workspace import search


@pytest.fixture(autouse=True)
def folders(isolated):
    make_folders()
    switch_on("--root", "root")


def make(files):
    for name, data in files.items():
        (ROOT / name).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / name).write_bytes(data if isinstance(data, bytes) else data.encode())


def grep(pattern, **arguments):
    return use("search_files", pattern=pattern, **arguments).split("\n")


def find(glob):
    return use("find_files", glob=glob).split("\n")


@pytest.mark.parametrize("start, ending", [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
@pytest.mark.parametrize(
    "pattern, numbers",
    [
        ("^def", [1]),
        (r"^\s*return", [3]),
        ("(?i)你好 WORLD$", [4]),
        ("^$", [2]),
        (r"\A  ", [3]),
        (r"1(?!\s)", [3]),
        (r":\s+return", []),
    ],
)
def test_lines_are_matched_one_by_one_and_numbered_as_in_read_file(start, ending, pattern, numbers):
    lines = ["def f():\x0c", "", "  return 1", "# 你好 world"]
    make({"sub/b.py": start + ending.join(lines) + ending})
    expected = [f"sub/b.py:{number}:{lines[number - 1]}" for number in numbers]
    assert grep(pattern, glob="*.py") == (expected or ["[no match]"])


@pytest.mark.parametrize(
    "glob, names",
    [
        ("*.py", "b.py src/c.py src/deep/d.py"),
        ("**/d.py", "src/deep/d.py"),
        ("./*.py", "b.py"),
        ("src/*.py", "src/c.py"),
        ("src/**/*.{py,js}", "src/c.py src/deep/d.py src/e.js"),
        ("{root}/src/*.js", "src/e.js"),
    ],
)
def test_globs(glob, names):
    make(dict.fromkeys("b.py src/c.py src/deep/d.py src/e.js".split(), "x"))
    glob = glob.replace("{root}", str(ROOT.resolve()))
    assert find(glob) == names.split()
    assert grep("x", glob=glob) == [f"{name}:1:x" for name in names.split()]


def test_a_path_narrows_the_search():
    make({"src/deep/d.py": "two"})
    assert grep("two", path="a.txt") == ["a.txt:2:two"]
    for glob in ["", "deep/*.py", "src/deep/*.py"]:
        assert grep("two", path="src", glob=glob) == ["src/deep/d.py:1:two"]


@pytest.mark.parametrize(
    "deny",
    ["secret", "*.CRT", "sub/*.crt", "sub/K.crt", "**/d/*", "sub/d", "k.crt", "[id].js", "./a.txt"],
)
def test_a_search_sees_just_what_the_fence_opens(deny):
    make(dict.fromkeys("k.crt sub/K.crt sub/d/k.crt sub/secret [id].js .ENV.x".split(), "two"))
    switch_on("--root", "root", "--deny", deny)
    files = {path.relative_to(ROOT).as_posix() for path in ROOT.rglob("*") if path.is_file()}
    opened = {name for name in files if "PermissionError" not in use("read_file", path=name)}
    assert set(find("*")) == {row.split(":")[0] for row in grep("two")} == opened
    assert len(opened) < len(files) - 6  # six are private


@posix
def test_links_and_pipes():
    links = {"out": "../root2", "x": "../root2/x", "alias": ".env", "up": ".", "in": "a.txt"}
    for name, target in {**links, "loop": "loop"}.items():
        (ROOT / name).symlink_to(target)
    os.mkfifo(ROOT / "pipe")
    found = ["a.txt:2:two", "in:2:two", "secret/x:2:two", "secrets/x:2:two"]
    assert grep("two") == [*found, "[not searched: up (a link)]"]
    assert "not a file" in grep("two", path="pipe")[0]


IGNORING = {
    ".gitignore": "\ufeff*.log\r\n!keep.log\r\nbuild/\r\n/top.py\r\n!\r\n[z-a]\r\nx\\\r\n",
    "sub/.gitignore": "!b.log\n/c.py\n",
    "deep/.gitignore": "/*.js\na/**/x.js\n**/b/y.js\nc/**\n",
    "only/.gitignore": "*\n!*/\n!*.py\n",
}
DEEP = "top.js a/x.js a/1/2/x.js b/y.js d/b/y.js c/d/e d/x.js ab/y.js".split()
KEPT = "b.py keep.log only/d/b.py sub/b.log sub/build sub/d/c.py sub/top.py".split()
IGNORED = "b.log build/keep.log only/d/b.js sub/a.log sub/c.py top.py".split()


def test_gitignore_is_honored():
    make(IGNORING | dict.fromkeys(KEPT + IGNORED, "needle"))
    assert grep("needle") == [f"{name}:1:needle" for name in KEPT]
    assert find("*.log") == ["keep.log", "sub/b.log"]
    assert grep("needle", path="sub", glob="*.log") == ["sub/b.log:1:needle"]
    assert grep("needle", path="build") == ["build/keep.log:1:needle"]
    assert grep("needle", path="top.py") == ["top.py:1:needle"]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_agrees():
    shutil.rmtree(ROOT / ".git")
    make(IGNORING | dict.fromkeys(KEPT + IGNORED + [f"deep/{name}" for name in DEEP], "needle"))
    subprocess.run(["git", "init", "-q"], cwd=ROOT, check=True)
    command = ["git", "ls-files", "--others", "--exclude-per-directory=.gitignore"]
    listed = subprocess.check_output(command, cwd=ROOT, text=True).split()
    assert set(find("*")) == {name for name in listed if ".env" not in name}


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_agrees_on_generated_patterns():
    shutil.rmtree(ROOT / ".git")
    names = ["src", "general", "gen.py", "a b", "#c", "d.log"]
    make({f"t/{a}/{b}/{c}": "" for a in names[:2] for b in names[:3] for c in names})
    subprocess.run(["git", "init", "-q"], cwd=ROOT, check=True)
    command = ["git", "ls-files", "-oz", "--exclude-per-directory=.gitignore", "t"]
    parts = [*names, "*", "**", "gen*.py", "*.log", "\\#c", "[gs]*", "a\\ b", "???"]
    rng = random.Random(1)
    for _ in range(150):
        lines = [
            rng.choice(["", "", "!", "/"])
            + "/".join(rng.choices(parts, k=rng.randint(1, 3)))
            + rng.choice(["", "", "/", " "])
            for _ in range(rng.randint(1, 4))
        ]
        make({"t/.gitignore": "\n".join(lines)})
        listed = subprocess.check_output(command, cwd=ROOT, text=True).split("\0")
        assert set(find("/t/")) - {"[no match]"} == set(listed) - {""}, lines


def test_what_was_not_searched_is_said():
    text = "你好 needle"
    make({"big": b"x" * 5_000_001, "gbk": text.encode("gbk"), "wide": text.encode("utf-16")})
    make({"binary": b"needle\0", ".gitignore": "*.log", "big.log": b"x" * 5_000_001})
    found, skipped = grep("needle")
    assert found == "[no match]" and re.findall(r"(\w+) \(it is (over|not UTF-8)", skipped) == [
        ("big", "over"),
        ("gbk", "not UTF-8"),
        ("wide", "not UTF-8"),
    ]


@pytest.mark.parametrize("folder, sign", [("node_modules", "x"), ("env", "pyvenv.cfg")])
def test_other_peoples_code_does_not_crowd_out_the_users(folder, sign):
    make({f"{folder}/{sign}": "", f"{folder}/a.py": "needle\n" * 300, "src/app.py": "needle"})
    skipped = f"[not searched: {folder} (libraries or a cache)]"
    assert grep("needle") == ["src/app.py:1:needle", skipped]
    assert find("*.py") == ["src/app.py", skipped]
    assert grep("needle", path=folder)[0] == f"{folder}/a.py:1:needle"


def test_the_key_cannot_be_searched_for():
    os.environ["OPENAI_API_KEY"] = "sk-a-real-secret"
    make({"config.py": 'KEY = "sk-a-real-secret"'})
    assert grep("sk-a-r") == ["[no match]"] and grep("KEY") == ['config.py:1:KEY = "[API key]"']


def test_results_are_bounded_and_say_so():
    make({"full": "x\n" * 200, "over": "x\n" * 201, "wide": ("x" * 900 + "y\n") * 200})
    assert grep("x", path="full")[-1] == "full:200:x"
    assert grep("x", path="over")[200:] == [
        "[cut: there are more than these 200; narrow the search]"
    ]
    rows = grep("x", path="wide")
    assert len("".join(rows)) < 20_100 and "[cut: 701" in rows[0] and "[cut: there" in rows[-1]
    assert grep("y", path="wide")[0] == "wide:1:[a long line; read it from start_column=901]"


def test_a_pattern_that_would_never_end_is_stopped(monkeypatch):
    monkeypatch.setattr(search, "_SECONDS_A_FILE", 0.1)
    make({"b": "aa", "c": "a" * 100_000 + "!"})
    found, stopped = grep("(a+)+$")
    assert found == "b:1:aa" and stopped.startswith("[stopped")
    monkeypatch.setattr(search, "_SECONDS", -1)
    assert find("*") == [stopped]


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (dict(pattern="f("), "put \\ before"),
        (dict(pattern="(a{9999}){9999}"), "repeats"),
        (dict(pattern="x", path="nowhere"), "nowhere is not a file"),
        (dict(pattern="x", glob="!*.py"), "give a glob"),
        (dict(pattern="x", glob="../*"), "give a glob"),
    ],
)
def test_bad_arguments_are_explained(arguments, cause):
    assert cause in use("search_files", **arguments)


def test_searches_can_run_together():
    make({f"d{number % 5}/{number}": f"n{number % 7}" for number in range(70)})
    patterns = [f"n{number}" for number in range(7)] * 3
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(grep, patterns)) == list(map(grep, patterns))


def test_without_the_libraries_one_line_says_so_and_the_fence_holds(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "regex", None)
    monkeypatch.delitem(sys.modules, "lessons.workspace.search")
    switch_on("--root", "root", "--deny", "*.txt")
    [line] = capsys.readouterr().err.splitlines()
    assert f"{Path(sys.executable)} -m pip install" in line
    assert "search_files" not in agent.TOOL_FUNCTIONS and "denied" in use("read_file", path="a.txt")
