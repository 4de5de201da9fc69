"""A class is graded in one table, in which each program answers only for itself."""

import csv
from pathlib import Path

import pytest
from students import ERROR, first, write


def read_csv():
    assert Path("marks.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with open("marks.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_a_folder_gives_a_row_each_and_a_crash_spoils_only_its_own(run):
    write(first("os._exit(3)"), name="class/a.py")
    Path("class/b.py").write_bytes(b"\xff\0 not Python")
    write({ERROR: 'result = "error"'}, name="class/c.PY")
    write(first("open('notes.txt')"), name="class/张三.py")
    Path("class/notes.txt").touch()
    Path("class/._c.py").touch()  # as a zip made on a Mac leaves

    result = run("class", "--csv", "marks.csv", lesson="check")
    assert (result.returncode, result.stderr) == (1, "")
    header, *rows = read_csv()
    assert header[:2] + header[-2:] == ["File", "A plain answer", "Passed", "Copy of"]
    assert rows == [
        [str(Path("class/a.py")), "FAIL", *["skip"] * 6, "0", ""],
        [str(Path("class/b.py")), "FAIL", *["skip"] * 6, "0", ""],
        [str(Path("class/c.PY")), *["pass"] * 4, *["FAIL"] * 3, "4", ""],
        [str(Path("class/张三.py")), *["pass"] * 7, "7", ""],
    ]
    printed = [line.split() for line in result.stdout.splitlines()]
    assert all([*row[1:-1], row[0]] in printed for row in rows)
    assert "1 of 4 passed every stage" in result.stdout


def test_a_hang_spoils_only_its_own_row(run):
    write(first("import time; time.sleep(600)"), name="a/my_agent.py")
    write({', "tools": TOOLS': ""}, name="b/my_agent.py")
    run("*/my_agent.py", "--timeout=2", "--csv", "marks.csv", lesson="check")
    assert [row[1:3] for row in read_csv()[1:]] == [["FAIL", "skip"], ["pass", "FAIL"]]


def test_a_table_of_passes_exits_0(run):
    result = run(write({}), "--csv", "marks.csv", lesson="check")
    assert (result.returncode, len(read_csv())) == (0, 2)


def test_a_name_is_never_a_formula(run):
    formulas = ["=1+1.py", "+1.py", "-1.py", "@SUM(1).py", " =1.py", "＝1.py"]
    plain = ["2024001.py", "a,=1;=2.py"]
    for name in formulas + plain:
        Path(name).touch()
    run(".", "--csv", "marks.csv", lesson="check")
    assert {row[0] for row in read_csv()[1:]} == {*plain, *[f"./{name}" for name in formulas]}


def test_a_copy_is_marked_in_its_row(run, home):
    Path("theirs.py").write_bytes(b"raise SystemExit\n" + (home / "agent.py").read_bytes())
    Path("mine.py").touch()
    result = run("mine.py", "theirs.py", "--csv", "marks.csv", lesson="check")
    assert [row[-1] for row in read_csv()[1:]] == ["", "agent.py"]
    assert result.stdout.count("agent.py") == 1


def test_a_file_that_hides_a_library_from_the_others_is_named(run):
    write({}, "", name="class/openai.py")
    assert "openai.py hides the library openai" in run("class", lesson="check").stderr


@pytest.mark.parametrize(
    "argv, words",
    [
        (["--csv", "a.py", "b.py"], "ends in .csv"),
        (["a.py", "--csv", "missing/marks.csv"], "Cannot save"),
        (["a.py", "missing.py"], "missing.py is not a file"),
        (["--csv", "marks.csv"], "name the programs"),
    ],
)
def test_bad_usage_is_refused_before_any_program_runs(argv, words, run):
    Path("a.py").write_text("work")
    Path("b.py").touch()
    result = run(*argv, lesson="check")
    assert (result.returncode, result.stdout) == (2, "") and words in result.stderr
    assert Path("a.py").read_text() == "work"
