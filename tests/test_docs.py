"""What the docs show must work, and what they list must exist."""

import ast
import doctest
import json
import math
import re
import subprocess
import sys
from datetime import date

import pytest
from conftest import PROJECT
from scripted import call, calling, reply

import agent

SOURCE = (PROJECT / "agent.py").read_text(encoding="utf-8")
PAGES = [PROJECT / "README.md", PROJECT / "lessons/README.md", *sorted(PROJECT.glob("docs/*.md"))]


def page(name):
    return (PROJECT / "docs" / name).read_text(encoding="utf-8")


def block(language):
    return re.search(rf"```{language}\n(.*?)```", page("walkthrough.md"), re.DOTALL)[1]


@pytest.fixture
def edited(tmp_path):
    """The agent with the walkthrough's tool pasted in where the walkthrough says."""
    end = SOURCE.index("\n}\n", SOURCE.index("\nTOOL_FUNCTIONS")) + 3
    (tmp_path / "agent.py").write_text(SOURCE[:end] + block("python") + SOURCE[end:], "utf-8")
    return tmp_path / "agent.py"


def test_the_example_tool_gives_the_output_shown():
    exec(block("python"), dict(vars(agent)))
    session = doctest.DocTestParser().get_doctest(block("pycon"), {}, "walkthrough", None, 0)
    assert tuple(doctest.DocTestRunner().run(session)) == (0, 3)


def test_a_model_can_call_the_example_tool(model, edited):
    model.play(calling(call("count_letter", '{"text": "strawberry", "letter": "r"}')), reply("3"))
    assert subprocess.check_output([sys.executable, edited, "--quiet", "Count"]).strip() == b"3"
    assert model.requests[0]["tools"][-1]["function"]["name"] == "count_letter"
    assert model.results == [{"ok": True, "result": 3}]


def test_exercise_on_the_cap(main):
    short = main("--demo", "--max-steps", "2")
    assert (short.returncode, short.stderr.count("| Result of")) == (3, 2)
    assert main("--demo", "--max-steps", "3").returncode == 0


def test_exercise_on_a_tool():
    def days_between(start, end):
        return (date.fromisoformat(end) - date.fromisoformat(start)).days

    agent.TOOL_FUNCTIONS["days_between"] = days_between
    result = agent.execute_tool("days_between", '{"start": "2024-02-01", "end": "2024-03-01"}')
    assert f"`{result}`" in page("walkthrough.md")


def test_exercise_on_the_calculator(monkeypatch):
    monkeypatch.setitem(agent._OPERATIONS, "gcd", math.gcd)
    assert agent.calculate("gcd(12, 18)") == "6"
    with pytest.raises(ValueError):
        agent.calculate("gcd(1.5, 3)")


def test_exercises_on_the_seams():
    counts, messages = [], []

    def ask(messages):
        counts.append(len(messages))
        return agent._demo_model(messages)

    def run_calls(calls):
        if calls[0]["function"]["name"] == "calculate":
            return agent.run_calls(calls)
        return [json.dumps({"ok": False, "error": "a secret"})]

    answer = agent.run_agent("Demo", ask=ask, run_calls=run_calls, messages=messages)
    assert (sum(counts), len(messages)) == (12, 7)
    assert f"`{answer}`" in page("walkthrough.md")


def test_the_lone_file_needs_what_the_clone_needs():
    header = SOURCE.split("# ///")[1].replace("#", "")
    listed = ast.literal_eval(header.split("dependencies =")[1].strip())
    required = (PROJECT / "requirements.txt").read_text(encoding="utf-8").splitlines()
    assert [line.replace("'", '"') for line in listed] == required


def test_every_public_name_is_in_the_reference():
    names = re.findall(r"^(?:def |class )?([A-Za-z]\w*)(?:\(|: .* = | = )", SOURCE, re.MULTILINE)
    assert "run_agent" in names and "TOOL_SCHEMAS" in names
    assert [n for n in names if not re.search(rf"[`\n]{n}\b", page("reference.md"))] == []


def test_every_flag_is_in_a_reference(run):
    flags = set(re.findall(r"--[a-z-]+", run("--help", lesson="assistant").stdout))
    documented = re.findall(r"\| `(--[a-z-]+)", page("reference.md") + page("lessons.md"))
    assert "--budget" in flags and flags <= {"--help", *documented}


@pytest.mark.parametrize("path", PAGES, ids=lambda path: str(path.relative_to(PROJECT)))
def test_links_lead_somewhere(path):
    links = re.findall(r"\]\(([^)#]+)#?([^)]*)\)", path.read_text(encoding="utf-8"))
    assert links
    for file, anchor in links:
        target = (path.parent / file).read_text(encoding="utf-8")
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in target.lower()
