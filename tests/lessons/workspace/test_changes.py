"""Diffs, --confirm and undo."""

import io
import json
import os
import sys
from pathlib import Path

import pytest
from scripted import call, calling, reply
from workspace_tools import ROOT, make_folders, open_up, posix, use

A = ROOT / "a.txt"
ORIGINAL = b"one\ntwo\nthree\n"


@pytest.fixture(autouse=True)
def folders(isolated):
    make_folders()


WRITES = {
    "write_file": dict(content="one\n2\nthree\n"),
    "edit_file": dict(start_line=2, content="2"),
    "replace_text": dict(old="two", new="2"),
}
DIFF = "--- a.txt\n+++ a.txt\n@@ -1,3 +1,3 @@\n one\n-two\n+2\n three\n"


def write(path, content):
    return use("write_file", path=path, content=content)


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in ROOT.rglob("*")}


@pytest.mark.parametrize("name", WRITES)
def test_every_write_shows_its_diff(name, capsys):
    open_up()
    use(name, path="a.txt", **WRITES[name])
    assert capsys.readouterr() == ("", DIFF)


def test_a_diff_deep_in_a_long_file_has_the_real_numbers(capsys):
    open_up()
    A.write_bytes(b"".join(b"%d\n" % (n % 200) for n in range(1, 200_000)))
    use("read_file", path="a.txt", start_line=100_050)
    use("edit_file", path="a.txt", start_line=100_050, content="x")
    rows = capsys.readouterr().err.splitlines()[2:]
    assert rows == ["@@ -100047,7 +100047,7 @@", *" 47, 48, 49,-50,+x, 51, 52, 53".split(",")]


@pytest.mark.parametrize(
    "content, sign",
    [
        ("\x1b[2Jx\n", r"+\x1b[2Jx"),
        ("a\u200b\u202eb\n", r"+a\u200b\u202eb"),
        ("sk-a-real-secret\n", "+[API key]"),
        ("one\r\ntwo\r\nthree\r\n", "line endings change"),
        ("echo a\r# later; touch RAN\n", "\n+echo a\\r# later; touch RAN\n"),
        ("echo \\\r\ntouch RAN\n", "\n+echo \\\\r\n+touch RAN\n"),
        ("rmdir lm-studio\n", "+rmdir lm-studio"),
        ("x" * 390 + "sk-a-real-secret" * 9, "x[API key][cut"),
        ("one\ntwo\nthree", "No newline at end"),
        ("one\ntwo\nthree\n", "No change"),
        ("x\n" * 5000, "more lines]"),
        ("x" * 50_000, "characters]"),
    ],
    ids=range(12),
)
def test_a_diff_is_short_and_shows_what_the_eye_would_miss(content, sign, capsys):
    os.environ.update(OPENAI_API_KEY="sk-a-real-secret", DEEPSEEK_API_KEY="lm-studio")
    open_up()
    write("a.txt", content)
    shown = capsys.readouterr().err
    assert sign in shown and len(shown) < 1000 and shown.replace("\n", "").isprintable()


@pytest.mark.parametrize("name", WRITES)
def test_confirm_asks_before_each_write(name, monkeypatch, capsys):
    changes = open_up("--confirm")
    monkeypatch.setattr(sys, "stdin", io.StringIO("n\nn\ny\n"))
    assert "declined" in use(name, path="a.txt", **WRITES[name])
    assert capsys.readouterr().err == DIFF + "Write it? [y/N] \n"
    assert "declined" in write("new/b", "x")
    assert (A.read_bytes(), (ROOT / "new").exists(), changes.undo()) == (ORIGINAL, False, "")
    use(name, path="a.txt", **WRITES[name])
    assert A.read_bytes() == b"one\n2\nthree\n"


@pytest.mark.parametrize("lines, width, cut", [(900, 300, False), (2000, 1, True), (1, 900, True)])
def test_confirm_says_when_it_hides_something(lines, width, cut, monkeypatch, capsys):
    open_up("--confirm")
    monkeypatch.setattr(sys, "stdin", io.StringIO(""))
    write("b", ("x" * width + "\n") * lines)
    shown = capsys.readouterr().err
    assert ("NOT SHOWN" in shown.splitlines()[-1]) == cut
    assert (shown.count("x") == lines * width) != cut


def test_a_file_saved_while_the_question_waits_is_kept(monkeypatch):
    class SavesFirst(io.StringIO):
        def readline(self):
            A.write_bytes(b"mine")
            return "y\n"

    open_up("--confirm")
    monkeypatch.setattr(sys, "stdin", SavesFirst())
    assert "changed while" in write("a.txt", "x") and A.read_bytes() == b"mine"


