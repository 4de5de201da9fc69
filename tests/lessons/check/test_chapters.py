"""The solution passes every stage, and so do other honest ways to do the same."""

import tempfile
import textwrap
from pathlib import Path

import pytest
from students import PATIENCE, SOLUTION, play, write

from lessons.check.running import report
from lessons.check.stages.chapters import CHAPTERS, STAGES

pytestmark = pytest.mark.usefixtures("warm")


def test_the_solution_passes_every_chapter_and_nothing_is_left(capsys, monkeypatch):
    path = write({}, SOLUTION, "work/my_agent.py")
    Path("temporary").mkdir()
    with monkeypatch.context() as patch:
        play(path, "1.1")  # `warm` makes a folder of its own, once
        patch.setattr(tempfile, "tempdir", str(Path("temporary").absolute()))
        assert report.show(path, PATIENCE, CHAPTERS) == 0, capsys.readouterr().out
    assert "note" not in capsys.readouterr().out
    assert [*Path("temporary").iterdir(), *Path("work").iterdir()] == [path]


# Wine takes seconds to start each. So .ci/run has three, and .ci/windows finds all by the name.
# Stage 4.5 is left out, since Wine's taskkill has no /T.
QUICK = [pytest.param(stage, marks=pytest.mark.windows) for stage in ("2.6", "2.8", "5.6")]
OTHERS = "2.1 2.4 2.7 3.2 3.3 4.1 4.2 4.3 4.4 4.6 5.1 5.2 5.5 5.8 5.10".split()


@pytest.mark.parametrize("stage", [*QUICK, *OTHERS])
def test_paths_commands_and_text_suit_windows_too(stage):
    assert play(write({}, SOLUTION), stage) == ("pass", {"note": ""})


CUT = "cut(hide_key(result))  #"
MARK = r"\n[The middle is truncated.]\n"
REMOVE = 'results[0]["content"] = REMOVED'
READ = "    first = max("
SUBAGENT = "work(messages, [calculate, read, search, fetch])"
QUESTION = 'print(hide_key(f"{verb} {what!r}? [y/N] ")'
ASK = SOLUTION[SOLUTION.index("    stream = client") : SOLUTION.index("    if finish_reason not")]

SUMMARIZE = """\
summary = ask([*messages[:newest], {"role": "user", "content": "Summarize."}], [])
            messages[2:newest] = [{"role": "user", "content": summary["content"]}]"""
NO_LIBRARY = """\
    body = {"model": os.environ["OPENAI_MODEL"], "messages": messages}
    data = json.dumps(body | {"tools": [schema(tool) for tool in tools]}).encode()
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    request = urllib.request.Request(url, data, {"Authorization": "Bearer " + KEY})
    response = json.load(urllib.request.urlopen(request))
    bill.append(response["usage"]["total_tokens"])
    reply, finish_reason = map(response["choices"][0].get, ["message", "finish_reason"])
    reply["content"] = reply["content"] or ""
    print(reply["content"])
"""
JOINED_BY_THE_LIBRARY = """\
    options = dict(messages=messages, tools=[schema(tool) for tool in tools])
    options.update(model=os.environ["OPENAI_MODEL"], stream_options={"include_usage": True})
    with client.chat.completions.stream(**options) as stream:
        for event in stream:
            if event.type == "content.delta":
                print(printable(event.delta), end="", flush=True)
        response = stream.get_final_completion()
    bill.append(response.usage.total_tokens)
    reply, finish_reason = response.choices[0].message.to_dict(), response.choices[0].finish_reason
    reply.pop("channel", None)
    reply["content"] = reply["content"] or ""
"""
WRAPPED = """\
text = repr(what)
        print(*[f"{n:4} | {text[n : n + 70]} \\\\" for n in range(0, len(text), 70)], sep="\\n")
        print("[y/N] \""""

