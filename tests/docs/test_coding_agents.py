"""docs/coding-agents.md: a solution to each exercise, the names in its table, and the picture."""

import importlib
import json
import re
import subprocess
import sys
import textwrap

import pytest
from conftest import PROJECT

import agent
from lessons._demos import write_files
from lessons.scripted import ScriptedModel

PAGE = (PROJECT / "docs/coding-agents.md").read_text("utf-8")
TARGETS = [textwrap.dedent(code) for code in re.findall(r"(?s)```python\n(.*?) *```", PAGE)]


@pytest.fixture(autouse=True)
def coder(isolated):
    return importlib.reload(importlib.import_module("lessons.coder"))


def test_exercise_1(run, home):
    run_it = "run " + json.dumps({"command": f'"{sys.executable}" hello.py'})
    typed = [
        'edit {"path": "hello.py", "old": "", "new": "print(6 * 6)"}',
        run_it,
        "y",
        'edit {"path": "hello.py", "old": "6", "new": "7"}',
        'edit {"path": "hello.py", "old": "* 6", "new": "* 7"}',
        run_it,
        "y",
        "It prints 42.",
    ]
    load = ["--load", str(home / "lessons/coder.py")]
    outcome = run(*load, "Make hello.py print 42", lesson="puppet", input="\n".join(typed))
    assert outcome.returncode == 0
    assert re.search(
        r"(?s)36\W+nExit status 0.*more than once.*42\W+nExit status 0", outcome.stdout
    )


def test_exercise_2(coder, capsys):
    def work_until(task, ask, script):
        errors = ""
        for _ in range(3):
            answer = coder.work(f"{task}\n{errors}", ask)
            check = subprocess.run([sys.executable, script], capture_output=True, text=True)
            if check.returncode == 0:
                return answer
            errors = f"It still fails:\n{check.stderr}"
        raise agent.AgentError(errors)

    names = {"work_until": work_until}
    exec(TARGETS[0], names)
    assert capsys.readouterr().out == "Now it is fixed.\n"
    assert "AssertionError" in names["model"].messages[1]["content"]


def test_the_table_names_functions_that_exist():
    pairs = re.findall(r"`(\w+)` in \[(\w+)\]", PAGE)
    assert len(pairs) >= 10
    for name, lesson in pairs:
        files = [*PROJECT.glob(f"lessons/{lesson}.py"), *PROJECT.glob(f"lessons/{lesson}/*.py")]
        source = "".join(file.read_text("utf-8") for file in files)
        assert re.search(rf"(def|class) {name}\b", source), (name, lesson)


def test_the_real_run_is_of_the_demo_s_project_and_still_ends_in_a_pass(coder, monkeypatch):
    recording = json.loads((PROJECT / "lessons/replay/fixes-a-bug.json").read_text("utf-8"))
    prompt, task = [message["content"] for message in recording["messages"][:2]]
    assert prompt == coder.SYSTEM_PROMPT.replace(sys.platform, "linux")

    write_files(importlib.import_module("lessons._demos.coder").FILES)
    monkeypatch.setattr("builtins.input", lambda: "n")  # `python` may not be on the PATH
    model = ScriptedModel(*recording["responses"])
    coder.work(task, model)
    assert subprocess.check_output([sys.executable, "test_stats.py"]).strip() == b"PASSED"
