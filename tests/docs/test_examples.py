"""Every example and solution in the docs is run as a reader would run it."""

import doctest
import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from conftest import PROJECT
from scripted import call, calling, chunk, reply, stream
from students import published_mend

import agent
from lessons.check.running import report


def read(name):
    return (PROJECT / name).read_text(encoding="utf-8")


def blocks(text, language="python"):
    found = re.findall(rf"(?ms)^ *```{language}\n(.*?)^ *```", text)
    return [textwrap.dedent(block) for block in found]


WALKTHROUGH = read("docs/walkthrough.md")
SOLUTIONS = read("docs/solutions.md").split("\n## ")  # so exercise 1 is at index 1


def python(*argv, typed=""):
    options = dict(input=typed, capture_output=True, encoding="utf-8")
    return subprocess.run([sys.executable, *argv], **options)


def run_file(code, *argv, typed=""):
    Path("mine.py").write_text(code, "utf-8")
    result = python("mine.py", *argv, typed=typed)
    assert "Traceback" not in result.stderr
    return result


def paste_below(table, code):
    source = read("agent.py")
    end = source.index("\n}\n", source.index(f"\n{table}")) + 3
    Path("agent.py").write_text(source[:end] + code + source[end:], "utf-8")


def test_the_example_tool_gives_the_output_shown():
    exec(blocks(WALKTHROUGH)[0], dict(vars(agent)))
    session = doctest.DocTestParser().get_doctest(blocks(WALKTHROUGH, "pycon")[0], {}, "", None, 0)
    assert tuple(doctest.DocTestRunner().run(session)) == (0, 3)


def test_a_model_can_call_the_example_tool(model):
    paste_below("TOOL_FUNCTIONS", blocks(WALKTHROUGH)[0])
    model.play(calling(call("trigonometry", '{"function": "sin", "degrees": 30}')), reply("3"))
    assert python("agent.py", "--quiet", "Count").stdout == "3\n"
    assert model.requests[0]["tools"][-1]["function"]["name"] == "trigonometry"
    assert model.results == [{"ok": True, "result": 0.5}]


def test_a_person_can_call_the_example_tool():
    paste_below("TOOL_FUNCTIONS", blocks(WALKTHROUGH)[0])
    shutil.copytree(PROJECT / "lessons", "lessons")  # as in a clone
    typed = 'trigonometry {"function": "sin", "degrees": 30}\nThree\n'
    result = python("-m", "lessons.puppet", "Count", typed=typed)
    assert json.dumps('{"ok": true, "result": 0.5}') in result.stdout


def test_the_loop_from_python():
    result = run_file(blocks(WALKTHROUGH)[1], typed='calculate {"expression": "6 * 7"}\nArr, 42\n')
    assert "You are a pirate" in result.stdout and "web_search" not in result.stdout
    assert json.dumps('{"ok": true, "result": "42"}') in result.stdout
    assert result.stdout.endswith("Arr, 42\n")


def test_every_exercise_has_a_solution_under_its_name():
    titles = re.findall(r"(?m)^(\d+\.) \*\*(.*?)\.\*\*", WALKTHROUGH)
    assert [" ".join(title) for title in titles] == [s.split("\n")[0] for s in SOLUTIONS[1:]]


def test_solution_1(main):
    short = main("--demo", "--max-steps", "2")
    assert (short.returncode, short.stderr.count("| Result of")) == (3, 2)
    assert main("--demo", "--max-steps", "3").returncode == 0


def test_solution_2():
    paste_below("TOOL_FUNCTIONS", blocks(SOLUTIONS[2])[0])
    target = re.search(r'`(execute_tool\("days_between".*?)`', WALKTHROUGH)[1]
    good = run_file(f"from agent import *\nprint({target})").stdout
    assert f"`{good.strip()}`" in WALKTHROUGH and "29" in good
    bad = target.replace("2024-02-01", "yesterday")
    assert '"ok": false' in run_file(f"from agent import *\nprint({bad})").stdout


