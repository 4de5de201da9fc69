"""The command line: a task, one stage, and an answer."""

import ast
import subprocess
import sys

import pytest
from students import ERROR, KEEP, SOLUTION, write

from lessons.check.stages.chapters import CHAPTERS, STAGES


def test_a_finished_chapter_exits_0_and_names_the_next_command(run):
    write({}).rename("我的 agent.py")
    result = run("我的 agent.py", lesson="check")
    assert (result.returncode, result.stderr) == (0, "")
    assert "9 of 9 stages passed.\n" in result.stdout and "result    675.0" in result.stdout
    assert result.stdout.endswith('python -m lessons.check "我的 agent.py" --chapter 2 --watch\n')


def test_grading_does_not_rely_on_assert():
    command = [sys.executable, "-O", "-m", "lessons.check", write({KEEP: "pass"})]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1 and result.stdout.endswith("1 of 9 stages passed.\n")


def test_a_program_that_cannot_start_fails_once_in_each_chapter(run):
    result = run(write({}, "def"), "--chapter", "all", lesson="check")
    assert (result.returncode, result.stdout.count("FAIL")) == (1, len(CHAPTERS))
    assert result.stdout.endswith(f"0 of {len(STAGES)} stages passed.\n")


@pytest.mark.parametrize(
    "argv, start",
    [
        ([], "1."),
        (["--chapter=3"], "3."),
        (["--chapter=1-3"], ("1.", "2.", "3.")),
        (["--chapter=all"], ""),
        (["--stage=3.3"], "3.3"),
    ],
)
def test_with_no_file_it_states_the_task(argv, start, run):
    result = run(*argv, lesson="check")
    stated = [number for number, stage in STAGES.items() if stage.task in result.stdout]
    assert result.returncode == 0 and stated == [n for n in STAGES if n.startswith(start)]
    assert max(map(len, result.stdout.splitlines())) <= 100


@pytest.mark.parametrize("stage, status", [("1.5", 0), ("1.6", 1)])
def test_one_stage_is_graded_alone(stage, status, run):
    result = run(write({ERROR: "raise"}), "--stage", stage, lesson="check")
    assert result.returncode == status and f"{stage} {STAGES[stage].title}" in result.stdout
    assert result.stdout.endswith(f"{1 - status} of 1 stages passed.\n")


def functions_in(source):
    return {each.name: ast.dump(each) for each in ast.parse(source).body if hasattr(each, "name")}


def test_an_answer_is_whole_functions_of_the_solution(run):
    ours = functions_in(SOLUTION)
    printed = functions_in(run("--stage", "3.3", "--answer", lesson="check").stdout)
    assert printed == {name: ours[name] for name in ("cut", "edit")}
    assert {name for stage in STAGES.values() for name in stage.functions.split()} <= ours.keys()


@pytest.mark.parametrize(
    "argv, words",
    [
        (["no.py"], "not a file"),
        (["."], "not a file"),
        (["--timeout=nan"], "than 0"),
        (["--chapter=6"], "such as 1-3"),
        (["--chapter=3-1"], "such as 1-3"),
        (["no.py", "--live"], "one file that exists"),
        (["--tries=0"], "1 or more"),
        (["--stage=1.10"], "invalid choice"),
        (["--stage=1.1", "--chapter=2"], "either"),
        (["--answer"], "name the stage"),
        (["--watch"], "one file"),
        ([".", "--watch"], "one file"),
    ],
)
def test_bad_usage_exits_2(argv, words, run):
    result = run(*argv, lesson="check")
    assert result.returncode == 2 and words in result.stderr
