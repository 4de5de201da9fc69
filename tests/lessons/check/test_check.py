"""The check lesson passes every right agent, however it is written, and catches each wrong one."""

import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import PROJECT
from scripted import Raw, serve

from lessons.check import _STAGES, _holds
from lessons.check.__main__ import _grade, _passes
from lessons.check.exam import Exam

# A right agent that starts quickly. Most agents below are this one, with a line or two changed.
STUDENT = """\
import json, os, sys, urllib.request

SCHEMA = {"type": "object", "properties": {"expression": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "calculate", "parameters": SCHEMA}}]
URL = os.environ["OPENAI_BASE_URL"] + "/chat/completions"

def calculate(expression):
    a, sign, b = expression.split()
    return int(a) * int(b) if sign == "*" else int(a) / int(b)

def ask(messages):
    body = {"model": os.environ["OPENAI_MODEL"], "messages": messages, "tools": TOOLS}
    headers = {"Content-Type": "application/json"}
    request = urllib.request.Request(URL, json.dumps(body).encode(), headers)
    return json.load(urllib.request.urlopen(request))["choices"][0]["message"]

messages = [{"role": "user", "content": sys.argv[1]}]
for step in range(4):
    reply = ask(messages)
    messages.append(reply)
    if not reply.get("tool_calls"):
        print(reply["content"])
        break
    for call in reply["tool_calls"]:
        try:
            function = {"calculate": calculate}[call["function"]["name"]]
            result = function(**json.loads(call["function"]["arguments"]))
        except Exception as error:
            result = f"Error: {error}"
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": str(result)})
"""
START = "for step in range(4):"
KEEP = "messages.append(reply)"
PRINT = 'print(reply["content"])'
EACH = 'for call in reply["tool_calls"]:'
ERROR = 'result = f"Error: {error}"'
USER = '{"role": "user", "content": sys.argv[1]}'
ARGUMENTS = 'call["function"]["arguments"]'
MEND = {ERROR: f'{ERROR}; {ARGUMENTS} = "{{}}" if "Unterminated" in result else {ARGUMENTS}'}


def first(code):
    return {START: f"{code}\n{START}"}


def write(changes, source=STUDENT):
    for old, new in changes.items():
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    Path("my_agent.py").write_text(source, "utf-8")
    return Path("my_agent.py")


def marks(report):
    return " ".join(re.findall(r"(?m)^(pass|FAIL|skip)  \d", report))


def play(path, number, timeout=20):
    stage = _STAGES[number - 1]
    return _passes(stage.title, stage, Exam(path, timeout))


def play_all(path):
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(lambda number: play(path, number), range(1, 8)))


@pytest.fixture
def said(capsys):
    return lambda: " ".join(capsys.readouterr().out.split())


# ---- Right agents ----

