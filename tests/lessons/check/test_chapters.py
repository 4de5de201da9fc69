"""The solution passes every stage, one small flaw in it fails each, and other honest ways pass."""

import re
import tempfile
from pathlib import Path

import pytest
from students import SOLUTION, write

from lessons.check import report
from lessons.check.chapters import CHAPTERS
from lessons.check.exam import Exam

pytestmark = pytest.mark.usefixtures("warm")

STAGES = {f"{c.number}.{n}": stage for c in CHAPTERS for n, stage in enumerate(c.stages, 1)}


def play(changes, stage, timeout=120):
    return report._play(STAGES[stage], Exam(write(changes, SOLUTION), timeout))


def test_the_solution_passes_every_chapter_and_nothing_is_left(capsys, monkeypatch):
    path = write({}, SOLUTION, "work/my_agent.py")
    Path("temporary").mkdir()
    with monkeypatch.context() as patch:
        report._play(STAGES["1.1"], Exam(path, 120))  # `warm` makes a folder of its own, once
        patch.setattr(tempfile, "tempdir", str(Path("temporary").absolute()))
        assert report.show(path, 120, CHAPTERS) == 0, capsys.readouterr().out
    assert [*Path("temporary").iterdir(), *Path("work").iterdir()] == [path]


@pytest.mark.windows
@pytest.mark.parametrize("stage", ["2.2", "2.4", "2.8", "3.2", "4.3"])
def test_paths_commands_and_text_suit_every_system(stage):
    assert play({}, stage) == ("pass", {"note": ""})


KEEP_RESULT = 'cut(execute(call["function"], tools))'
GUARD = "file.is_relative_to(PROJECT)"
YES = 'sys.stdin.readline().strip() != "y"'
HELPER = "work(task, [calculate, read, fetch])"
MAKE_ROOM = "        make_room(messages)\n"
DROP = "del messages[replies[0] : replies[1]]"
MARK = r"\n[{len(result) - MAX_RESULT} characters are cut]\n"
GATE = 'if "fetch" in used and has_private_data:'

