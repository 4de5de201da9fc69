"""Reading and editing files."""

import os
import random
import re

import pytest
from workspace_tools import ROOT, make_folders, open_up, peak_memory, posix, switch_on, use

A = ROOT / "a.txt"


@pytest.fixture(autouse=True)
def folders(isolated):
    make_folders()


def test_reading():
    switch_on("--root", "root")
    assert use("read_file", path="a.txt", start_line=2, end_line=9) == "2|two\n3|three\n"
    assert "only 3 lines" in use("read_file", path="a.txt", start_line=4)
    assert "count from 1" in use("read_file", path="a.txt", start_line=0)
    (ROOT / "a.txt").write_bytes("\ufeff一\r\n".encode() + b"x" * 50_000 + b"\r\nend")
    assert use("read_file", path="a.txt", end_line=1) == "1|一\n"
    assert use("read_file", path="a.txt", start_line=3) == "3|end"


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_another_encoding_is_refused_and_not_garbled(encoding):
    switch_on("--root", "root", "--write")
    (ROOT / "a.txt").write_bytes(data := "你好\n".encode(encoding))
    assert "not UTF-8" in use("read_file", path="a.txt")
    assert "not UTF-8" in use("edit_file", path="a.txt", start_line=1, content="x")
    assert (ROOT / "a.txt").read_bytes() == data


@posix
def test_huge_files_and_folders_are_bounded():
    switch_on("--root", "root", "--write")
    with (ROOT / "huge").open("wb") as file:
        file.truncate(2**31)  # sparse: one line of 2 GB that takes no disk
    text, peak = peak_memory(lambda: use("read_file", path="huge"))
    assert "[cut in line 1" in text and peak < 2_000_000
    (ROOT / "huge").write_bytes(b"x" * 5_000_001)
    assert "over 5000000 bytes" in use("edit_file", path="huge", start_line=1, content="")
    for number in range(600):
        (ROOT / "sub" / f"{number:03}").touch()
    assert use("list_dir", path="sub")[499:] == ["499", "[cut: only the first 500 names are shown]"]


@pytest.mark.parametrize(
    "before, edit, after",
    [
        ("a\nb\nc\n", dict(start_line=2, content="x\ny"), "a\nx\ny\nc\n"),
        ("a\r\nb\r\nc\r\n", dict(start_line=1, end_line=2, content="x\ny\n"), "x\r\ny\r\nc\r\n"),
        ("a\nb\r\nc\n", dict(start_line=2, content="x"), "a\nx\r\nc\n"),
        ("a\nb\n", dict(start_line=1, content=""), "b\n"),
        ("a\r\nb", dict(start_line=2, content="x\ny\n"), "a\r\nx\r\ny"),
        ("a\r\nb", dict(start_line=3, content="x", mode="insert"), "a\r\nb\r\nx"),
        ("\ufeffa\n", dict(start_line=1, content="中", mode="insert"), "\ufeff中\na\n"),
        ("a\x0c\u2028\nb\n", dict(start_line=2, content="x"), "a\x0c\u2028\nx\n"),
        ("", dict(start_line=1, content="x", mode="insert"), "x\n"),
        ("a\n", dict(start_line=2, content="x"), None),
        ("a\n", dict(start_line=0, content="x"), None),
        ("a\nb\n", dict(start_line=2, end_line=1, content="x"), None),
        ("a\n", dict(start_line=3, content="x", mode="insert"), None),
    ],
)
def test_editing(before, edit, after):
    switch_on("--root", "root", "--write")
    (ROOT / "a.txt").write_bytes(before.encode())
    use("read_file", path="a.txt")
    assert use("edit_file", path="a.txt", **edit).startswith("ERROR") == (after is None)
    assert (ROOT / "a.txt").read_bytes().decode() == (after or before)


@posix
def test_writing_makes_folders_keeps_the_mode_and_is_atomic(monkeypatch):
    switch_on("--root", "root", "--write")
    use("write_file", path="new/b", content="old")
    (path := ROOT / "new/b").chmod(0o750)
    use("write_file", path="new/b", content="中\r\n")
    assert "not a file" in use("write_file", path=".", content="")
    monkeypatch.setattr(os, "fsync", lambda _: os.close(-1))
    assert use("write_file", path="new/b", content="lost").startswith("ERROR")
    assert (path.read_bytes().decode(), path.stat().st_mode & 0o777) == ("中\r\n", 0o750)
    assert os.listdir(path.parent) == ["b"]


def test_following_the_marks_reaches_every_character():
    switch_on("--root", "root")
    dice = random.Random(1)
    for _ in range(25):
        sizes = dice.choices([0, 5, 19_995, 19_997, 19_998, 19_999, 20_000, 45_000], k=3)
        lines = ["".join(dice.choices("ab中", k=size)) + "\n" for size in sizes]
        A.write_bytes("".join(lines).replace("\n", dice.choice(["\n", "\r\n"])).encode())
        got, place = "", {}
        while True:
            text, _, mark = use("read_file", path="a.txt", **place).partition("\n[cut")
            assert len(text) < 20_010
            got += re.sub(r"(?m)^\d+\|", "", text)
            place = dict(re.findall(r"(\w+)=(\d+)", mark))
            if not place:
                break
        assert got == "".join(lines)
    assert "ends before column" in use("read_file", path="a.txt", start_column=50_000)