@pytest.mark.parametrize("name, early", [("write_file", "y"), ("run_command", "x\ry\ryes\r")])
def test_only_a_yes_after_the_question_agrees(name, early, model, terminal):
    def to_make(path):
        if name == "run_command":
            return call(name, json.dumps({"command": f"touch {path}"}))
        return call(name, json.dumps({"path": path, "content": "x"}))

    model.play(calling(to_make("first"), to_make("second")), reply("done"))
    child = terminal(
        *"--root root --write --confirm --shell --quiet go".split(), lesson="workspace"
    )
    child.send(early)
    for answer in ["", "y"]:
        child.expect_exact("[y/N] ")
        child.sendline(answer)
    child.expect_exact("done")
    assert not (ROOT / "first").exists() and (ROOT / "second").exists()


@pytest.mark.windows
def test_undo_puts_back_the_last_turn_that_wrote_byte_for_byte():
    changes = open_up()
    changes.begin_turn()
    write("a.txt", "\ufeffa\r\nb")
    before = snapshot()

    changes.begin_turn()
    use("read_file", path="a.txt")
    use("edit_file", path="a.txt", start_line=1, content="x\ny")
    use("replace_text", path="./a.txt", old="b", new="z")
    for path in ["new/deep/b", "new/c", "new/deep/b"]:
        write(path, "text")
    changes.begin_turn()
    write("new/c", "text")  # this changes nothing
    assert changes.undo().splitlines() == [
        "Put back 'a.txt' as it was.",
        "Removed 'new/deep/b', which was new.",
        "Removed 'new/c', which was new.",
    ]
    assert snapshot() == before and changes.undo() == ""
    assert "has moved" in use("edit_file", path="a.txt", start_line=2, content="x")


def test_undo_leaves_the_users_work_alone():
    changes = open_up()
    use("read_file", path="secret/x")
    for path in ["a.txt", "b", "secret/x", "new/c"]:
        write(path, "model")
    A.write_bytes(b"mine!")
    (ROOT / "b").write_bytes(b"mine")
    (ROOT / "secret/x").unlink()
    (ROOT / "new/mine").touch()
    expected = snapshot()
    del expected[ROOT / "new/c"]
    assert changes.undo().count("Left") == 3 and snapshot() == expected


def test_undo_keeps_what_the_user_did_between_two_writes():
    changes = open_up()
    write("a.txt", "first")
    A.write_bytes(b"mine")
    use("read_file", path="a.txt")
    write("a.txt", "second")
    assert "in part" in changes.undo() and A.read_bytes() == b"mine"


@posix
def test_undo_does_not_follow_a_new_link():
    changes = open_up()
    write("a.txt", "model")
    A.rename("moved")
    A.symlink_to("../moved")
    assert "Left" in changes.undo() and Path("moved").read_bytes() == b"model"


def test_undo_says_that_commands_stay_done(monkeypatch):
    changes = open_up("--shell")
    monkeypatch.setattr(sys, "stdin", io.StringIO("y\nn\ny\ny\n"))

    def turn(*steps):
        changes.begin_turn()
        for step in steps:
            use("run_command", command="exit 0") if step == "run" else write(step, "new")

    turn("run")
    turn("run", "b")  # this command is declined
    assert changes.undo() == "Removed 'b', which was new."
    turn("run", "b")
    assert changes.undo().splitlines()[-1].endswith("NOT undone.") and changes.undo() == ""
    turn("b")
    turn("run")
    assert "NOT undone" in changes.undo()


def test_an_undo_that_fails_can_be_tried_again(monkeypatch):
    changes = open_up()
    write("a.txt", "model")
    with monkeypatch.context() as broken:
        broken.setattr(os, "fsync", lambda _: os.close(-1))
        assert "Could not put back 'a.txt'" in changes.undo()
    assert "Put back" in changes.undo() and A.read_bytes() == ORIGINAL


def test_a_file_too_large_for_undo_is_not_replaced():
    open_up()
    A.write_bytes(b"x" * 5_000_001)
    assert "over 5000000 bytes" in write("a.txt", "small") and A.stat().st_size == 5_000_001


@posix
@pytest.mark.parametrize("name", WRITES)
def test_a_write_through_a_link_names_the_real_file(name, monkeypatch, capsys):
    open_up("--confirm")
    (ROOT / "notes.txt").symlink_to("a.txt")
    monkeypatch.setattr(sys, "stdin", io.StringIO("no, leave it\n"))
    assert use(name, path="notes.txt", **WRITES[name]).endswith("said: no, leave it")
    assert "+++ a.txt (through the link notes.txt)\n" in capsys.readouterr().err
