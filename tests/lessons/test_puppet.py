"""The learner plays the model, and the real loop does the rest."""

import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from scripted import call, calling, check_history, reply

import agent
from lessons.puppet import ask_person

SIX_SEVENS = 'calculate {"expression": "6 * 7"}'


@pytest.fixture
def play(monkeypatch):
    def play(*lines, **options):
        monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(lines)))
        messages = []
        answer = agent.run_agent("Q", ask=ask_person, messages=messages, **options)
        check_history(messages)
        return answer, [json.loads(m["content"]) for m in messages if m["role"] == "tool"]

    return play


def shown(screen):
    """Return the schemas and the messages of the last request on the screen."""
    request = screen.split("====")[-1]
    return [json.loads(line) for line in request.splitlines() if line.startswith("  {")]


def test_the_screen_holds_just_what_a_server_gets(run, model):
    screen = run("6 乘 7？", lesson="puppet", input=f"{SIX_SEVENS}\n是 42。\n")
    assert (screen.returncode, screen.stderr) == (0, "")
    assert screen.stdout.endswith("only this:\n是 42。\n")
    assert model.requests == []

    seen = shown(screen.stdout)
    same_call = call(arguments='{"expression": "6 * 7"}', id=seen[-1]["tool_call_id"])
    model.play(calling(same_call), reply("42"))
    agent.run_agent("6 乘 7？")
    assert seen == model.requests[-1]["tools"] + model.messages


def test_several_calls_make_one_reply(play):
    lines = [f"{SIX_SEVENS} &", "", 'calculate{"expression": "1 + 1"}', "done"]
    answer, results = play(*lines, max_steps=2)
    assert (answer, [each["result"] for each in results]) == ("done", ["42", "2"])


def test_text_after_a_call_is_not_yet_the_answer(play):
    answer, results = play(f"{SIX_SEVENS} &", "Let me see.", "done")
    assert (answer, len(results)) == ("done", 1)


@pytest.mark.parametrize(
    "line",
    [
        "42",
        "calculate",
        "calculate says 42",
        "Both {1, 2} and {3}",
        '答案是{"a": 1}',
        '{"a": 1}',
        "R &",
        "sqrt(2)",
        "calculate(6 * 7) gave 42",
    ],
)
def test_an_answer_is_not_taken_for_a_call(line, play):
    assert play(line) == (line, [])


@pytest.mark.parametrize(
    "name, arguments",
    [
        ("calculate", '{"expression": "6 * 7'),
        ("calculate", "{expression: 6}"),
        ("calculate", "｛“expression”：“6”｝"),
        ("calculate", '{"expression": "1 / 0"}'),
        ("calculate", "{}"),
        ("multiply", '{"a": 6, "b": 7}'),
        ("make.tea", "{}"),
    ],
)
def test_a_bad_call_gets_what_a_model_would_get(name, arguments, play):
    _, [result] = play(f"{name} {arguments}", "sorry")
    assert result == json.loads(agent.execute_tool(name.replace(".", "_"), arguments))
    assert result["ok"] is False


@pytest.mark.parametrize(
    "line",
    ['calculate("6*7")', "calculate（6*7） &", 'calculate({"expression": "6"})', "calculate 6*7"],
)
def test_a_call_written_another_way_gets_a_hint_and_another_go(line, play, capsys):
    assert play(line, SIX_SEVENS, "done", max_steps=2) == ("done", [{"ok": True, "result": "42"}])
    assert f"as JSON: {SIX_SEVENS}" in capsys.readouterr().out


@pytest.mark.parametrize(
    "page, typed, sent",
    [
        ("memory", 'remember {"fact": "I like tea"}', "Saved"),
        ("plan", 'update_plan {"steps": [{"text": "Boil", "status": "done"}]}', "[x] Boil"),
        ("subagent", 'delegate {"task": "Look"}\nI saw tea', "I saw tea"),
    ],
)
def test_you_can_be_the_model_of_a_page(page, typed, sent, run, home):
    program = str(home / f"lessons/{page}.py")
    result = run("--run", program, "Make tea", lesson="puppet", input=f"{typed}\nDone.\n")
    assert result.returncode == 0 and sent in shown(result.stdout)[-1]["content"]


def test_only_the_offered_tools_are_shown(play, capsys):
    play("hi", tools=["calculate"])
    assert "get_current_time" not in capsys.readouterr().out


def test_a_tool_added_to_agent_py_is_shown_and_runs(home):
    shutil.copytree(home / "lessons", "lessons")
    tool = (
        'TOOL_SCHEMAS.append({"type": "function", "function": {"name": "shout"}})\n'
        'TOOL_FUNCTIONS["shout"] = lambda text: text.upper()\n'
    )
    Path("agent.py").write_text((home / "agent.py").read_text("utf-8") + tool, "utf-8")
    command = [sys.executable, "-m", "lessons.puppet", "Q"]
    result = subprocess.run(command, input=b'shout {"text": "hi"}\nok\n', capture_output=True)
    seen = shown(result.stdout.decode())
    assert {"type": "function", "function": {"name": "shout"}} in seen
    assert json.loads(seen[-1]["content"])["result"] == "HI"


@pytest.mark.windows
def test_input_from_windows_works_and_codes_stay_text(run):
    result = run("Q\x1b[2J", lesson="puppet", input=f"\ufeff{SIX_SEVENS}\r\n\x1b[2Jok\r\n")
    assert json.loads(shown(result.stdout)[-1]["content"])["result"] == "42"
    assert "\x1b" not in result.stdout


@pytest.mark.parametrize(
    "argv, typed, status, words",
    [
        (["Q"], "", 1, "input ended"),
        (["Q"], f"{SIX_SEVENS} &\n", 1, "input ended"),
        (["Q"], "你好\n".encode("gbk"), 2, "as utf-8 text"),
        (["Q", "--max-steps", "1"], SIX_SEVENS, 3, "No answer after 1"),
        (["Q", "--max-steps", "0"], "", 2, "1 or more"),
        ([], "", 2, "give a question"),
        (["Q", "--run", "none.py"], "", 2, "no such file"),
        (["Q", "--run", ".env"], "", 2, "Name a .py file"),
        (["Q", "--run", "a.py", "--max-steps", "2"], "", 2, "its own loop"),
        (["Q", "--trace"], "hi", 0, "Step 1/8"),
    ],
)
def test_every_ending_is_clean(argv, typed, status, words, run):
    Path(".env").write_bytes(b"\xff\0")  # no settings are read
    result = run(*argv, lesson="puppet", input=typed)
    assert result.returncode == status and words in result.stderr


@pytest.mark.parametrize("keys, status", [("四十二\r", 0), ("\x03", 130), ("\x04", 1)])
def test_on_a_terminal(keys, status, terminal):
    os.environ["LC_ALL"] = "C.UTF-8"
    child = terminal("Q", lesson="puppet")
    child.expect_exact("model> ")
    child.sendline(SIX_SEVENS)
    child.expect_exact(r"\"result\": \"42\"")
    child.expect_exact("model> ")
    child.send(keys)
    rest = child.read()
    child.close()
    assert child.exitstatus == status and "Traceback" not in rest
    assert rest.endswith("四十二\r\n" if status == 0 else "\r\n")