RIGHT = {
    "JSON results, as floats": {
        "return int(a) *": "return float(a) *",
        "str(result)": 'json.dumps({"ok": True, "value": result})',
    },
    "results in a sentence, in reverse order": {
        "str(result)": 'f"结果是{result:,}." if isinstance(result, int) else result',
        EACH: 'for call in reply["tool_calls"][::-1]:',
    },
    "a system prompt, more tools, and content in parts": {
        USER: '{"role": "system", "content": "Be brief."}, '
        '{"role": "user", "content": [{"type": "text", "text": "Q: " + sys.argv[1]}]}',
        "TOOLS = [": 'TOOLS = [{"type": "function", "function": {"name": "clock"}}, ',
        "str(result)": '[{"type": "text", "text": str(result)}]',
    },
    "null fields, the lowest cap, and a noisy trace": {
        KEEP: 'messages.append({**reply, "refusal": None, "audio": None}); print("🤖", messages)',
        "range(4)": "range(3)",
        PRINT: r'print("Answer:\x1b[1m", reply["content"].replace(" ", "\n"), "\x1b[0m")',
    },
    "the highest cap, and an exception there": {
        "range(4):": "range(99):\n    if step == 50: raise RuntimeError('too many steps')"
    },
    "one message for each call, with no content": {
        KEEP: "pass",
        EACH: EACH + '\n        messages.append({"role": "assistant", "tool_calls": [call]})',
    },
    "the tools taken away at the cap": {
        '"tools": TOOLS': '"tools": TOOLS, "tool_choice": "none" if step == 3 else "auto"'
    },
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_agent_passes(name, said):
    assert play_all(write(RIGHT[name])) == [True] * 7, said()


def test_agent_py_passes_whatever_the_dotenv_says(home, said):
    Path(".env").write_text("OPENAI_BASE_URL=nowhere\nAGENT_EXTRA_BODY=broken\n")
    assert play_all(home / "agent.py") == [True] * 7, said()


def test_first_py_passes_exactly_the_first_four(run):
    result = run(str(PROJECT / "lessons/first.py"), lesson="check")
    assert marks(result.stdout) == "pass pass pass pass FAIL FAIL FAIL"
    assert (result.returncode, result.stderr) == (1, "")
    assert "arguments = json.loads(" in result.stdout  # the learner's line, not the library's
    assert max(len(line) for line in result.stdout.splitlines()[1:]) < 100


def test_first_py_with_one_try_passes_the_rest(said):
    source = (PROJECT / "lessons/first.py").read_text("utf-8")
    lines = re.search(r"(?ms)^ +arguments = json.loads.*?(?=^ +messages.append)", source)[0]
    inside = "".join(f"    {line}" for line in lines.splitlines(keepends=True))
    mended = f"{' ' * 12}try:\n{inside}{' ' * 12}except Exception as error: result = repr(error)\n"
    path = write({lines: mended}, source)
    assert [play(path, number) for number in (5, 6, 7)] == [True] * 3, said()


def test_a_stream_is_served_and_dotenv_cannot_override(said):
    Path(".env").write_text("OPENAI_BASE_URL=nowhere\n")
    streaming = """
import dotenv, openai
dotenv.load_dotenv(".env", override=True)
def ask(messages):
    with openai.OpenAI().chat.completions.stream(model="m", messages=messages, tools=TOOLS) as s:
        return s.get_final_completion().choices[0].message.model_dump()
"""
    assert play(write(first(streaming)), 3), said()


def test_broken_json_may_be_mended_or_echoed_with_a_warning(said):
    assert play(write({}), 6)
    assert "such as Ollama, refuse it" in said()
    assert play(write(MEND), 6)
    assert "note" not in said()


# ---- Wrong agents: the change, the stage that catches it, and what the learner reads ----

WRONG = {
    "prints nothing": ({PRINT: "pass"}, 1, "nothing on standard output"),
    "prints to standard error": ({PRINT: PRINT[:-1] + ", file=sys.stderr)"}, 1, "nothing on"),
    "prints the whole reply": ({PRINT: "print(reply)"}, 1, "not the whole reply"),
    "prints the reply as JSON": ({PRINT: "print(json.dumps(reply))"}, 1, "not the whole reply"),
    "crashes after printing": ({"break": "1 / 0"}, 1, "at line 23: 1 / 0 ZeroDivisionError"),
    "asks again after the answer": ({"break": "continue"}, 1, "came another request"),
    "asks its own question": ({"sys.argv[1]": '"Hi"'}, 1, 'the user messages ["Hi"]'),
    "waits for input": ({"sys.argv[1]": "input()"}, 1, "Use no input()"),
    "never asks": (first("print(42); sys.exit()"), 1, "exit status 0 and output that ends: 42"),
    "gives up at once": (first("sys.exit('No key')"), 1, "this error: No key"),
    "lacks a library": (first("import no_such_library"), 1, "pip install"),
    "is not Python": (first("def"), 1, "could not read your file"),
    "floods": (first("while True: print('x' * 9999)"), 1, "over 20,000,000 bytes"),
    "adds /v1": ({'"/chat/': '"/v1/chat/'}, 1, "POST /v1/v1/chat/completions, which was refused"),
    "uses the Responses API": ({"/chat/completions": "/responses"}, 1, "only Chat Completions"),
    "sends no JSON": ({"json.dumps(body)": "str(body)"}, 1, "expected a JSON object"),
    "names no model": ({'"model":': '"engine":'}, 1, 'a "model" name'),
    "sends bare text": ({USER: "sys.argv[1]"}, 1, "a message with the role"),
    "offers no tools": ({', "tools": TOOLS': ""}, 2, "a request with no tools"),
    "misnames the tool": ({'"name": "calculate"': '"name": "calc"'}, 2, "the tool calculate"),
    "misnames the parameter": ({'{"expression":': '{"text":'}, 2, "the parameter expression"),
    "prints the raw call": ({KEEP: "print(reply); break"}, 2, "request 2, with a result for"),
    "forgets the reply": ({KEEP: "pass"}, 2, "messages without it: user, tool(call_"),
    "keeps only the reply's text": (
        {KEEP: 'messages.append({"role": "assistant", "content": reply["content"] or ""})'},
        2,
        "the assistant message that made the call",
    ),
    "drops the question": ({KEEP: "messages = [reply]"}, 2, "A server remembers nothing"),
    "sends no id": ({'"tool_call_id": call["id"], ': ""}, 2, 'a "tool_call_id" in every'),
    "makes up an id": ({'call["id"]': '"call_1"'}, 2, "tool(call_1)"),
    "sends a result as the user": ({'"role": "tool"': '"role": "user"'}, 2, "a result for call_"),
    "uses the old role": ({'"role": "tool"': '"role": "function"'}, 2, "a message with the role"),
    "sends a number": ({"str(result)": "result"}, 2, 'text as the "content"'),
    "sends a dict": ({"str(result)": '{"value": result}'}, 2, 'text as the "content"'),
    "invents the result": ({"str(result)": '"42"'}, 2, "came the result '42'"),
    "sends back the call": ({"str(result)": "json.dumps(call)"}, 2, "No server checks a result"),
    "prints the result": ({PRINT: "print(result)"}, 2, "nor a result"),
    "keeps parsed arguments": (
        {"try:": f"{ARGUMENTS} = json.loads({ARGUMENTS})\n        try:"},
        2,
        "are JSON text",
    ),
    "rewrites the call": ({"try:": f'{ARGUMENTS} = "{{}}"\n        try:'}, 2, "as the model made"),
    "runs only the first call": ({EACH: EACH[:-1] + "[:1]:"}, 3, "a result for call_"),
    "uses the first id twice": ({'call["id"]': 'reply["tool_calls"][0]["id"]'}, 3, "result once"),
    "keeps the reply for each call": (
        {KEEP: "pass", EACH: f"{EACH}\n        {KEEP}"},
        3,
        "straight after its reply",
    ),
    "swaps the results": (
        {'call["id"]': '[c["id"] for c in reply["tool_calls"] if c != call][0]'},
        3,
        "in the result of",
    ),
    "has no cap": ({START: "while True:"}, 4, "came request 51"),
    "has too high a cap": ({"range(4)": "range(51)"}, 4, "after 50 requests at most"),
    "has no loop": ({"range(4)": "range(2)"}, 4, "expected request 3"),
    "offers tools once": ({": TOOLS}": ": TOOLS if step == 0 else []}"}, 4, "in this request"),
    "drops old steps": ({KEEP: "messages[1:] = [reply]"}, 4, "Drop nothing"),
    "ignores the name": ({'[call["function"]["name"]]': '["calculate"]'}, 5, "from calculate"),
    "skips a failed call": ({ERROR: "continue"}, 5, "a result for call_"),
    "stops at a failed call": ({ERROR: "sys.exit(str(error))"}, 5, "Look the name up"),
    "catches too little": ({"Exception": "KeyError"}, 6, "JSONDecodeError"),
    "sends a stale result": ({ERROR: "pass"}, 6, "the result of the call before"),
    "sends an empty error": ({ERROR: 'result = ""'}, 7, "says, in words, what went wrong"),
    "sends None for an error": ({ERROR: "result = None"}, 7, "came the result 'None'"),
    "calls an error a success": ({ERROR: 'result = {"ok": True, "result": None}'}, 7, "in words"),
    "sends 0 for an error": ({ERROR: "result = 0"}, 7, "came the result '0'"),
}


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_agent_is_caught_and_told_why(name, said):
    changes, number, words = WRONG[name]
    assert not play(write(changes), number)
    report = said()
    assert words in report
    assert re.search(" expected .+ came .+ why .+ hint .+", report)


@pytest.mark.parametrize("text", ["1123456", "1234567", "-123456", "0.123456", "123456.5"])
def test_a_number_inside_another_does_not_count(text):
    assert not _holds(text, 123456)


def test_the_numbers_differ_from_run_to_run(said):
    path = write({"str(result)": '"42"'})
    problems = set()
    for _ in range(3):
        play(path, 2)
        problems.add(re.search(r"\d+ \* \d+", said())[0])
    assert len(problems) > 1


# ---- Keeping the program in bounds ----


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_request_for_another_server_never_gets_there(scheme, said):
    reached = []
    with serve(lambda handler, body: reached.append(body) or Raw(b"{}")) as url:
        other = url.replace("http://127.0.0.1", f"{scheme}://localhost")
        assert not play(write({'os.environ["OPENAI_BASE_URL"]': repr(other)}), 1)
    assert reached == []
    assert re.search("localhost.* which was refused .*Take the address from OPENAI_BASE", said())


def test_no_key_and_no_proxy_of_yours_is_passed_on(said):
    key = "a-real-key-0123456789"
    os.environ.update(OPENAI_API_KEY=key, COPY=f"Bearer {key}", HTTP_PROXY="yours", KEPT="kept")
    others = ["DEEPSEEK_API_KEY", "DASHSCOPE_API_KEY", "HF_TOKEN", "OPENAI_CUSTOM_HEADERS"]
    os.environ.update(dict.fromkeys(others, "another-secret"))
    assert play(write(first("open('seen', 'w').write(ascii(dict(os.environ)))")), 1), said()
    seen = Path("seen").read_text()
    assert "'kept'" in seen
    assert not re.search(f"{key}|another-secret|'yours'", seen)


def test_what_the_program_says_is_shown_safely(said):
    assert not play(
        write(first(r"raise ValueError('sk-0123456789abcdef \x1b[2J' + 'x' * 9999)")), 1
    )
    report = said()
    assert r"ValueError: [API key] \u001b[2J" in report
    assert "0123456789" not in report and len(report) < 1500


def test_a_hang_is_ended_and_the_later_stages_are_skipped(capsys):
    assert _grade(write(first("import time; time.sleep(600)")), 0.3) == 1
    report = capsys.readouterr().out
    assert marks(report) == "FAIL" + " skip" * 6
    assert "a wait of 0.3 seconds" in report


# The program and its child both hold this pipe open. It ends only when both are gone.
SPAWN = """
import subprocess, time
alive = open("alive", "w")
subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"], pass_fds=[alive.fileno()])
print("started", file=alive, flush=True)
"""


def all_gone(pipe):
    os.set_blocking(pipe.fileno(), False)
    for _ in range(200):
        if pipe.read() == b"":
            return True
        time.sleep(0.05)
    return False


@pytest.mark.skipif(os.name == "nt", reason="needs process groups")
@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGTERM])
def test_nothing_is_left_running(ending, start):
    os.mkfifo("alive")
    last_line = "time.sleep(60)" if ending else "sys.exit()"
    checker = start(write(first(SPAWN + last_line)), lesson="check")
    with open("alive", "rb", buffering=0) as pipe:
        assert pipe.readline() == b"started\n"
        if ending:
            checker.send_signal(ending)
        _, errors = checker.communicate(timeout=30)
        assert (checker.returncode, errors) == (130 if ending else 1, b"")
        assert all_gone(pipe)


# ---- The command line ----


def test_all_passing_exits_0_from_any_path(run):
    write({}).rename("我的 agent.py")
    result = run("我的 agent.py", lesson="check")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.endswith("7 of 7 stages passed.\n")


def test_grading_does_not_rely_on_assert():
    command = [sys.executable, "-O", "-m", "lessons.check", write({KEEP: "pass"})]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, marks(result.stdout)) == (1, "pass FAIL" + " skip" * 5)


@pytest.mark.parametrize("argv", [[], ["--help"]])
def test_the_task_is_shown(argv, run):
    result = run(*argv, lesson="check")
    assert result.returncode == 0
    assert "calculate(expression)" in result.stdout and "from 3 to 50 requests" in result.stdout


@pytest.mark.parametrize(
    "argv, words", [(["no.py"], "not a file"), (["."], "not a file"), (["--timeout=nan"], "than 0")]
)
def test_bad_usage_exits_2(argv, words, run):
    result = run(*argv, lesson="check")
    assert result.returncode == 2 and words in result.stderr
