"""--load, on each lesson that has it."""

import json
from pathlib import Path

import pytest
from scripted import call, calling, reply

TOOLS = """\
from dataclasses import dataclass

from lessons.decorator import tool
from words import MARK

SYSTEM_PROMPT = "Be loud."


@dataclass
class NeedsItsModule:
    size: "int"


@tool
def shout(text: str) -> str:
    "Say it loudly."
    return text.upper() + MARK


if __name__ == "__main__":
    raise SystemExit("not imported")
"""
FLAGS = ["--load", "我的 tools/mine.py", "--tools", "shout"]


@pytest.fixture(autouse=True)
def files(isolated):
    Path("我的 tools").mkdir()
    Path("我的 tools/mine.py").write_text(TOOLS, "utf-8-sig", newline="\r\n")
    Path("我的 tools/words.py").write_text("MARK = '!'\nprint('words is imported')")
    Path("cases.json").write_text('[{"question": "Hi", "calls": ["shout"]}]')


@pytest.mark.parametrize(
    "lesson, argv", [("replay", ["--record", "run.json", "Hi"]), ("evals", ["cases.json"])]
)
def test_the_files_tools_and_prompt_are_used(run, model, lesson, argv):
    model.play(calling(call("shout", '{"text": "hi"}')), reply("done"))
    assert run(*argv, *FLAGS, lesson=lesson).returncode == 0
    assert model.messages[0]["content"] == "Be loud."
    assert [tool["function"]["name"] for tool in model.requests[0]["tools"]] == ["shout"]
    assert model.results == [{"ok": True, "result": "HI!"}]


def test_the_system_flag_wins(run, model):
    run("cases.json", *FLAGS, "--system", "Be brief.", lesson="evals")
    assert model.messages[0]["content"] == "Be brief."


def test_several_files_each_run_once_and_displace_no_module(run):
    Path("我的 tools/json.py").write_text("import sys\nassert sys.modules['json'].loads")
    more = ["--load", "我的 tools/words.py", "--load", "我的 tools/json.py"]
    result = run("Hi", *FLAGS, *more, lesson="puppet", input='shout {"text": "hi"}\ndone\n')
    assert result.returncode == 0 and result.stdout.count("words is imported") == 1
    assert "HI!" in result.stdout and json.dumps("Be loud.") in result.stdout


@pytest.mark.parametrize(
    "source, said",
    [
        (None, "no such file"),
        (b"\ndef f(:", "line 2"),
        (b"\nimport no_such_thing", "'no_such_thing'\nAt line 2: import no_such_thing"),
        (b"raise SystemExit(0)", "__main__"),
        (b"SYSTEM_PROMPT = 'Be brief.',", "stray comma"),
        (b"TOOL_FUNCTIONS = {}", "of its own"),
        ("x = '你好'".encode("gbk"), "UTF-8"),
        ("x = 1".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_file_that_fails_is_explained(run, source, said):
    if source:
        Path("bad.py").write_bytes(source)
    result = run("Hi", "--load", "bad.py", lesson="puppet")
    assert result.returncode == 2
    assert "Cannot load bad.py" in result.stderr and said in result.stderr
