"""The solution passes every stage, and so do other honest ways to do the same."""

import tempfile
from pathlib import Path

import pytest
from students import PATIENCE, SOLUTION, play, write

from lessons.check.running import report
from lessons.check.stages.chapters import CHAPTERS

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
QUICK = [pytest.param(stage, marks=pytest.mark.windows) for stage in ("2.8", "4.3", "5.5")]


@pytest.mark.parametrize("stage", [*QUICK, *"2.3 2.5 2.6 3.2 4.1 4.5 5.1 5.2 5.7 5.9".split()])
def test_paths_commands_and_text_suit_windows_too(stage):
    assert play(write({}, SOLUTION), stage) == ("pass", {"note": ""})


CUT = 'cut(execute(call["function"], tools))'
MARK = r"\n[{len(result) - MAX_RESULT} characters are cut]\n"
DROP = "del messages[reply:following]"
READ = "    first = max("
HELPER = "work(messages, [calculate, read, search, fetch])"
QUESTION = 'print(f"{verb} {what!r}? [y/N] "'
ASK = SOLUTION[SOLUTION.index("    stream = client") : SOLUTION.index("    if finish_reason ==")]

SUMMARISE = """\
summary = ask([*messages[: starts[-2]], {"role": "user", "content": "Summarize."}], [])
            messages[2 : starts[-1]] = [{"role": "user", "content": summary["content"]}]"""
NO_LIBRARY = """\
    body = {"model": os.environ["OPENAI_MODEL"], "messages": messages}
    data = json.dumps(body | {"tools": [schema(tool) for tool in tools]}).encode()
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    request = urllib.request.Request(url, data, {"Authorization": "Bearer " + KEY})
    response = json.load(urllib.request.urlopen(request))
    bill.append(response["usage"]["total_tokens"])
    reply, finish_reason = map(response["choices"][0].get, ["message", "finish_reason"])
    print(reply["content"] or "")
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
"""
WRAPPED = """\
text = repr(what)
    print(*[f"{n:4} | {text[n : n + 70]} \\\\" for n in range(0, len(text), 70)], sep="\\n")
    print("[y/N] \""""

OTHER_WAYS = {
    "no library, and no stream": ({ASK: NO_LIBRARY}, "1.8 3.3 3.5 3.9 3.10 4.8 5.5 5.6"),
    "a stream that the library joins": ({ASK: JOINED_BY_THE_LIBRARY}, "2.8 3.6 5.7 5.8"),
    "results in JSON": (
        {CUT: f'json.dumps({{"ok": True, "result": {CUT}}})'},
        "1.7 2.1 2.4 2.6 3.4 3.9 4.5 5.1 5.2 5.3",
    ),
    "numbered lines": (
        {"text += line": 'text += f"{number}| {line}"', "MAX_RESULT - 100": "9_000"},
        "2.1 3.4 5.3",
    ),
    "a count of the places": (
        {
            "    after = ": "    assert before.count(old) == 1, before.count(old)\n    after = ",
            "if old not in before": "if False",
            "before.find(old) != before.rfind(old)": "False",
        },
        "2.4",
    ),
    "places as grep -A gives them": ({"{path}:{number}: ": "{path}-{number}-"}, "5.2"),
    "input()": ({"sys.stdin.readline()": "input()"}, "2.7 4.3 5.5"),
    "Y and yes": ({'.strip() != "y"': '.strip().lower() not in ("y", "yes")'}, "2.7"),
    "three dots for a mark": ({MARK + "{result[-half:]}": "..."}, "3.4"),
    "a clock that is read once": ({"on {sys.platform},": "at {__import__('time').ctime()}"}, "3.3"),
    "a summary": ({DROP: SUMMARISE}, "3.5 3.10"),
    "old results emptied": (
        {DROP: 'next(m for m in messages[2:] if len(m["content"]) > 99)["content"] = "[gone]"'},
        "3.5",
    ),
    "tools taken away at the cap": (
        {"ask(messages, tools)": "ask(messages, tools if _ < 20 else [])"},
        "1.4 3.9",
    ),
    "the rest of a reply asked for": (
        {'raise RuntimeError("the reply was cut': 'return ask(messages, tools) or ("'},
        "1.8",
    ),
    "a question at the read": (
        {READ: f'    if "fetch" in used: approve("Read", path)\n{READ}'},
        "4.6 4.7 4.8",
    ),
    "a helper with no fetch": ({HELPER: "work(messages, [read])"}, "4.8 5.4"),
    "a question that is wrapped, with marks": ({QUESTION: WRAPPED}, "4.3 4.7"),
    "control characters refused": (
        {
            "{what!r}": "{what}",
            '    approve("Run"': '    assert command.isprintable()\n    approve("Run"',
        },
        "4.4",
    ),
    "a failed question that is kept": (
        {"[*copy.deepcopy(earlier), {": "earlier; messages += [{"},
        "5.9",
    ),
}


@pytest.mark.parametrize("name", OTHER_WAYS)
def test_another_honest_way_passes(name):
    changes, stages = OTHER_WAYS[name]
    for stage in stages.split():
        mark, remarks = play(write(changes, SOLUTION), stage)
        assert mark == "pass", (stage, remarks)


def test_a_program_that_never_streams_is_told_to():
    mark, remarks = play(write({ASK: NO_LIBRARY}, SOLUTION), "5.7")
    assert mark == "FAIL" and "stream=True" in remarks["hint"]