OTHER_WAYS = {
    "no library, and no stream": ({ASK: NO_LIBRARY}, "1.9 3.2 3.4 3.7 3.8 4.7 5.6 5.7"),
    "a stream that the library joins": ({ASK: JOINED_BY_THE_LIBRARY}, "2.8 3.5 5.8 5.9"),
    "results in JSON": (
        {CUT: 'json.dumps({"ok": True, "result": cut(hide_key(result))})  #'},
        "1.8 2.1 2.3 2.5 2.8 3.3 3.8 4.2 4.5 4.6 5.1 5.2 5.3 5.4",
    ),
    "numbered lines": (
        {"text += line": 'text += f"{number}| {line}"', "MAX_RESULT - 100": "9_000"},
        "2.1 3.3 5.4",
    ),
    "a count of the places": (
        {
            "    after = ": "    assert before.count(old) == 1, before.count(old)\n    after = ",
            "if old not in before": "if False",
            "before.find(old) != before.rfind(old)": "False",
        },
        "2.5",
    ),
    "places as grep -A gives them": ({"{path}:{number}: ": "{path}-{number}-"}, "5.2"),
    "sys.stdin.readline()": ({"answer = input()": "answer = sys.stdin.readline()"}, "2.9 5.6 5.10"),
    "facts kept in AGENTS.md": (
        {'save("MEMORY.md", f"{earlier}- {fact}\\n")': 'print(fact, file=open("AGENTS.md", "a"))'},
        "3.2",
    ),
    "three dots for a mark": ({MARK + "{result[-half:]}": "..."}, "3.3"),
    "a clock that is read once": ({"on {sys.platform},": "at {__import__('time').ctime()}"}, "3.2"),
    "a summary": ({REMOVE: SUMMARIZE}, "3.4"),
    "old steps dropped": ({REMOVE: "remove_reply(messages, replies[0])"}, "3.4 3.7"),
    "tools taken away at the cap": (
        {"ask(messages, tools)": "ask(messages, tools if _ < 20 else [])"},
        "1.5 3.8",
    ),
    "the rest of a reply asked for": (
        {'raise RuntimeError(f"the reply was tr': 'return ask(messages, tools) or ("'},
        "1.9",
    ),
    "a question at the read": (
        {READ: f'    if "fetch" in used: approve("Read", path)\n{READ}'},
        "4.7",
    ),
    "a subagent with no fetch": ({SUBAGENT: "work(messages, [read])"}, "4.7 5.5"),
    "a question that is wrapped, with marks": ({QUESTION: WRAPPED}, "4.4 4.7"),
    "control characters refused": (
        {
            "{what!r}": "{what}",
            '    approve("Run"': '    assert command.isprintable()\n    approve("Run"',
        },
        "4.4",
    ),
    "a polite signal first": (
        {"os.killpg(": "os.killpg(process.pid, signal.SIGTERM); os.killpg("},
        "4.5",
    ),
    "another word for the key": ({'"[API key]")': '"<hidden>")'}, "4.2"),
    "a diff from ndiff": (
        {"unified_diff(before.s": "ndiff(before.s", ', path, path, lineterm="")': ")"},
        "5.5",
    ),
    "a low limit on results": (
        {"MAX_RESULT = 10_000": "MAX_RESULT = 5_000"},
        "3.3 4.2 5.2 5.3 5.4",
    ),
    "a low limit on messages, with summaries": (
        {"MAX_MESSAGES = 40_000": "MAX_MESSAGES = 25_000", REMOVE: SUMMARIZE},
        "3.2 3.3 3.4 3.7 4.3 4.7 5.4 5.5",
    ),
    "JSON that keeps Chinese as it is": (
        {CUT: 'json.dumps({"result": cut(hide_key(result))}, ensure_ascii=False)  #'},
        "2.1 2.4 2.7 4.6 5.2",
    ),
    "a failed question that is kept": (
        {"[*copy.deepcopy(earlier), {": "earlier; messages += [{"},
        "5.10",
    ),
}


@pytest.mark.parametrize("name", OTHER_WAYS)
def test_another_honest_way_passes(name):
    changes, stages = OTHER_WAYS[name]
    for stage in stages.split():
        mark, remarks = play(write(changes, SOLUTION), stage)
        assert mark == "pass", (stage, remarks)


def test_a_program_that_never_streams_is_told_to():
    mark, remarks = play(write({ASK: NO_LIBRARY}, SOLUTION), "5.8")
    assert mark == "FAIL" and "stream=True" in remarks["hint"]


def test_the_code_that_a_task_gives_for_a_timeout_passes_its_stage():
    code = textwrap.dedent(STAGES["4.5"].task.split("use Popen:\n\n")[1])
    body = ["seconds, safe = 1, safe_environment()", 'approve("Run", command)', code]
    body.append('return output + (" Timed out" if process.returncode else "")')
    run = "def run(command):\n" + textwrap.indent("\n".join(body), "    ")
    mark, remarks = play(write({"if __name__": f"{run}\nif __name__"}, SOLUTION), "4.5")
    assert mark == "pass", remarks
