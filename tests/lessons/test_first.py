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


def test_nothing_from_the_shell_goes_to_a_files_address_or_to_a_proxy(model):
    del os.environ["OPENAI_BASE_URL"]
    os.environ.update(OPENAI_API_KEY="sk-mine", OPENAI_ORG_ID="mine", HTTP_PROXY=model.url)
    os.environ["OPENAI_CUSTOM_HEADERS"] = "X-Team: mine"
    Path(".env").write_text(f"OPENAI_BASE_URL={model.url}\nOPENAI_MODEL=${{OPENAI_API_KEY}}")
    assert run_alone().stdout == "done\n"
    assert "mine" not in f"{model.handlers[0].headers}{model.requests}"
    assert model.handlers[0].path == "/v1/chat/completions", "a proxy is sent the whole address"


def test_a_files_key_does_not_go_to_the_shells_address(model):
    Path(".env").write_text("OPENAI_API_KEY=sk-mine")
    assert run_alone().returncode == 0
    assert model.handlers[0].headers["Authorization"] == "Bearer none"


@pytest.mark.parametrize("encoding", ["utf-16", "gbk"])
def test_a_file_in_another_encoding_is_refused(encoding):
    Path(".env").write_text("# 设置\nOPENAI_MODEL=mine", encoding)
    assert run_alone().stderr == "Save .env as UTF-8 text.\n"


def test_half_a_reply_is_no_answer(model):
    model.play(reply("It is 4", "length"))
    result = run_alone()
    assert (result.returncode, result.stdout) == (1, "") and "cut off" in result.stderr


@pytest.mark.parametrize("key", ["", "你的密钥"])
def test_with_no_key_it_says_what_to_set(key):
    Path(".env").write_text(f"OPENAI_API_KEY={key}", "utf-8")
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
