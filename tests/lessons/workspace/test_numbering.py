"""A write that rests on an old reading is refused."""

import random
import re
import tracemalloc

import pytest
from workspace_tools import ROOT, make_folders, switch_on, use

import agent
from lessons.compaction import Compactor
from lessons.decorator import tool
from lessons.scripted import ScriptedModel, call
from lessons.workspace import Fence, Files

A = ROOT / "a.txt"
READ = call("read_file", path="a.txt")
WRITE = call("write_file", path="a.txt", content="model\n")
EDIT = call("edit_file", path="a.txt", start_line=2, content="model")


@pytest.fixture(autouse=True)
def folders(isolated):
    make_folders()


def outcomes(*replies, messages=None):
    """Play one run of the program, and say which of its calls worked."""
    changes = switch_on("--root", "root", "--write")
    changes.catch_up(messages or [])
    model = ScriptedModel(*replies, "done")
    agent.run_agent("go", ask=model, messages=messages, run_calls=changes.watch(agent.run_in_turn))
    return [result["ok"] for result in model.results]


def after_a_save(reply, path=A):
    def save(messages):
        path.write_bytes(b"mine\n" + path.read_bytes())
        return reply

    return save


@pytest.mark.parametrize("first, size", [(READ, 1), (READ, 5_000_001), (WRITE, 0)])
def test_the_users_change_is_not_written_over(first, size):
    A.write_bytes(b"x" * size)
    assert outcomes(first, after_a_save(WRITE)) == [True, False]
    assert A.read_bytes().startswith(b"mine\n")


def test_only_a_read_that_the_model_has_seen_lifts_the_refusal():
    replace = call("replace_text", path="a.txt", old="two", new="2")
    worked = outcomes(READ, after_a_save([replace, WRITE, READ, WRITE]), WRITE, WRITE)
    assert worked == [True, True, False, True, False, True, True]


def test_the_numbers_of_a_file_that_the_model_wrote_last_until_the_user_changes_it():
    write = call("write_file", path="new", content="a\nb\n")
    edit = call("edit_file", path="new", start_line=2, content="B")
    assert outcomes(write, edit, after_a_save(edit, ROOT / "new")) == [True, True, False]
    assert (ROOT / "new").read_bytes() == b"mine\na\nB\n"


def test_numbers_count_only_once_the_model_has_seen_the_read():
    split = call("edit_file", path="a.txt", start_line=1, content="1a\n1b")
    blind = call("edit_file", path="a.txt", start_line=3, content="3")
    seeing = call("edit_file", path="a.txt", start_line=4, content="3")
    worked = outcomes(READ, [split, blind, READ, blind], seeing)
    assert worked == [True, True, False, True, False, True]
    assert A.read_bytes() == b"1a\n1b\ntwo\n3\n"


def may_write():
    return not use("write_file", path="a.txt", content="model\n").startswith("ERROR")


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_model_may_not_write_over_what_it_has_not_read(by_hand):
    switch_on("--root", "root", "--write")
    if by_hand:
        files = Files(Fence(ROOT))
        tool(files.read_file), tool(files.write_file), tool(files.edit_file)
    assert not may_write() and "not read" in use(
        "edit_file", path="a.txt", start_line=1, content=""
    )
    use("read_file", path="a.txt", start_line=2)
    assert not may_write()
    use("read_file", path="a.txt", end_line=1)
    A.write_bytes(A.read_bytes() + b"mine\n")
    use("read_file", path="a.txt", end_line=1)
    assert not may_write() and A.read_bytes().endswith(b"mine\n")
    use("read_file", path="a.txt")
    assert may_write()


def test_a_long_file_may_be_written_only_when_no_part_was_missed():
    dice = random.Random(3)
    for _ in range(12):
        switch_on("--root", "root", "--write")
        sizes = [30_000, *dice.choices([0, 40, 19_997, 19_998, 45_000], k=3)]
        A.write_bytes(b"".join(b"x" * size + b"\n" for size in sizes))
        places = [{}]
        while "[cut" in (text := Files(Fence(ROOT)).read_file("a.txt", **places[-1])):
            places.append({name: int(n) for name, n in re.findall(r"(\w+)=(\d+)", text[-99:])})
        dice.shuffle(places)
        for place in places:
            assert not may_write()
            use("read_file", path="a.txt", **place)
        assert may_write()


def test_a_program_that_calls_files_itself_must_read_first_too():
    files = Files(Fence(ROOT))
    with pytest.raises(ValueError, match="not read"):
        files.write_file("a.txt", "x")
    files.read_file("a.txt")
    assert files.write_file("a.txt", "x") == "wrote 1 bytes to a.txt"


@pytest.mark.parametrize("budget, worked", [(60_000, True), (3000, False)])
def test_a_read_that_compaction_cut_does_not_count(budget, worked):
    A.write_bytes(b"a line\n" * 1000)
    changes = switch_on("--root", "root", "--write")
    model = ScriptedModel(READ, call("edit_file", path="a.txt", start_line=900, content="x"), "Ok")
    ask = Compactor(changes.watch_requests(model), budget)
    agent.run_agent("go", ask=ask, run_calls=changes.watch(agent.run_in_turn))
    assert (b"x" in A.read_bytes()) == worked


def test_a_change_far_down_is_noticed():
    A.write_bytes(b"line\n" * 1000)
    switch_on("--root", "root", "--write")
    use("read_file", path="a.txt")
    A.write_bytes(b"line\n" * 900 + b"mine\n" + b"line\n" * 99)
    assert "has moved" in use("edit_file", path="a.txt", start_line=901, content="x")


def test_numbers_that_were_not_read_in_this_run_are_refused():
    assert outcomes(EDIT, READ, EDIT) == [False, True, True]


def test_a_reading_from_before_a_resume_does_not_count():
    messages = []
    outcomes(READ, messages=messages)
    worked = outcomes(after_a_save([EDIT, WRITE]), READ, WRITE, messages=messages)
    assert worked == [True, False, False, True, True]


def test_files_that_were_read_are_not_kept():
    switch_on("--root", "root", "--write")
    tracemalloc.start()
    for number in range(20):
        (ROOT / str(number)).write_bytes(b"a line\n" * 100_000)
        assert use("read_file", path=str(number), end_line=1) == "1|a line\n"
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 1_000_000  # of the 14 MB
