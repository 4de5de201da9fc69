"""A write that rests on an old reading is refused."""

import tracemalloc

import pytest
from workspace_tools import ROOT, make_folders, switch_on, use

import agent
from lessons.scripted import ScriptedModel, call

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


@pytest.mark.parametrize("size", [0, 5_000_001])
@pytest.mark.parametrize("first", [READ, WRITE], ids=["read", "written"])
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
