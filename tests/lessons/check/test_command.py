"""The command line: a task, one stage, an answer, and a watch."""

import ast
import os
import subprocess
import sys
from pathlib import Path

import pytest
from students import ERROR, KEEP, PRINT, SOLUTION, write

from lessons.check.running import watch
from lessons.check.stages.chapters import CHAPTERS, STAGES


def test_a_finished_chapter_exits_0_and_names_the_next_command(run):
    write({}).rename("我的 agent.py")
    result = run("我的 agent.py", lesson="check")
    assert (result.returncode, result.stderr) == (0, "")
    assert "8 of 8 stages passed.\n" in result.stdout
    assert result.stdout.endswith('python -m lessons.check "我的 agent.py" --chapter 2 --watch\n')


def test_grading_does_not_rely_on_assert():
    command = [sys.executable, "-O", "-m", "lessons.check", write({KEEP: "pass"})]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1 and result.stdout.endswith("1 of 8 stages passed.\n")


def test_a_program_that_cannot_start_fails_once_in_each_chapter(run):
    result = run(write({}, "def"), "--chapter", "all", lesson="check")
    assert (result.returncode, result.stdout.count("FAIL")) == (1, len(CHAPTERS))
    assert result.stdout.endswith(f"0 of {len(STAGES)} stages passed.\n")


@pytest.mark.parametrize(
    "argv, start",
    [([], "1."), (["--chapter=3"], "3."), (["--chapter=all"], ""), (["--stage=3.4"], "3.4")],
)
def test_with_no_file_it_states_the_task(argv, start, run):
    result = run(*argv, lesson="check")
    stated = [number for number, stage in STAGES.items() if stage.task in result.stdout]
    assert result.returncode == 0 and stated == [n for n in STAGES if n.startswith(start)]
    assert max(map(len, result.stdout.splitlines())) <= 100


@pytest.mark.parametrize("stage, status", [("1.4", 0), ("1.5", 1)])
def test_one_stage_is_graded_alone(stage, status, run):
    result = run(write({ERROR: "raise"}), "--stage", stage, lesson="check")
    assert result.returncode == status and f"{stage} {STAGES[stage].title}" in result.stdout
    assert result.stdout.endswith(f"{1 - status} of 1 stages passed.\n")


def functions_in(source):
    return {each.name: ast.dump(each) for each in ast.parse(source).body if hasattr(each, "name")}


def test_an_answer_is_whole_functions_of_the_solution(run):
    ours = functions_in(SOLUTION)
    printed = functions_in(run("--stage", "3.4", "--answer", lesson="check").stdout)
    assert printed == {name: ours[name] for name in ("cut", "edit")}
    assert {name for stage in STAGES.values() for name in stage.functions.split()} <= ours.keys()


@pytest.mark.parametrize(
    "argv, words",
    [
        (["no.py"], "not a file"),
        (["."], "not a file"),
        (["--timeout=nan"], "than 0"),
        (["--chapter=6"], "invalid choice"),
        (["--stage=1.9"], "invalid choice"),
        (["--stage=1.1", "--chapter=2"], "either"),
        (["--answer"], "name the stage"),
        (["--watch"], "one file"),
        ([".", "--watch"], "one file"),
    ],
)
def test_bad_usage_exits_2(argv, words, run):
    result = run(*argv, lesson="check")
    assert result.returncode == 2 and words in result.stderr


# ---- A watch ----


def save(changes):
    """As an editor does: the new file takes the old one's place."""
    write(changes, name="draft.txt").replace("my_agent.py")


def until_it_waits(checker):
    shown = ""
    while "Save your file" not in shown:
        line = checker.stdout.readline().decode()
        assert line, shown
        shown += line
    return shown


@pytest.mark.windows
def test_a_watch_leads_through_a_chapter_and_stores_nothing(start):
    checker = start("my_agent.py", "--watch", lesson="check")
    shown = until_it_waits(checker)
    assert "Stage 1.1" in shown and "There is no file" in shown and "Stage 1.2" not in shown

    save({ERROR: "raise"})
    shown = until_it_waits(checker)
    assert "pass  1.4" in shown and "Stage 1.5" in shown and "1.6" not in shown

    save({ERROR: "raise"})
    shown = until_it_waits(checker)
    assert "FAIL  1.5" in shown and "pass  " not in shown

    save({'os.environ["OPENAI_MODEL"]': '"gpt"'})  # it mends 1.5, and breaks 1.1
    shown = until_it_waits(checker)
    assert shown.index("pass  1.8") < shown.index("Stage 1.1") < shown.index("FAIL  1.1")

    save({})
    out, errors = checker.communicate(timeout=120)
    assert (checker.returncode, errors) == (0, b"")
    assert out.count(b"pass  1.") == 8 and b"--chapter 2 --watch" in out
    assert os.listdir() == ["my_agent.py"]


@pytest.mark.parametrize("flag, stage", [("--chapter=2", "2.1"), ("--stage=1.3", "1.3")])
def test_a_watch_starts_where_it_is_told(flag, stage, start):
    checker = start(write({PRINT: "pass"}), flag, "--watch", lesson="check")
    assert f"FAIL  {stage}" in until_it_waits(checker)


def test_a_chapter_ends_with_the_chapters_before_it(warm, capsys):
    last_stage = CHAPTERS[1]._replace(stages=CHAPTERS[1].stages[-1:])
    watch.follow(Path(write({}, SOLUTION)), 120, last_stage)
    passed = [
        line.split()[1] for line in capsys.readouterr().out.splitlines() if line[:4] == "pass"
    ]
    assert passed == ["2.8", *list(STAGES)[:15]]
