"""puppet --run: the learner is the model of another program."""

import json
import os
import sys
from pathlib import Path

import pytest

SIX_SEVENS = 'calculate {"expression": "6 * 7"}'
KEY = "sk-a-real-secret-0123"

# The library takes a second to import, so most programs here do without it.
POST = """\
import json, os, sys, urllib.error, urllib.request

def post(body, url=os.environ["OPENAI_BASE_URL"] + "/chat/completions"):
    try:
        return urllib.request.urlopen(url, json.dumps(body).encode()).read().decode()
    except urllib.error.HTTPError as error:
        return error.code

question = {"role": "user", "content": sys.argv[1]}
"""


@pytest.fixture
def puppet(run):
    def puppet(code, typed=""):
        Path("my agent.py").write_text(code, "utf-8")
        return run("--run", "my agent.py", "六乘七？", lesson="puppet", input=typed)

    return puppet


def test_first_py_runs_and_the_real_settings_are_not_used(run, model, home):
    os.environ["OPENAI_API_KEY"] = KEY
    Path(".env").write_text(f"OPENAI_BASE_URL={model.url}\nOPENAI_API_KEY={KEY}\n")
    first = str(home / "lessons/first.py")
    result = run("--run", first, "六乘七？", lesson="puppet", input=f"{SIX_SEVENS}\n是 42。\n")
    assert (result.returncode, result.stderr, model.requests) == (0, "", [])
    _, before, after = result.stdout.split("==== A request")
    assert "六乘七？" in before and "Add, subtract" in before and "-> 42\n" in before
    assert '"content": "42"' in after and after.endswith("model> 是 42。\n是 42。\n")


def test_a_program_that_imports_the_agent_and_streams(puppet):
    code = "from lessons.streaming import stream_agent as go\nprint(go('Hi', lambda *_: None))"
    result = puppet(code, f'{SIX_SEVENS} &\ncalculate {{"expression": "1 + 1"}}\nDone\n')
    assert result.returncode == 0 and result.stdout.endswith("Done\nDone\n")
    assert json.dumps('{"ok": true, "result": "2"}') in result.stdout


def test_no_key_reaches_the_program_and_no_env_file_redirects_it(puppet, model):
    os.environ.update(DEEPSEEK_API_KEY=KEY, HEADER=f"Bearer {KEY}")
    Path(".env").write_text(f"OPENAI_BASE_URL={model.url}\nOPENAI_API_KEY={KEY}\n")
    result = puppet("import dotenv, os\ndotenv.load_dotenv(override=True)\nprint(dict(os.environ))")
    assert "OPENAI_BASE_URL" in result.stdout
    assert KEY not in result.stdout and model.url not in result.stdout


def test_a_request_for_another_server_is_refused(puppet, model):
    elsewhere = model.url.replace("127.0.0.1", "localhost")
    result = puppet(POST + f"print(post({{}}, '{elsewhere}/chat/completions?key={KEY}'))")
    assert result.stdout.endswith("404\n") and model.requests == []
    assert "refused POST http://localhost" in result.stderr and KEY not in result.stderr


def test_what_a_real_server_would_refuse_is_refused(puppet):
    result = puppet(
        POST
        + "reply = json.loads(post({'messages': [question]}))['choices'][0]['message']\n"
        + "print(post({'messages': [question, reply]}), post({}), post([]))\n"
        + "sys.exit(5)",
        f"{SIX_SEVENS}\n",
    )
    assert result.returncode == 5 and result.stdout.endswith("400 400 400\n")
    assert "has no result" in result.stderr and '"messages" is missing' in result.stderr


def test_the_program_is_ended_with_the_input(puppet):
    result = puppet(POST + "post({'messages': [question]})")
    assert result.returncode == 1 and "input ended" in result.stderr


def test_on_a_terminal_the_program_can_ask_too_and_ctrl_c_ends_it(terminal):
    code = "post({'messages': [question]})\nprint(input('Sure? ') * 2, os.getpid())\n"
    Path("mine.py").write_text(POST + code + "post({'messages': [question]})")
    child = terminal("--run", "mine.py", "Q", lesson="puppet")
    child.expect_exact("model> ")
    child.sendline("Hello")
    child.expect_exact("Sure? ")
    child.sendline("y")
    child.expect(r"yy (\d+)\s")
    pid = int(child.match[1])
    child.expect_exact("model> ")
    child.sendintr()
    assert "Traceback" not in child.read() and child.wait() == 130
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


def test_a_package_or_a_command_on_the_path_is_a_program_too(run):
    os.mkdir("package")
    Path("package/__main__.py").write_text("import sys; print('Got', sys.argv[1:])")
    assert "Got ['Hi']" in run("--run", "package", "Hi", lesson="puppet").stdout

    os.environ["PATH"] += os.pathsep + os.path.dirname(sys.executable)
    Path("task").write_text("print(6 * 7)")
    assert "42" in run("--run", Path(sys.executable).name, "task", lesson="puppet").stdout