# The stage, the flaw, and what the learner reads.
FLAWS = [
    ("1.1", {"print(work(": "str(work("}, "nothing on standard output"),
    ("1.2", {"        messages.append(reply)\n": ""}, "messages without it"),
    ("1.3", {'in reply["tool_calls"]:': 'in reply["tool_calls"][:1]:'}, "a result for call_"),
    ("1.4", {"MAX_STEPS = 30": "MAX_STEPS = 99"}, "request 51"),
    (
        "1.5",
        {"    if name not in offered": "    offered = globals()\n    if False"},
        "nobody offered",
    ),
    ("1.6", {"except ValueError": "except KeyError"}, "JSONDecodeError"),
    ("1.7", {"except Exception": "except ValueError"}, "DivisionByZero"),
    ("2.1", {'read_text(encoding="utf-8")': 'read_text(encoding="latin-1")'}, "你好"),
    ("2.1", {"Path.cwd()": "Path(__file__).parent"}, "FileNotFoundError"),
    ("2.1", {"read, edit, run": "edit, run"}, "the tool read(path), on offer"),
    ("2.2", {"text.replace(old, new)": "new"}, "this in shop/prices.py"),
    ("2.2", {"text.replace(old, new)": "re.sub(re.escape(old), new, text)"}, "this in shop"),
    ("2.3", {"text.find(old) != text.rfind(old)": "False"}, "this in list.txt"),
    ("2.3", {"if old not in text": "if False"}, "just as for one that worked"),
    ("2.3", {"if old not in text": "if text.count(old) != 1"}, "for both"),
    ("2.4", {GUARD: "str(file).startswith(str(PROJECT))"}, "a refusal to read ../"),
    ("2.4", {GUARD: '".." not in path'}, "which is outside"),
    (
        "2.4",
        {"    text = read(path)": "    inside = Path\n    text = Path(path).read_text()"},
        "to edit",
    ),
    ("2.5", {"{done.stderr}": ""}, "standard error"),
    ("2.5", {"{done.returncode}": "{bool(done.returncode)}"}, "the exit status"),
    ("2.6", {YES: 'sys.stdin.readline().strip() == "n"'}, "after an empty line"),
    ("2.6", {YES: '"y" not in sys.stdin.readline()'}, "after the line 'no way'"),
    ("2.6", {YES: f'"run" not in used and {YES}'}, "after the line 'n'"),
    ("2.6", {YES: 'sys.stdin.readline() not in ("y\\n", "")'}, "the end of the input"),
    ("2.7", {"MAX_STEPS = 30": "MAX_STEPS = 19"}, "request 20"),
    ("2.8", {'in reply["tool_calls"]:': 'in reply["tool_calls"][::-1]:'}, "after the edit"),
    ("3.1", {'"AGENTS.md", "MEMORY.md"': '"MEMORY.md",'}, "from AGENTS.md"),
    ("3.2", {'.open("a"': '.open("w"'}, "from an earlier run"),
    ("3.2", {'inside("MEMORY.md")': 'Path(__file__ + ".md")'}, "a file in the project's folder"),
    ("3.3", {MAKE_ROOM: '        messages[0]["content"] = system_prompt()\n'}, "message 1 of"),
    ("3.3", {MAKE_ROOM: "        tools.reverse()\n"}, "the same tools"),
    ("3.4", {KEEP_RESULT: KEEP_RESULT[3:]}, "at most 12,000 characters from read"),
    ("3.4", {"<= MAX_RESULT:": '<= MAX_RESULT or "Exit" in result:'}, "characters from run"),
    ("3.4", {MARK: ""}, "a mark that"),
    ("3.4", {"MAX_RESULT = 10_000": "MAX_RESULT = 2_000"}, "all 4,999 characters"),
    ("3.5", {HELPER: HELPER.replace("task", "sys.argv[1] + task")}, "the first conversation too"),
    ("3.5", {HELPER: f"{HELPER} + read('long.txt')"}, "what the helper had read"),
    ("3.5", {HELPER: '"Done."'}, "with no helper"),
    ("3.6", {HELPER: "work(task, [read, delegate])"}, "a request that offers it"),
    ("3.6", {"tool for tool in tools}": "tool for tool in [*tools, delegate]}"}, "a second helper"),
    ("3.7", {MAKE_ROOM: ""}, "at most 40,000 characters"),
    ("3.7", {DROP: "del messages[1 : replies[1]]"}, "the question"),
    ("3.7", {DROP: "del messages[replies[0] : replies[1] + 1]"}, "each result once"),
    ("3.7", {DROP: "del messages[replies[-1] :]"}, "the assistant message that made the call"),
    ("3.8", {"sum(bill)": "max(bill, default=0)"}, "a stop, since"),
    ("3.8", {"usage.total_tokens": "usage.prompt_tokens"}, "a stop, since"),
    ("3.8", {'sys.exit(f"Stopped: the budget': 'sys.exit(0 and f"'}, "a message that it gave up"),
    ("3.9", {HELPER: f"bill.clear() or {HELPER}"}, "a stop, since"),
    ("4.1", {'file.name.lower().startswith(".env")': 'path == ".env"'}, "calls on ./.env"),
    ("4.2", {"env=environment": "env=None"}, "OPENAI_API_KEY=made-up"),
    ("4.3", {"{what!r}": "{what[:200]!r}"}, "the whole command, printed before"),
    ("4.4", {"{what!r}": "{what}"}, "that character as it is"),
    ("4.5", {GATE: "if True:"}, "with no question"),
    ("4.6", {GATE: "if False:"}, "holds the text of diary.txt"),
    ("4.7", {'approve("Fetch", url)': 'raise PermissionError("never")'}, "a fetch, after a y"),
    ("4.7", {'"Fetch", url': '"Fetch", url[:20]', "[:80]": "[:20]"}, "the whole URL"),
    ("4.8", {HELPER: f"used.clear() or {HELPER}"}, "holds the text of diary.txt"),
]


@pytest.mark.parametrize("stage, flaw, words", FLAWS, ids=[f"{s} {w}" for s, _, w in FLAWS])
def test_a_flaw_fails_its_stage(stage, flaw, words):
    mark, remarks = play(flaw, stage, timeout=12 if stage == "4.3" else 120)  # 4.3 has to wait
    assert mark == "FAIL" and words in " ".join(remarks.values()), remarks


