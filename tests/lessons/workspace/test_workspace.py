"""The workspace's flags, and the paths that they open and close."""

import os
from pathlib import Path

import pytest
from workspace_tools import ROOT, make_folders, posix, switch_on, use

import agent

READING = "list_dir read_file search_files find_files"


@pytest.fixture(autouse=True)
def folders(isolated):
    make_folders()


@pytest.mark.parametrize(
    "flags, names",
    [
        ("", ""),
        ("--root root", READING),
        ("--root root --write", f"{READING} write_file edit_file replace_text"),
        ("--root root --shell", f"{READING} run_command"),
        ("--allow-host 127.0.0.1", "http_request"),
    ],
)
def test_a_tool_that_is_off_is_neither_offered_nor_run(flags, names):
    switch_on(*"--root root --write --shell --allow-host 127.0.0.1".split())
    switch_on(*flags.split())
    offered = [schema["function"]["name"] for schema in agent.TOOL_SCHEMAS]
    assert offered[3:] == list(agent.TOOL_FUNCTIONS)[3:] == names.split()


@pytest.mark.parametrize(
    "flags", ["--write", "--root nowhere", "--allow-host http://127.0.0.1/", "--timeout 0"]
)
def test_wrong_flags(flags):
    with pytest.raises(agent.AgentError, match=flags.split()[0]) as raised:
        switch_on(*flags.split())
    assert raised.value.status == 2


@pytest.mark.parametrize("place", ["root/secret", "sercet", "root/secret/*.csv"])
def test_a_deny_that_names_nothing_is_refused(place):
    with pytest.raises(agent.AgentError, match="Relative paths start at the root") as raised:
        switch_on("--root", "root", "--deny", place)
    assert raised.value.status == 2


def assert_fenced(path):
    results = [use("read_file", path=path), use("list_dir", path=path)]
    results += [use("search_files", pattern=".", path=path)]
    results += [use("write_file", path=path, content="x")]
    results += [use("edit_file", path=path, start_line=1, content="x")]
    results += [use("replace_text", path=path, old="one", new="x")]
    assert all(result.startswith("ERROR PermissionError") for result in results), results


@pytest.mark.parametrize(
    "path",
    "../root2/x sub/../../root2/new {here}/root2/x .. .env .env.local .npmrc a.pem .aws/x "
    "prod.env a:b.env sub/.env .git .git/config .git/hooks/new secret secret/x".split(),
)
def test_paths_that_are_fenced_off(path):
    switch_on("--root", "root", "--write", "--deny", "secret", "--allow", "secret/x")
    assert_fenced(path.format(here=Path.cwd()))


@pytest.mark.windows
def test_other_spellings_of_a_closed_name():
    switch_on("--root", "root", "--write", "--deny", "secret")
    for path in [".ENV", ".env.", ".env::$DATA", "SECRET/x", os.path.join("..", "root2", "x")]:
        assert_fenced(path)


@posix
def test_links_are_resolved_first():
    links = {"out": "../root2", "dangling": "../root2/new", "alias": ".env", "loop": "loop"}
    for name, target in {**links, "in": "a.txt", ".env.link": "a.txt"}.items():
        (ROOT / name).symlink_to(target)
    os.mkfifo(ROOT / "pipe")
    switch_on("--root", "root", "--write")
    for path in ["out/x", "out/../root2/x", "dangling", "alias", "loop/../out/x", ".env.link"]:
        assert_fenced(path)
    assert "not a file" in use("read_file", path="pipe")
    use("read_file", path="in")
    use("write_file", path="in", content="new")
    assert (ROOT / "in").is_symlink() and (ROOT / "a.txt").read_text() == "new"
    assert os.listdir("root2") == ["x"]


@pytest.mark.windows
def test_allow_adds_and_deny_takes_no_more_than_it_names():
    switch_on("--root", "root", "--allow", "../root2", "--allow", ".git", "--deny", "secret")
    for path in ["../root2/x", ".git/config", "secrets/x", str(Path.cwd() / "root/a.txt")]:
        assert use("read_file", path=path, end_line=1) == "1|one\n"
    assert use("list_dir") == [".git/", "a.txt", "secrets/", "sub/"]


@pytest.mark.parametrize(
    "pattern, closed, left_open",
    [
        ("*.crt", "k.crt sub/k.crt new/deep/K.CRT k.crt/x k.crt. ../root2/k.crt", "k.crt2 pem"),
        ("secrets.json", "secrets.json api/secrets.json a/SECRETS.json/x", "my-secrets.json"),
        ("secret/", "secret/x sub/secret/new", "secrets/x"),
        ("./secret", "secret/x", "sub/secret"),
        ("'*.crt'", "k.crt", "a.txt"),
        ("secret*/", "secret/x secrets/x sub/secret2/new", "sub/x"),
        ("ro?t*", "sub/root", "a.txt"),
        ("sub/*.csv", "sub/a.csv SUB/A.csv sub/../sub/a.csv", "a.csv sub/d/a.csv d/sub/a.csv"),
        ("sub/**/*.csv", "sub/a.csv sub/d/e/a.csv", "a.csv"),
        ("**/keys/my_[rd]sa", "keys/my_rsa sub/keys/my_dsa", "keys/my_xsa my_rsa"),
        ("./*.csv", "a.csv", "sub/a.csv"),
        ("/*.csv", "a.csv", "sub/a.csv"),
        ("/sub/*.csv", "sub/a.csv", "a.csv"),
        ("{here}/root/sub/*.csv", "sub/a.csv", "a.csv"),
        ("../root2/*.csv", "../root2/a.csv", "a.csv ../root2/x"),
        ("sub/[id].js", "sub/[id].js", "[id].js"),
    ],
)
def test_deny_takes_patterns(pattern, closed, left_open, capsys):
    pattern = pattern.format(here=Path.cwd())
    (ROOT / "sub/secrets.json").touch()
    switch_on("--root", "root", "--write", "--allow", "../root2", "--deny", pattern)
    assert capsys.readouterr().err == ""
    for path in closed.split():
        assert_fenced(path)
    for path in left_open.split():
        use("read_file", path=path)
        assert use("write_file", path=path, content="x").startswith("wrote")


@posix
def test_a_pattern_holds_through_links_and_in_a_root_with_brackets():
    root = ROOT.rename("[root]")
    for name, target in {"alias": "sub/k.crt", "link.crt": "a.txt", "way": "secret"}.items():
        (root / name).symlink_to(target)
    switch_on("--root", str(root), "--write", "--deny", "*.crt", "--deny", "way/x*")
    for path in ["alias", "link.crt", "way/x", "secret/x"]:
        assert_fenced(path)
    assert use("list_dir") == ["a.txt", "secret/", "secrets/", "sub/", "way/"]
