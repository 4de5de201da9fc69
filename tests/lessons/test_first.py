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


def run_alone():
    shutil.copy(PROJECT / "lessons" / "first.py", "first.py")
    del os.environ["PYTHONPATH"]
    return subprocess.run([sys.executable, "first.py", "Well?"], capture_output=True, text=True)


def test_a_round_trip_with_the_settings_in_a_file():
    requests = []

    def respond(_, body):
        requests.append(json.loads(body))
        return Raw(json.dumps(calling() if len(requests) == 1 else reply("It is 42.")).encode())

    with serve(respond) as url:
        Path(".env").write_text(f"OPENAI_BASE_URL={url}\nOPENAI_MODEL=mine\n")
        assert run_alone().stdout.endswith("-> 42\nIt is 42.\n")
    assert requests[1]["model"] == "mine"
    assert requests[1]["messages"][2] == {"role": "tool", "tool_call_id": "c1", "content": "42"}


def test_with_no_settings_it_says_what_to_set():
    assert run_alone().stderr.startswith("Set OPENAI_API_KEY")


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