def test_every_number_may_come_as_text():
    switch_on("--root", "root", "--write")
    assert (
        use("read_file", path="a.txt", start_line="2", end_line="2", start_column="2") == "2|wo\n"
    )
    use("read_file", path="a.txt")
    use("edit_file", path="a.txt", start_line="1", end_line="2", content="x")
    for bad in ["two", True, 1.5, "1.5"]:
        assert use("edit_file", path="a.txt", start_line=bad, content="y").startswith("ERROR")
        assert use("read_file", path="a.txt", end_line=bad).startswith("ERROR")
    assert A.read_bytes() == b"x\nthree\n"


@pytest.mark.parametrize(
    "before, old, new, after",
    [
        ("a b c", "b", "中", "a 中 c"),
        ("\ufeffa\r\nb\r\nc", "a\nb", "x\ny\nz", "\ufeffx\r\ny\r\nz\r\nc"),
        ("a\r\nb\r\nc\r\n", "\nb\n", "", "ac\r\n"),
        ("a\r\nb\r\n", "a\r\n", "x\r\n", "x\r\nb\r\n"),
        ("a\nb\r\nc\rd\n", "b", "x\ny", "a\nx\r\ny\r\nc\rd\n"),
        ("a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
        ("a.c abc", "a.c", r"\1", r"\1 abc"),
        ("aaa", "aa", "x", "more than once"),
        ("a\nb\na\r\nb", "a\nb", "x", "lines 1 and 3"),
        ("a", "b", "x", "not in the file"),
        ("", "", "x", "old is empty"),
        ("a", "a", "a", "the same"),
        ("a\r\n\r\nb", "\nb", "\nc", "a\r\n\r\nc"),
        ("a\r\nb", "a\n\nb", "x", "not in the file"),
    ],
)
def test_replacing_text(before, old, new, after):
    switch_on("--root", "root", "--write")
    A.write_bytes(before.encode())
    result = use("replace_text", path="a.txt", old=old, new=new)
    if result.startswith("ERROR"):
        assert after in result and A.read_bytes().decode() == before
    else:
        assert A.read_bytes().decode() == after


def edit(line, content, path="a.txt", **more):
    return use("edit_file", path=path, start_line=line, content=content, **more)


SHIFTS = {
    "a longer edit": lambda: edit(2, "2a\n2b"),
    "a deletion": lambda: edit(2, ""),
    "an insert": lambda: edit(2, "new", mode="insert"),
    "another spelling": lambda: edit(2, "2a\n2b", path="sub/../a.txt"),
    "replace_text": lambda: use("replace_text", path="a.txt", old="two", new="2a\n2b"),
    "write_file": lambda: use("write_file", path="a.txt", content="one\nnew\ntwo\nthree\n"),
    "the user": lambda: A.write_bytes(b"one\nnew\ntwo\nthree\n"),
}


@pytest.mark.parametrize("shift", SHIFTS)
def test_shifted_numbers_are_refused_until_they_are_read_again(shift):
    switch_on("--root", "root", "--write")
    use("read_file", path="a.txt")
    SHIFTS[shift]()
    assert ("now has" in edit(1, "above the shift")) == (shift not in ("write_file", "the user"))
    shifted = A.read_bytes()
    use("read_file", path="a.txt", end_line=1)
    assert "has moved" in edit(2, "x") and "has moved" in edit(3, "x", mode="insert")
    assert A.read_bytes() == shifted
    use("read_file", path="a.txt", start_line=2)
    assert "now has" in edit(2, "x")
    assert "now has" in edit(shifted.count(b"\n") + 1, "appended", mode="insert")


@posix
def test_a_shift_through_a_link_counts():
    open_up()
    (ROOT / "link").symlink_to("a.txt")
    edit(1, "1a\n1b", path="link")
    assert "has moved" in edit(3, "x")


def test_edits_that_shift_nothing_that_they_need():
    open_up()
    for line, content in [(1, "1"), (3, "3a\n3b"), (2, ""), (1, "1a\n1b")]:
        assert "now has" in edit(line, content)
    assert A.read_bytes() == b"1a\n1b\n3a\n3b\n"


def test_an_edit_that_is_taken_hits_the_line_that_the_model_saw():
    dice = random.Random(2)
    taken = refused = 0
    for _ in range(40):
        switch_on("--root", "root", "--write")
        A.write_bytes(b"same\n" * 8)  # so that no comparing of text can tell the lines apart
        use("read_file", path="a.txt")
        lines = list(range(8))
        seen = dict(enumerate(lines, 1))
        for _ in range(8):
            number = dice.randint(1, 8)
            if dice.random() < 0.4:
                text = use("read_file", path="a.txt", start_line=number, end_line=number + 2)
                seen |= {int(n): lines[int(n) - 1] for n in re.findall(r"(\d+)\|", text)}
                continue
            count = dice.randint(0, 2)
            if edit(number, "same\n" * count).startswith("ERROR"):
                refused += 1
                continue
            taken += 1
            assert lines[number - 1] == seen[number]
            lines[number - 1 : number] = [seen[number], object()][:count]
    assert taken > 50 and refused > 50


@pytest.mark.parametrize(
    "before, content, after",
    [
        ("a\r\nb\r\n", "a\nx\r\ny", "a\r\nx\r\ny"),
        ("a\nb\r\nc\r\n", "a\n", "a\r\n"),
        ("a\r\nb\nc\n", "a\n", "a\n"),
        ("\ufeffa\r\n", "中\n", "\ufeff中\r\n"),
        ("\ufeffa", "\ufeffb", "\ufeffb"),
    ],
)
def test_writing_over_a_file_keeps_its_line_endings_and_bom(before, content, after):
    switch_on("--root", "root", "--write")
    A.write_bytes(before.encode())
    use("read_file", path="a.txt")
    use("write_file", path="a.txt", content=content)
    assert A.read_bytes().decode() == after