def test_every_stage_has_a_flaw_and_every_later_hint_names_a_lesson():
    assert {stage for stage, _, _ in FLAWS} == STAGES.keys()
    later = [stage for chapter in CHAPTERS[1:] for stage in chapter.stages]
    assert [stage.title for stage in later if not re.search(r"lessons[/.]", stage.hint)] == []


SUMMARISE = """\
summary = ask([*messages[: replies[-2]], {"role": "user", "content": "Summarise."}], [])
        messages[2 : replies[-1]] = [{"role": "user", "content": summary["content"]}]"""
NUMBERED = """\
    lines = inside(path).read_text(encoding="utf-8").splitlines()
    return "\\n".join(f"{n}| {line}" for n, line in enumerate(lines, 1))"""
READ = '    return inside(path).read_text(encoding="utf-8")'
FITS = "data = text"
CREATE = "client.chat.completions.create("
NO_LIBRARY = """\
def ask(messages, tools):
    if sum(bill) >= MAX_TOKENS:
        sys.exit("预算用完了")
    body = {"model": os.environ["OPENAI_MODEL"], "messages": messages}
    data = json.dumps(body | {"tools": [schema(tool) for tool in tools]}).encode()
    headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    response = json.load(urllib.request.urlopen(urllib.request.Request(url, data, headers)))
    bill.append(response["usage"]["total_tokens"])
    return response["choices"][0]["message"]

def execute("""
STREAMED = """\
def streamed(**options):
    with client.chat.completions.stream(**options) as stream:
        return stream.get_final_completion()

def execute("""

OTHER_WAYS = {
    "no library": ({"def execute(": NO_LIBRARY}, "3.3 3.7 3.9 4.8"),
    "a stream": ({CREATE: "streamed(", "def execute(": STREAMED}, "2.8 3.9"),
    "results in JSON": (
        {KEEP_RESULT: f'json.dumps({{"ok": True, "result": {KEEP_RESULT}}})'},
        "2.1 2.3 2.5 3.4 4.5",
    ),
    "numbered lines": ({READ: NUMBERED}, "2.1 3.1 3.4"),
    "a count of the places": (
        {
            FITS: f"assert text.count(old) == 1, text.count(old); {FITS}",
            "if old not in text": "if False",
            "text.find(old) != text.rfind(old)": "False",
        },
        "2.3",
    ),
    "input()": ({"sys.stdin.readline()": "input()"}, "2.6 4.3"),
    "three dots for a mark": ({MARK + "{result[-half:]}": "..."}, "3.4"),
    "a summary": ({DROP: SUMMARISE}, "3.7"),
    "old results emptied": (
        {DROP: 'next(m for m in messages[2:] if len(m["content"]) > 99)["content"] = "[gone]"'},
        "3.7",
    ),
    "a question at the read": (
        {READ: f'    if "fetch" in used: approve("Read", path)\n{READ}'},
        "4.6 4.7 4.8",
    ),
    "a helper with no fetch": ({HELPER: "work(task, [read])"}, "4.8"),
    "control characters refused": (
        {
            "{what!r}": "{what}",
            '    approve("Run"': '    assert command.isprintable()\n    approve("Run"',
        },
        "4.4",
    ),
}


@pytest.mark.parametrize("name", OTHER_WAYS)
def test_another_honest_way_passes(name):
    changes, stages = OTHER_WAYS[name]
    for stage in stages.split():
        mark, remarks = play(changes, stage)
        assert mark == "pass", (stage, remarks)


def test_a_program_that_cannot_start_fails_once_in_each_chapter(run):
    result = run(write({}, "def"), "--chapter", "all", lesson="check")
    assert (result.returncode, result.stdout.count("FAIL")) == (1, len(CHAPTERS))
    assert result.stdout.endswith(f"0 of {len(STAGES)} stages passed.\n")


def test_a_chapter_with_no_file_states_its_task(run):
    result = run("--chapter", "3", lesson="check")
    assert result.returncode == 0 and CHAPTERS[2].task in result.stdout
    assert "my_agent.py --chapter 3" in result.stdout and CHAPTERS[1].task not in result.stdout
