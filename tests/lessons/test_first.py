"""lessons/first.py, copied alone into an empty folder."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import PROJECT
from scripted import Raw, calling, reply, serve

from lessons.first import calculate


def run_alone(question="Well?", **settings):
    shutil.copy(PROJECT / "lessons" / "first.py", "first.py")
    variables = os.environ | {"PYTHONPATH": "", "OPENAI_API_KEY": "none", "OPENAI_MODEL": "mine"}
    command = [sys.executable, "first.py", question]
    return subprocess.run(command, capture_output=True, text=True, env=variables | settings)


def test_a_round_trip_that_uses_no_proxy_and_no_env_file():
    requests = []

    def respond(handler, body):
        assert handler.path == "/chat/completions", "a proxy is sent the whole URL"
        requests.append(json.loads(body))
        return Raw(json.dumps(calling() if len(requests) == 1 else reply("It is 42.")).encode())

    Path(".env").write_text("OPENAI_MODEL=the-files")
    with serve(respond) as url:
        assert run_alone(OPENAI_BASE_URL=url, HTTP_PROXY=url).stdout.endswith("-> 42\nIt is 42.\n")
    assert requests[1]["model"] == "mine"
    assert requests[1]["messages"][2] == {"role": "tool", "tool_call_id": "c1", "content": "42"}


@pytest.mark.parametrize(
    "response", [reply("It is 4", "length"), reply("It", "network_error"), reply(None)]
)
def test_only_a_finished_reply_with_text_is_an_answer(model, response):
    model.play(response)
    result = run_alone()
    assert (result.returncode, result.stdout) == (1, "") and "no answer" in result.stderr


@pytest.mark.parametrize("name, value", [("OPENAI_API_KEY", "你的密钥"), ("OPENAI_BASE_URL", "")])
def test_it_says_which_variable_to_set(model, name, value):
    assert run_alone(**{name: value}).stderr.startswith(f"Set {name}") and not model.requests


def test_a_question_too_long_for_a_small_context_window_is_refused(model):
    assert "context window" in run_alone("x" * 2001).stderr and not model.requests


@pytest.mark.parametrize(
    "expression, value",
    [("6 * 7", "42"), ("-1--3", "2"), ("0.1+0.2", "0.3"), ("100.1 - 100", "0.1"), ("1/4", "0.25")]
    + [("123456789123 * 987654321987", "121932631355968601347401")],
)
def test_its_calculator(expression, value):
    assert calculate(expression) == value


def test_its_calculator_refuses_what_it_cannot_do():
    with pytest.raises(ValueError, match="two numbers"):
        calculate("1 + 2 * 3")
