"""A class is graded in one table, in which each program answers only for itself."""

import csv
import os
import re
import signal
import time
from pathlib import Path

import pytest
from students import ERROR, first, write


def read_csv():
    assert Path("marks.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with open("marks.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.windows
def test_a_folder_gives_a_row_each_and_a_crash_spoils_only_its_own(run):
    write(first("os._exit(3)"), name="class/a.py")
    Path("class/b.py").write_bytes(b"\xff\0 not Python")
    write({ERROR: 'result = "error"'}, name="class/c.PY")
    write(first("open('notes.txt')"), name="class/张三.py")
    Path("class/notes.txt").touch()
    Path("class/._c.py").touch()  # as a zip made on a Mac leaves

    result = run("class", "--csv", "marks.csv", lesson="check")
    assert result.returncode == 1 and "notes.txt is not checked" in result.stderr
    assert len(result.stderr.splitlines()) == 1
    header, *rows = read_csv()
    assert header[:2] == ["File", "A plain answer"]
    assert header[9:] == ["Passed", "Copy of", "Chapter 1", "First failure"]
    assert [row[:10] for row in rows] == [
        [str(Path("class/a.py")), "FAIL", *["skip"] * 7, "0"],
        [str(Path("class/b.py")), "FAIL", *["skip"] * 7, "0"],
        [str(Path("class/c.PY")), *["pass"] * 4, *["FAIL"] * 3, "pass", "5"],
        [str(Path("class/张三.py")), *["pass"] * 8, "8"],
    ]
    assert rows[0][10] == f"{Path('class/c.PY')}, {Path('class/张三.py')}" and rows[1][10] == ""
    assert rows[2][12].startswith("1.5 An unknown tool: expected a result") and rows[3][12] == ""
    assert "came the result 'error'" in " ".join(result.stdout.split())
    printed = [line.split() for line in result.stdout.splitlines()]
    assert all([f"{row[11]}/8", row[0]] in printed for row in rows)
    assert "1 of 4 passed every stage" in result.stdout


def test_a_hang_spoils_only_its_own_row(run):
    write(first("import time; time.sleep(600)"), name="a/my_agent.py")
    write({', "tools": TOOLS': ""}, name="b/my_agent.py")
    run("*/my_agent.py", "--timeout=2", "--csv", "marks.csv", lesson="check")
    assert [row[1:3] for row in read_csv()[1:]] == [["FAIL", "skip"], ["pass", "FAIL"]]


def test_a_table_of_passes_exits_0(run):
    result = run(write({}), "--csv", "marks.csv", lesson="check")
    assert (result.returncode, len(read_csv())) == (0, 2)


def test_each_chapter_has_its_score(run):
    result = run(write({}), "--chapter", "all", "--csv", "marks.csv", lesson="check")
    row = dict(zip(*read_csv(), strict=True))
    assert [row[f"Chapter {n}"] for n in range(1, 5)] == ["8", "0", "0", "0"]
    assert row["Passed"] == "8" and row["First failure"].startswith("2.1 A read: expected the tool")
    assert "8/8    0/8    0/10   0/8    0/9    my_agent.py" in result.stdout


def hand_in():
    for name in ["an/my_agent.py", "bo/my_agent.py", "cy/agent.py", "di/hw/my_agent.py", "ed.py"]:
        Path("class", name).parent.mkdir(parents=True, exist_ok=True)
        Path("class", name).touch()


def test_a_student_whose_file_is_misplaced_gets_a_row_or_a_warning(run):
    hand_in()
    result = run("class/*/my_agent.py", "--csv", "class/marks.csv", lesson="check")
    os.chdir("class")
    assert [(row[0], row[9], row[12]) for row in read_csv()[3:]] == [
        (str(Path("class/cy")), "0", "There is no my_agent.py. The folder holds agent.py."),
        (str(Path("class/di")), "0", "There is no my_agent.py. The folder holds hw."),
    ]
    assert "0 of 4 passed" in result.stdout
    assert re.findall(r"(\w+\.?\w*) is not checked", result.stderr) == ["ed.py"]


def test_they_are_named_when_a_shell_has_filled_in_the_pattern(run):
    hand_in()
    result = run("class/an/my_agent.py", "class/bo/my_agent.py", lesson="check")
    assert re.findall(r"(\w+\.?\w*) is not checked", result.stderr) == ["cy", "di", "ed.py"]


@pytest.mark.skipif(os.name == "nt", reason="needs signals")
@pytest.mark.parametrize("done", [[], ["a.py"]])
def test_ctrl_c_keeps_the_rows_so_far_and_writes_no_empty_file(done, start):
    Path("a.py").touch()
    write({}, "import time; open('started', 'w'); time.sleep(60)", "b.py")
    checker = start(*done, "b.py", "--csv", "marks.csv", "--timeout=60", lesson="check")
    while not Path("started").exists() and checker.poll() is None:
        time.sleep(0.05)
    checker.send_signal(signal.SIGINT)
    _, errors = checker.communicate(timeout=30)
    assert checker.returncode == 130 and f"after {len(done)} of".encode() in errors
    assert Path("marks.csv").exists() == bool(done)
    assert not done or [row[0] for row in read_csv()[1:]] == done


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
    assert [row[10] for row in read_csv()[1:]] == ["", "agent.py"]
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
