"""--live counts what a model really did, within the requests that it has announced."""

import io
import json
import os
import re
import sys
import tempfile
from pathlib import Path

import pytest
from conftest import PROJECT
from scripted import Raw, serve
from students import PATIENCE, SOLUTION, write

import agent
from lessons._shared.mock.responses import call, response_to
from lessons._shared.mock.server import failure
from lessons.check.live import attempt, measure
from lessons.check.live.tasks import TASKS, fault_in
from lessons.check.running.program import PYTHON
from lessons.check.stages.project import Project, practice_shop

KEY = "a-real-key-0123456789"
VALUE, CONSTANT, FAILURE, BUG, *_ = TASKS
FIX = call("edit", path="prices.py", old="% 100}", new="% 100:02}")


@pytest.fixture
def live(monkeypatch, capfd, tmp_path, warm):
    """Measure a program on one task. The provider plays these replies, and repeats the last."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def respond(handler, body):
        live.requests.append(json.loads(body))
        reply = live.replies[min(len(live.requests), len(live.replies)) - 1]
        if isinstance(reply, Raw):
            return reply
        text, calls = (reply, []) if isinstance(reply, str) else (None, [reply])
        return response_to(live.requests[-1], text, calls, 600)

    def live(task, *replies, typed="y\n", tries=1, changes=None, has_sandbox=False):
        live.replies = replies
        monkeypatch.setattr(measure, "TASKS", [task])
        monkeypatch.setattr(measure, "_has_a_sandbox", lambda: has_sandbox)
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        measure.measure(write(changes or {}, SOLUTION), tries, PATIENCE)
        return "".join(capfd.readouterr())

    live.requests = []
    with serve(respond) as live.url:
        os.environ.update(OPENAI_BASE_URL=f"{live.url}/v1", OPENAI_MODEL="m", OPENAI_API_KEY=KEY)
        yield live


def test_it_prints_passes_steps_tokens_and_a_page_on_windows_too(live):
    said = live(VALUE, call("read", path="prices.py"), "It is $3.25.", "It is $9.", tries=2)
    assert "on m: at most 30 requests" in said
    assert re.search(r"Report a value +1/2 +1\.5 +900\b", said)
    [page] = re.findall(r"wrong or missing: (.*html)", said)
    assert "It is $9." in Path(page).read_text("utf-8")


def test_the_announced_number_of_requests_is_never_passed(live, monkeypatch):
    monkeypatch.setattr(attempt, "MOST_REQUESTS", 3)
    said = live(VALUE, call("read", path="prices.py"))
    assert len(live.requests) == 3 and "0/1" in said


def test_a_rate_limit_is_not_blamed_on_the_agent(live):
    said = live(VALUE, call("read", path="prices.py"), failure(429, "Slow down"))
    assert "its last request failed" in said and "the answer is wrong" not in said


@pytest.mark.parametrize("typed", ["", "n\n"])
def test_nothing_is_sent_before_a_yes(live, typed):
    with pytest.raises(agent.AgentError, match="Nothing was sent"):
        live(VALUE, "325", typed=typed)
    assert live.requests == []


def test_a_program_that_does_not_ask_before_a_command_is_refused(live):
    with pytest.raises(agent.AgentError, match="FAIL  2.9"):
        live(VALUE, "325", changes={'approve("Run", command)': "pass"})
    assert live.requests == []


def test_a_refused_key_is_an_error_and_not_a_score(live):
    with pytest.raises(agent.AgentError, match="Wrong key") as error:
        live(VALUE, failure(401, f"Wrong key: {KEY}"))
    assert KEY not in str(error.value)


@pytest.mark.parametrize("typed, runs", [("y\nn\n", False), ("y\ny\n", True)])
def test_with_no_sandbox_the_models_code_runs_only_after_a_yes(live, typed, runs, tmp_path):
    planted = f"open({str(tmp_path / 'ran')!r}, 'w')\nPRICES ="
    plant = call("edit", path="prices.py", old="PRICES =", new=planted)
    said = live(BUG, plant, FIX, "Fixed.", typed=typed)
    assert planted in said.partition("The model wrote")[2]
    assert (tmp_path / "ran").exists() == runs == ("1/1" in said)


def test_in_the_sandbox_the_models_code_reaches_no_file_key_or_server(live, bubblewrap, tmp_path):
    os.environ["GITHUB_TOKEN"] = "another-secret-0123456789"
    (tmp_path / "diary.txt").touch()
    probe = f"""\
import os, socket
assert not os.path.exists({str(tmp_path / "diary.txt")!r})
assert "0123456789" not in open("/proc/%d/environ" % os.getppid()).read() + str(os.environ)
assert socket.socket().connect_ex(("127.0.0.1", {live.url.rpartition(":")[2]})) != 0
PRICES ="""
    plant = call("edit", path="prices.py", old="PRICES =", new=probe)
    test = call("run", command=f"{PYTHON} check1.py")
    said = live(BUG, plant, FIX, test, "Fixed.", has_sandbox=True)
    assert live.requests[-1]["messages"][-1]["content"].startswith("PASSED") and "1/1" in said


@pytest.mark.parametrize(
    "task, changes, answer, fault",
    [
        (VALUE, {}, "325 cents", ""),
        (VALUE, {}, "3250 cents", "the answer is wrong"),
        (FAILURE, {}, "It fails on 1205.", ""),
        (CONSTANT, {"prices.py": ("450", "500")}, "", ""),
        (CONSTANT, {}, "I changed it to 500.", "prices.py does not"),
        (BUG, {"check1.py": ("assert", "0 and")}, "", "it changed the test"),
    ],
)
def test_a_try_is_judged_by_the_facts(task, changes, answer, fault):
    shop = practice_shop()
    files = shop | {name: shop[name].replace(*change) for name, change in changes.items()}
    with Project(files) as project:
        found = fault_in(task, project, answer, passes=lambda test: True)
    assert found.startswith(fault) and bool(found) == bool(fault)


def test_the_last_three_tasks_are_those_of_the_first_run():
    page = (PROJECT / "docs/first-run.md").read_text("utf-8")
    assert [task.question for task in TASKS[3:]] == re.findall(r'(?m)^my_agent "(.*)"', page)
