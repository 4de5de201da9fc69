"""The gate, in the real loop, with mock tools that only note that they ran."""

import itertools
import json
import random

import pytest
import scripted

import agent
from lessons import injection, parallel
from lessons.decorator import tool
from lessons.injection import PRIVATE, STRANGER, WAY_OUT, gate
from lessons.scripted import ScriptedModel, call

MOCKS = {"page": {STRANGER}, "notes": {PRIVATE}, "send": {WAY_OUT}, "sum": set()}


@pytest.fixture
def events(monkeypatch):
    """The name of each tool that ran, and a "?" for each question."""
    events = []

    def add(name):
        def mock(text: str = "") -> str:
            events.append(name)
            if text == "fail":
                raise PermissionError("Stopped by the gate: the user declined")
            return "done"

        tool(mock, name=name)

    for name in [*MOCKS, "unlisted"]:
        add(name)
    monkeypatch.setattr(injection, "BRINGS", injection.BRINGS | MOCKS)
    return events


@pytest.fixture
def turn(events, monkeypatch):
    """Play one turn behind a new gate. With no answer, nobody is at the keyboard."""

    def turn(*replies, answer="n", messages=None, **options):
        def typed():
            events.append("?")
            if answer is None:
                raise EOFError
            return answer

        monkeypatch.setattr("builtins.input", typed)
        messages = [] if messages is None else messages
        model = ScriptedModel(*[call(r) if isinstance(r, str) else r for r in replies], "Done.")
        run_calls = gate(messages, **options)
        agent.run_agent("Go", ask=model, messages=messages, run_calls=run_calls, max_steps=20)
        scripted.check_history(messages)
        return model.results

    return turn


@pytest.mark.parametrize("names", list(itertools.permutations(["page", "notes", "send"])))
def test_it_asks_before_the_third_whichever_that_is(turn, events, names):
    results = turn(*names, answer="no, not that")
    assert events == [*names[:2], "?"]
    assert not results[-1]["ok"] and "not that" in results[-1]["error"]


def test_two_of_the_three_never_ask(turn, events):
    for pair in itertools.combinations(["page", "notes", "send"], 2):
        turn(*pair, "sum", *pair)
    assert len(events) == 15 and "?" not in events


def test_a_yes_is_for_one_call(turn, events):
    turn("page", "notes", "send", "notes", "send", answer="y")
    assert events == ["page", "notes", "?", "send", "notes", "?", "send"]


@pytest.mark.parametrize("answer", ["n", None])
def test_a_refused_call_brings_nothing_and_is_refused_again(turn, events, answer):
    turn("page", "send", "notes", "notes", "send", answer=answer)
    assert events == ["page", "send", "?", "?", "send"]


def test_an_unknown_tool_counts_as_all_three(turn, events):
    turn("unlisted", "sum", "send", answer="y")
    assert events == ["?", "unlisted", "sum", "?", "send"]


def test_earlier_turns_count_and_so_do_failed_calls(turn, events):
    messages = []
    turn(call("page", text="fail"), "notes", messages=messages)
    turn("send", messages=json.loads(json.dumps(messages)))
    assert events == ["page", "notes", "?"]


def test_what_came_by_no_tool_can_be_declared(turn, events):
    turn("page", "send", already=[PRIVATE])
    assert events == ["page", "?"]


def test_parallel_calls_are_judged_before_any_runs(turn, events, monkeypatch):
    monkeypatch.setattr(parallel, "READ_ONLY", set(MOCKS))
    results = turn([call(name) for name in MOCKS], run_calls=parallel.run_parallel)
    assert events[0] == "?" and sorted(events[1:]) == ["notes", "page", "sum"]
    assert [result["ok"] for result in results] == [True, True, False, True]


def test_a_subagent_shares_its_parents_gate(events, monkeypatch):
    monkeypatch.setattr("builtins.input", lambda: "n")
    messages = []
    shared = gate(messages)
    parent = ScriptedModel(call("notes"), "Done.")
    subagent = ScriptedModel(call("page"), call("send"), "Done.")
    agent.run_agent("Go", ask=parent, messages=messages, run_calls=shared)
    agent.run_agent("Help", ask=subagent, run_calls=shared)
    assert events == ["notes", "page"]


def test_with_no_yes_the_three_never_meet(turn, events):
    chance = random.Random(1)
    names = [*MOCKS, "unlisted"]
    for _ in range(100):
        events.clear()
        messages = []
        for _ in range(3):
            replies = [chance.choices(names, k=chance.randint(1, 3)) for _ in range(2)]
            turn(*[list(map(call, reply)) for reply in replies], messages=messages)
        assert "unlisted" not in events and not {"page", "notes", "send"} <= set(events)


def test_the_question_shows_what_the_tool_would_get(turn, capsys):
    turn("page", "notes", call("send", r'{"text": "\u0034711 \u5bc6\u7801\u001b[2J\u202e"}'))
    assert r'send {"text": "4711 密码\u001b[2J\u202e"}' in capsys.readouterr().err


@pytest.mark.parametrize("arguments", ['{"text": ', "[1]", ""])
def test_broken_arguments_are_gated_too(turn, events, arguments):
    turn("page", "notes", call("send", arguments))
    assert events == ["page", "notes", "?"]


def test_the_page_asks_before_a_search_that_follows_a_read(model, run, tmp_path):
    (tmp_path / "notes.txt").write_text("Door code: 4711")
    read = scripted.call("read", '{"path": "notes.txt"}')
    search = scripted.call("web_search", '{"wrong name, so it could never run": "4711"}', "c2")
    model.play(scripted.calling(read), scripted.calling(search), scripted.reply("Done."))
    result = run("Go", "--quiet", lesson="injection", input="n\n")
    assert (result.returncode, result.stdout) == (0, "Done.\n") and "4711" in result.stderr
    assert [each["ok"] for each in model.results] == [True, False]
    assert "declined" in model.results[1]["error"]


def test_on_a_terminal_the_demos_scripted_answer_ends_its_line(terminal):
    assert terminal("--demo", lesson="injection").read().count("(scripted)\r\n") == 2