@pytest.mark.parametrize("number", range(3, 7))
def test_solutions_that_show_their_output(number):
    solution = SOLUTIONS[number]
    result = run_file(blocks(solution)[0], typed="".join(blocks(solution, "console")))
    assert result.returncode == 0 and result.stdout.endswith(blocks(solution, "text")[0])


def test_the_solutions_use_the_models_that_the_exercises_give():
    [script] = blocks(WALKTHROUGH)[2:]
    for number in (4, 5):
        assert script in blocks(SOLUTIONS[number])[0]


def test_solution_7(warm, capsys):
    Path("my_agent.py").write_text(published_mend(), "utf-8")
    assert report.show(Path("my_agent.py"), 120) == 0, capsys.readouterr().out


def test_the_replay_example_passes_until_the_prompt_changes(model):
    model.play(calling(), reply("It is 42."))
    assert python("-m", "lessons.replay", "--record", "run.json", "What is 6 * 7?").returncode == 0
    del os.environ["OPENAI_BASE_URL"]
    names = {}
    exec(blocks(read("docs/reference/replay.md"))[0], names)
    names["test_six_times_seven"]()
    with pytest.MonkeyPatch.context() as patch, pytest.raises(AssertionError, match="Be brief"):
        patch.setattr(agent, "SYSTEM_PROMPT", "Be brief.")
        names["test_six_times_seven"]()


def test_the_store_keeps_to_its_prompt_its_tools_and_its_budget(model):
    usage = {"choices": [], "usage": {"prompt_tokens": 30_000, "completion_tokens": 10}}
    look_up = {"index": 0, **call("in_stock", '{"part": "bolt"}')}
    model.play(stream(chunk(tool_calls=[look_up]), usage), stream(chunk(content="120."), usage))
    store = blocks(read("docs/own-project.md"))[0]
    result = run_file(store, "--quiet", "--history", "store.json", typed="Bolts?\nNuts?\n")

    assert result.stdout == "120.\n" and "the bill is 0.060080" in result.stderr
    assert len(model.requests) == 2 and model.results == [{"ok": True, "result": 120}]
    offered = [tool["function"]["name"] for tool in model.requests[0]["tools"]]
    assert offered == ["calculate", "in_stock", "sell"]
    assert "hardware store" in model.messages[0]["content"]
    assert "Bolts?" in Path("store.json").read_text("utf-8")


def test_the_store_can_be_shown_tested_and_loaded_with_no_key(run):
    store, test, _ = blocks(read("docs/own-project.md"))
    Path("store.py").write_text(store, "utf-8")
    demo = python("store.py", "--demo")
    assert demo.returncode == 0 and "scripted" in demo.stdout and "120" in demo.stdout
    tests = "".join(f"{name}()\n" for name in re.findall(r"def (test_\w+)", test))
    assert tests and run_file(f"{test}\n{tests}").returncode == 0

    played = run(
        "--load", "store.py", "Nuts?", lesson="puppet", input='in_stock {"part": "nut"}\n.'
    )
    assert "web_search" not in played.stdout
    assert "hardware store" in played.stdout and r"\"result\": 75" in played.stdout


def test_two_users_at_once_each_get_their_own_orders():
    both_at_once = """
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from lessons.parallel import READ_ONLY, run_parallel
from lessons.scripted import ScriptedModel, call

READ_ONLY.add("my_orders")
barrier = Barrier(2, timeout=60)

def once_both_have_started(messages):
    barrier.wait()
    return call("my_orders")

def serve(user):
    model = ScriptedModel(once_both_have_started, "Done.")
    answer_for(user, "Mine?", [], ask=model, run_calls=run_parallel)
    return model.results[0]["result"]

print(*ThreadPoolExecutor(2).map(serve, ORDERS))
"""
    result = run_file(blocks(read("docs/own-project.md"))[2] + both_at_once)
    assert result.stdout == "['120 bolts'] ['75 nuts']\n"
