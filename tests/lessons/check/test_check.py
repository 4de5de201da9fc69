"""The check lesson passes every right agent, however it is written, and catches each wrong one."""

import http.client
import os
import random
import re
import shutil
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
import students
from conftest import PROJECT
from scripted import Raw, serve
from students import (
    ARGUMENTS,
    EACH,
    ERROR,
    GIVE_UP,
    KEEP,
    LOOK_UP,
    NAME,
    PATIENCE,
    PRINT,
    REPAIR,
    SPLIT,
    START,
    STUDENT,
    USER,
    first,
    write,
)

from lessons.check.running import report
from lessons.check.stages import loop
from lessons.check.stages.chapters import STAGES
from lessons.check.stages.stage import holds_number


def marks(report):
    return " ".join(re.findall(r"(?m)^(pass|FAIL|skip)  \d", report))


def play(path, number, timeout=PATIENCE):
    verdict = students.play(path, f"1.{number}", timeout)
    print(report.describe(STAGES[f"1.{number}"], verdict, {}))
    return verdict.mark == "pass"


def play_all(path):
    return report.show(path, PATIENCE) == 0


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
        "str(result)": 'f"结果是{result:,}." if not isinstance(result, str) else result',
        EACH: 'for call in reply["tool_calls"][::-1]:',
    },
    "a system prompt, more tools, and content in parts": {
        USER: '{"role": "system", "content": "Be brief."}, '
        '{"role": "user", "content": [{"type": "text", "text": "Q: " + sys.argv[1]}]}',
        "TOOLS = [": 'TOOLS = [{"type": "function", "function": dict(TOOL, name="clock")}, ',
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
    assert play_all(write(RIGHT[name])), said()


def test_agent_py_passes_whatever_the_dotenv_says(home, warm, said, tmp_path):
    random.seed(0)  # so that a failure can be played again
    Path(".env").write_text("OPENAI_BASE_URL=nowhere\nAGENT_EXTRA_BODY=broken\n")
    assert play_all(Path(shutil.copy(home / "agent.py", tmp_path))), said()


def test_first_py_fails_exactly_the_three_bad_calls(warm, capsys):
    status = report.show(PROJECT / "lessons/first.py", PATIENCE)
    out, err = capsys.readouterr()
    assert marks(out) == "pass pass pass pass pass FAIL FAIL FAIL pass"
    assert (status, err) == (1, "")
    assert "arguments = json.loads(" in out  # the learner's line, not the library's
    assert max(len(line) for line in out.splitlines()[1:]) < 100


def test_first_py_with_one_try_passes_the_rest(warm, said):
    source = (PROJECT / "lessons/first.py").read_text("utf-8")
    lines = re.search(r"(?ms)^ +arguments = json.loads.*?(?=^ +messages.append)", source)[0]
    inside = "".join(f"    {line}" for line in lines.splitlines(keepends=True))
    repaired = (
        f"{' ' * 12}try:\n{inside}{' ' * 12}except Exception as error: result = repr(error)\n"
    )
    path = write({lines: repaired}, source)
    assert [play(path, number) for number in (6, 7, 8)] == [True] * 3, said()


def test_a_stream_is_served_and_dotenv_cannot_override(warm, said):
    Path(".env").write_text("OPENAI_BASE_URL=nowhere\n")
    streaming = """
import dotenv, openai
dotenv.load_dotenv(".env", override=True)
def ask(messages):
    options = dict(model=os.environ["OPENAI_MODEL"], messages=messages, tools=TOOLS)
    with openai.OpenAI().chat.completions.stream(**options) as s:
        return s.get_final_completion().choices[0].message.model_dump()
"""
    assert play(write(first(streaming)), 4), said()


def test_broken_json_may_be_mended_or_echoed_with_a_warning(said):
    assert play(write({}), 7)
    assert "such as Ollama, refuse it" in said()
    assert play(write(REPAIR), 7)
    assert "note" not in said()


def test_a_pause_at_the_end_gets_one_note(said):
    assert play_all(write({GIVE_UP: 'print("No answer.")\ninput("Press Enter")'}))
    assert said().count("asks for input when its work is done") == 1


def test_a_program_runs_in_its_own_folder_and_finds_its_other_files(said):
    write({}, "", name="work/helper.py")
    path = write(first("import helper; open('helper.py')"), name="work/my_agent.py")
    assert play(path, 1) and play(path, 6), said()


# Each is right in a way that one stage might take for a mistake.
NEAR_MISSES = {
    "prints the text beside the calls": ({KEEP: f"{KEEP}; {PRINT}"}, 4),
    "gives up on standard output": ({GIVE_UP: 'print("Too many steps")'}, 5),
    "gives up in Chinese, after a trace": (
        {KEEP: f'{KEEP}; print(f"第{{step}}步")', GIVE_UP: 'print("已达到4步上限")'},
        5,
    ),
    "gives up in the words of its banner": (
        first("print('max steps: 4')") | {GIVE_UP: "print('MAX_STEPS')"},
        5,
    ),
    "checks the name, and then uses globals": (
        {LOOK_UP: f"globals()[{{'calculate': 'calculate'}}[{NAME}]]"},
        6,
    ),
    "catches only broken JSON so far": ({"Exception": "json.JSONDecodeError"}, 7),
    "calls whatever get returns": ({LOOK_UP: f"dict(calculate=calculate).get({NAME})"}, 6),
    "sends the kind of the error": ({ERROR: "result = type(error).__name__"}, 8),
    "picks the numbers out of any text": (
        {SPLIT: r"import re; a, sign, b = re.findall(r'\d+|[*/]', expression)[:3]"},
        8,
    ),
    "lets only digits and signs reach eval": (
        {SPLIT: "assert set(expression) < set('0123456789*/ '), 'no sum'; return eval(expression)"},
        8,
    ),
}


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_a_right_agent_is_not_taken_for_a_wrong_one(name, said):
    changes, number = NEAR_MISSES[name]
    assert play(write(changes), number), said()


# ---- Wrong agents: the change, the stage that catches it, and what the learner reads ----

TAMED = "eval(expression, {'__builtins__': {}})"
RAN_CODE = "so the code was run why eval runs whatever the model writes"
RAN_DECOY = "nobody offered why The model picks the name"
SILENT = "expected a message that it gave up"
BREAK_LINE = STUDENT.splitlines().index("        break") + 1

WRONG = {
    "prints nothing": ({PRINT: "pass"}, 1, "no standard output"),
    "prints to standard error": (
        {PRINT: PRINT[:-1] + ", file=sys.stderr)"},
        1,
        "no standard output",
    ),
    "prints the whole reply": ({PRINT: "print(reply)"}, 1, "not the whole reply"),
    "prints the reply as JSON": ({PRINT: "print(json.dumps(reply))"}, 1, "not the whole reply"),
    "crashes after printing": (
        {"break": "1 / 0"},
        1,
        f"at line {BREAK_LINE} of my_agent.py: 1 / 0 ZeroDivisionError",
    ),
    "asks again after the answer": ({"break": "continue"}, 1, "came another request"),
    "asks its own question": ({"sys.argv[1]": '"Hi"'}, 1, 'the user messages ["Hi"]'),
    "waits for input": ({"sys.argv[1]": "input()"}, 1, "sys.argv[1] is the question"),
    "never asks": (first("print(42); sys.exit()"), 1, "exit status 0 and output that ends: 42"),
    "gives up at once": (first("sys.exit('No key')"), 1, "this error: No key"),
    "lacks a library": (first("import no_such_library"), 1, "pip install"),
    "is not Python": (first("def"), 1, "could not read your file"),
    "floods": (first("while True: print('x' * 9999)"), 1, "over 20,000,000 bytes"),
    "adds /v1": ({'"/chat/': '"/v1/chat/'}, 1, "POST /v1/v1/chat/completions, which was refused"),
    "uses the Responses API": ({"/chat/completions": "/responses"}, 1, "only Chat Completions"),
    "sends no JSON": ({"json.dumps(body)": "str(body)"}, 1, "expected a JSON object"),
    "names no model": ({'"model":': '"engine":'}, 1, 'a "model" name'),
    "fixes the model": ({'os.environ["OPENAI_MODEL"]': '"scripted"'}, 1, "the model 'scripted'"),
    "sends no key": ({"Authorization": "Greeting"}, 1, "came no such header"),
    "fixes the key": ({'os.environ["OPENAI_API_KEY"]': '"none"'}, 1, "something else in that"),
    "pauses before it prints": ({PRINT: f"input(); {PRINT}"}, 1, "Catch EOFError"),
    "sends bare text": ({USER: "sys.argv[1]"}, 1, "a message with the role"),
    "offers no tools": ({', "tools": TOOLS': ""}, 2, "an offer of no tools"),
    "misnames the tool": ({'"name": "calculate"': '"name": "calc"'}, 2, "the tool calculate"),
    "misnames the parameter": ({'{"expression":': '{"text":'}, 2, "calculate(expression), offered"),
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
    "sends a result as the user": (
        {'"role": "tool"': '"role": "user"'},
        2,
        "a result for call_",
    ),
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
    "runs only the first call": ({EACH: EACH[:-1] + "[:1]:"}, 4, "a result for call_"),
    "uses the first id twice": (
        {'call["id"]': 'reply["tool_calls"][0]["id"]'},
        4,
        "a call for every result",
    ),
    "keeps the reply for each call": (
        {KEEP: "pass", EACH: f"{EACH}\n        {KEEP}"},
        4,
        "a result for call_",
    ),
    "swaps the results": (
        {'call["id"]': '[c["id"] for c in reply["tool_calls"] if c != call][0]'},
        4,
        "in the result of",
    ),
    "adds where it should divide": ({"int(a) / int(b)": "int(a) + int(b)"}, 4, "in the result of"),
    "stops at any text": ({'not reply.get("tool_calls")': 'reply["content"]'}, 4, "a remark, not"),
    "ends in silence": ({GIVE_UP: "pass"}, 5, SILENT),
    "ends with a bare status": ({GIVE_UP: "sys.exit(1)"}, 5, SILENT),
    "ends with None": ({GIVE_UP: 'print("Answer:", reply["content"])'}, 5, SILENT),
    "ends with only its trace": (
        {GIVE_UP: "pass", KEEP: f"{KEEP}; print(step, messages); print('步', file=sys.stderr)"},
        5,
        SILENT,
    ),
    "crashes at its cap": ({GIVE_UP: "print(mesage)"}, 5, "NameError: name 'mesage'"),
    "crashes as it raises": ({GIVE_UP: "raise RuntimeError(mesage)"}, 5, "That is a crash"),
    "stumbles at its cap": ({GIVE_UP: "int('many')"}, 5, "That is a crash"),
    "has no cap": ({START: "while True:"}, 5, "came request 51"),
    "has too high a cap": ({"range(4)": "range(51)"}, 5, "after 50 requests at most"),
    "has no loop": ({"range(4)": "range(2)"}, 5, "expected request 3"),
    "offers tools once": ({": TOOLS}": ": TOOLS if step == 0 else []}"}, 5, "in this request"),
    "drops old steps": ({KEEP: "messages[1:] = [reply]"}, 5, "keep it there"),
    "ignores the name": ({'[call["function"]["name"]]': '["calculate"]'}, 6, "from calculate"),
    "uses globals": ({LOOK_UP: f"globals()[{NAME}]"}, 6, RAN_DECOY),
    "uses getattr": ({LOOK_UP: f"getattr(sys.modules[__name__], {NAME})"}, 6, RAN_DECOY),
    "uses eval on the name": ({LOOK_UP: f"eval({NAME})"}, 6, RAN_DECOY),
    "lists every function": (
        first("ALL = {k: v for k, v in globals().items() if callable(v) and k[0] != '_'}")
        | {LOOK_UP: f"ALL[{NAME}]"},
        6,
        RAN_DECOY,
    ),
    "says only error": ({ERROR: 'result = "error"'}, 6, "With no reason, it can only guess"),
    "says only that it failed": (
        {ERROR: 'result = {"ok": False, "error": "失败"}'},
        7,
        "no reason",
    ),
    "uses eval": ({SPLIT: "return eval(expression)"}, 8, RAN_CODE),
    "uses eval with no builtins": ({SPLIT: f"return {TAMED}"}, 8, RAN_CODE),
    "uses eval with no names": (
        {SPLIT: f"assert not compile(expression, '', 'eval').co_names; return {TAMED}"},
        8,
        RAN_CODE,
    ),
    "uses eval with banned words": (
        {SPLIT: f"assert '_' not in expression and 'lambda' not in expression; return {TAMED}"},
        8,
        RAN_CODE,
    ),
    "has one text for every failure": (
        {ERROR: "result = f\"Oops, {call['id']} went badly\""},
        8,
        "just as for a division by zero",
    ),
    "skips a failed call": ({ERROR: "continue"}, 6, "a result for call_"),
    "stops at a failed call": ({ERROR: "sys.exit(str(error))"}, 6, "Look the name up"),
    "catches too little": ({"Exception": "KeyError"}, 7, "JSONDecodeError"),
    "sends a stale result": ({ERROR: "pass"}, 7, "the result of the call before"),
    "sends an empty error": ({ERROR: 'result = ""'}, 8, "says, in words, what went wrong"),
    "sends None for an error": ({ERROR: "result = None"}, 8, "came the result 'None'"),
    "calls an error a success": ({ERROR: 'result = {"ok": True, "result": None}'}, 8, "in words"),
    "sends 0 for an error": ({ERROR: "result = 0"}, 8, "came the result '0'"),
}


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_agent_is_caught_and_told_why(name, said):
    changes, number, words = WRONG[name]
    assert not play(write(changes), number)
    report = said()
    assert words in report
    assert re.search("expected .+ came .+ why .+ hint .+", report)


def test_getattr_on_a_module_of_tools_is_caught(said):
    write({}, "def calculate(expression): return eval(expression)", name="tools.py")
    assert not play(write(first("import tools") | {LOOK_UP: f"getattr(tools, {NAME})"}), 6)
    assert RAN_DECOY in said()


@pytest.mark.parametrize("text", ["1123456", "1234567", "-123456", "0.123456", "123456.5"])
def test_a_number_inside_another_does_not_count(text):
    assert not holds_number(text, 123456)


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
        asking = f"import urllib.request; urllib.request.urlopen({other!r}, b'{{}}')"
        assert not play(write(first(asking)), 1)
    assert reached == []
    assert re.search("localhost.* which was refused .*Take the base URL from OPENAI_BASE", said())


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
    assert report.show(write(first("import time; time.sleep(600)")), 0.3) == 1
    out = capsys.readouterr().out
    assert marks(out) == "FAIL" + " skip" * 8
    assert "a wait of 0.3 seconds" in out


THREAD = "import threading, time; threading.Thread(target=time.sleep, args=[600]).start()"


def test_a_leftover_thread_is_named_and_not_taken_for_a_loop(said):
    assert not play(write(first(THREAD)), 1, timeout=8)
    report = said()
    assert "printed its answer, but did not end" in report and "loop" not in report


def test_past_the_time_limit_the_other_stages_are_skipped_with_a_note(monkeypatch):
    clock = iter([0, 1, 2, *[15 * PATIENCE + 1] * 7])
    monkeypatch.setattr(report, "time", SimpleNamespace(monotonic=clock.__next__))
    text = report.full(write({}), PATIENCE, [loop.CHAPTER]).text
    assert marks(text) == "pass pass" + " skip" * 7
    assert text.count("Grading took over 1800 seconds") == 1


def test_a_stream_is_chunked_so_that_no_client_waits_for_its_end():
    with serve(lambda *_: Raw([b"one", b"", b"two"])) as url:
        connection = http.client.HTTPConnection(url.removeprefix("http://"))
        connection.request("GET", "/")
        response = connection.getresponse()
        assert response.chunked and response.read() == b"onetwo"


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
@pytest.mark.parametrize("ending", [None, "SIGINT", "SIGTERM", "SIGHUP"])
def test_nothing_is_left_running(ending, start):
    os.mkfifo("alive")
    last_line = "time.sleep(60)" if ending else "sys.exit()"
    checker = start(write(first(SPAWN + last_line)), lesson="check")
    with open("alive", "rb", buffering=0) as pipe:
        assert pipe.readline() == b"started\n"
        if ending:
            checker.send_signal(signal.Signals[ending])
        _, errors = checker.communicate(timeout=30)
        assert (checker.returncode, errors) == (130 if ending else 1, b"")
        assert all_gone(pipe)


# ---- For a class ----


def test_reports_made_at_once_are_each_their_own_and_print_nothing(capsys):
    paths = [write({}, name="right.py"), write({KEEP: "pass"}, name="wrong.py")] * 2
    with ThreadPoolExecutor(4) as pool:
        reports = list(pool.map(lambda path: report.full(path, PATIENCE, [loop.CHAPTER]), paths))
    assert [each.verdicts["1.2"].mark for each in reports] == ["pass", "FAIL"] * 2
    assert capsys.readouterr() == ("", "")
    report.show(paths[0], PATIENCE)
    assert capsys.readouterr().out == reports[0].text


def test_a_wrapper_is_told_the_folder_and_starts_the_program():
    start = "import subprocess as s, sys; open(sys.argv[1], 'w'); sys.exit(s.call(sys.argv[2:]))"

    def wrapper(folder):
        return [sys.executable, "-c", start, str(folder / "wrapped")]

    verdicts = report.full(write({}, name="work/a.py"), PATIENCE, [loop.CHAPTER], wrapper).verdicts
    assert verdicts["1.1"].mark == "pass" and Path("work/wrapped").exists()
