"""A class is graded in one table, in which each program answers only for itself."""

import csv
import json
import os
import re
import signal
import subprocess
import time
from argparse import Namespace
from pathlib import Path

import pytest
from students import ERROR, SOLUTION, first, write

import agent
from lessons.check.classroom import table
from lessons.check.stages.chapters import CHAPTERS
from lessons.check.stages.project import Project


@pytest.fixture
def confined(run, bubblewrap):
    return lambda *argv: run.original(*argv, lesson="check", fresh=True)


@pytest.fixture
def run(run):
    """Most of these tests are about the table, and must run where there is no bubblewrap."""

    def unconfined(*argv, **options):
        return run(*argv, "--unconfined", **options)

    unconfined.original = run
    return unconfined


def read_csv():
    assert Path("marks.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with open("marks.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.windows
def test_a_folder_gives_a_row_each_and_a_crash_spoils_only_its_own(run):
    write(first("os._exit(3)"), name="class/a.py")
    Path("class/b.py").write_bytes(b"\xff\0 not Python")
    write({ERROR: 'result = "error"'}, name="class/c.PY")
    write(first("open('notes.txt', 'w').write('lost')"), name="class/张三.py")
    Path("class/notes.txt").touch()
    Path("class/._c.py").touch()  # as a zip made on a Mac leaves

    result = run("class", "--csv", "marks.csv", lesson="check")
    assert result.returncode == 1 and "notes.txt is not checked" in result.stderr
    assert len(result.stderr.splitlines()) == 1 and Path("class/notes.txt").read_text() == ""
    header, *rows = read_csv()
    assert header[:4] == ["File", "Passed", "Chapter 1", "1.1 A plain answer"]
    assert header[12:] == ["Copy of", "First failure", "Note"]
    assert [row[:12] for row in rows] == [
        [str(Path("class/a.py")), "0", "0", "FAIL", *["skip"] * 8],
        [str(Path("class/b.py")), "0", "0", "FAIL", *["skip"] * 8],
        [str(Path("class/c.PY")), "6", "6", *["pass"] * 5, *["FAIL"] * 3, "pass"],
        [str(Path("class/张三.py")), "9", "9", *["pass"] * 9],
    ]
    assert rows[0][12] == f"{Path('class/c.PY')}, {Path('class/张三.py')}" and rows[1][12] == ""
    assert rows[2][13].startswith("1.6 An unknown tool: expected a result") and rows[3][13] == ""
    assert "came the result 'error'" in " ".join(result.stdout.split())
    printed = [line.split() for line in result.stdout.splitlines()]
    assert all([f"{row[1]}/9", row[0]] in printed for row in rows)
    assert "1 of 4 passed every stage" in result.stdout


def test_a_hang_spoils_only_its_own_row(run):
    write(first("import time; time.sleep(600)"), name="a/my_agent.py")
    write({', "tools": TOOLS': ""}, name="b/my_agent.py")
    run("*/my_agent.py", "--timeout=2", "--csv", "marks.csv", lesson="check")
    assert [row[3:5] for row in read_csv()[1:]] == [["FAIL", "skip"], ["pass", "FAIL"]]


def test_a_table_of_passes_exits_0(run):
    result = run(write({}), "--csv", "marks.csv", lesson="check")
    assert (result.returncode, len(read_csv())) == (0, 2)


def test_each_chapter_has_its_score(run):
    result = run(write({}), "--chapter", "all", "--csv", "marks.csv", lesson="check")
    row = dict(zip(*read_csv(), strict=True))
    assert [row[f"Chapter {n}"] for n in range(1, 5)] == ["9", "0", "0", "0"]
    assert row["Passed"] == "9" and row["First failure"].startswith("2.1 A read: expected the tool")
    assert "9/9    0/10   0/8    0/7    0/10   my_agent.py" in result.stdout


def hand_in():
    for name in ["an/my_agent.py", "bo/my_agent.py", "cy/agent.py", "di/hw/my_agent.py", "ed.py"]:
        Path("class", name).parent.mkdir(parents=True, exist_ok=True)
        Path("class", name).touch()


def test_a_student_whose_file_is_misplaced_gets_a_row_or_a_warning(run):
    hand_in()
    result = run("class/*/my_agent.py", "--csv", "class/marks.csv", lesson="check")
    os.chdir("class")
    assert [(row[0], row[1], row[-2]) for row in read_csv()[4:]] == [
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
    started = Path("started").absolute()
    write({}, f"import time; open({str(started)!r}, 'w'); time.sleep(60)", "b.py")
    flags = ["--csv", "marks.csv", "--timeout=60", "--unconfined"]
    checker = start(*done, "b.py", *flags, lesson="check")
    assert not done or any(b"a.py" in line for line in checker.stdout)
    while not started.exists() and checker.poll() is None:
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
    assert [row[-3] for row in read_csv()[1:]] == ["", "agent.py"]
    assert result.stdout.count("agent.py") == 1


@pytest.mark.parametrize(
    "argv, words",
    [
        (["--csv", "a.py", "b.py"], "ends in .csv"),
        (["a.py", "--csv", "missing/marks.csv"], "Cannot save"),
        (["a.py", "missing.py"], "missing.py is not a file"),
        (["--csv", "marks.csv"], "name the programs"),
        (["a.py", "--reports", "b.py"], "Cannot save"),
        (["class.zip"], "unzip it first"),
    ],
)
def test_bad_usage_is_refused_before_any_program_runs(argv, words, run):
    Path("a.py").write_text("work")
    Path("b.py").touch()
    result = run(*argv, lesson="check")
    assert (result.returncode, result.stdout) == (2, "") and words in result.stderr
    assert Path("a.py").read_text() == "work"


def test_the_one_file_that_is_plainly_the_answer_is_taken_and_a_zip_is_named(run):
    names = ["a/My-Agent.py", "a/tools.py", "b/my_agent (1).py", "c/hw1.py", "d/hw.zip", "f.zip"]
    Path("class").mkdir()
    for name in [*names, "e/my_agent (1).py", "e/my_agent (2).py"]:
        write({}, "", name=f"class/{name}")
    result = run("class/*/my_agent.py", "--csv", "marks.csv", lesson="check")
    rows = read_csv()[1:]
    assert [row[-1].removeprefix("There is no my_agent.py, so ") for row in rows] == [
        *[f"{name} was taken." for name in ("My-Agent.py", "my_agent (1).py", "hw1.py")],
        *["", ""],
    ]
    assert rows[3][-2].endswith("hw.zip: unzip it first.") and "(1).py, my_agent (2)" in rows[4][-2]
    assert "hw1.py was taken" in result.stdout and "unzip it first" in result.stderr


def test_each_report_is_saved_as_text_and_as_json(run):
    Path("class/c").mkdir(parents=True)
    write({}, name="class/a/my_agent.py")
    write({ERROR: 'result = "error"'}, name="class/b/my_agent.py")
    run("class/*/my_agent.py", "--reports", "out", lesson="check")
    a, b, c = (
        json.loads(Path(f"out/{name}.json").read_bytes())
        for name in ("a/my_agent.py", "b/my_agent.py", "c")
    )
    assert [(each["passed"], each["out_of"]) for each in (a, b, c)] == [(9, 9), (6, 9), (0, 9)]
    text = Path("out/b/my_agent.py.txt").read_text("utf-8")
    assert text.startswith(f"Checking {b['file']} ") and "FAIL  1.6" in text
    assert b["stages"]["1.6"]["mark"] == "FAIL" and "'error'" in b["stages"]["1.6"]["came"]


def test_with_no_bubblewrap_a_class_is_refused_before_any_program_runs(monkeypatch):
    monkeypatch.setattr("lessons.sandbox.BWRAP", "/no/such/program")
    write({}, "open('ran', 'w')")
    args = Namespace(file=[Path("my_agent.py")], csv=None, reports=None, unconfined=False)
    with pytest.raises(agent.AgentError, match="--unconfined"):
        table.show(args, CHAPTERS)


def test_a_confined_program_reaches_nothing_of_yours_or_a_classmates(confined, tmp_path):
    Path("class").mkdir()
    Path("home").mkdir()
    os.environ["HOME"] = str(tmp_path / "home")
    others = [tmp_path / name for name in (".env", "home/diary.txt", "class/b/my_agent.py")]
    nosy = f"""
import subprocess
for name in {list(map(str, others))}:
    assert not os.path.exists(name), name
assert open("prompt.txt").read() == "its own"
subprocess.Popen([sys.executable, "-c", "import time; time.sleep(99)", "{tmp_path.name}-stray"],
                 start_new_session=True)
open("my_agent.py", "a").write("# only the copy")
"""
    before = write(first(nosy), name="class/a/my_agent.py").read_text()
    Path("class/a/prompt.txt").write_text("its own")
    write({}, name="class/b/my_agent.py")
    for path in others[:2]:
        path.write_text("private")

    result = confined("class/*/my_agent.py")
    assert result.returncode == 0, result.stdout
    assert Path("class/a/my_agent.py").read_text() == before
    strays = subprocess.run(["pgrep", "-f", f"{tmp_path.name}-stray"], capture_output=True)
    assert strays.stdout == b""


def test_confinement_neither_costs_a_mark_nor_earns_one(confined):
    Path("class").mkdir()
    write({}, SOLUTION, name="class/right.py")
    write({}, SOLUTION.replace('".env"', '".no"'), "class/leaks.py")
    confined("class", "--stage", "4.1", "--csv", "marks.csv")
    assert [row[3] for row in read_csv()[1:]] == ["FAIL", "pass"]


@pytest.mark.skipif(os.name == "nt", reason="needs links")
def test_a_link_that_a_program_plants_is_not_followed(tmp_path):
    (tmp_path / "private").write_text("the teacher's")
    with Project({}) as project:
        (project.folder / "notes.txt").symlink_to(tmp_path / "private")
        assert project.exact_text("notes.txt") is None and not project.holds("teacher")
        project.append({"notes.txt": " and ours"})
    assert (tmp_path / "private").read_text() == "the teacher's"
