"""The replay lesson: recording, playing, the `ask` for tests, and the stored format."""

import copy
import json
import os
import random
import re
import signal
import threading
from pathlib import Path

import pytest
from conftest import PROJECT
from scripted import call, calling, failure, reply

import agent
from lessons._shared.safety.lock import locked
from lessons._shared.terminal import run_program
from lessons.replay import Replay
from lessons.replay.__main__ import _SHIPPED
from lessons.replay.play import play

SAMPLE = PROJECT / "tests/data/recording.json"
QUESTION = "Calculate (23 + 19) * 7, then tell me the time in Shanghai"


def read(path):
    return json.loads(Path(path).read_bytes())


@pytest.fixture
def replay(run):
    return lambda *argv, **options: run(*argv, lesson="replay", **options)


@pytest.fixture
def record(replay, model):
    def record(*script, flags=()):
        model.play(*script)
        return replay("--record", "run.json", "六乘七？", "--quiet", *flags)

    return record


@pytest.fixture
def recorded(replay):
    """The demo, recorded by today's agent.py."""
    assert replay("--record", "demo.json", "--demo").returncode == 0
    return "demo.json"


# ---- Recording, and playing it back ----


@pytest.mark.windows
def test_the_file_holds_the_whole_run(record, model):
    script = [calling(), reply("四十二")]
    result = record(*script, flags=["--model", "m1", "--tools", "calculate", "--max-steps", "3"])
    assert (result.returncode, result.stdout) == (0, "四十二\n")
    assert "四十二" in Path("run.json").read_text("utf-8")
    assert read("run.json") == {
        "version": 1,
        "model": "m1",
        "max_steps": 3,
        "ending": {"status": 0, "text": "四十二"},
        "messages": [*model.messages, {"role": "assistant", "content": "四十二"}],
        "tools": model.requests[0]["tools"],
        "responses": script,
    }
    assert model.requests[0]["tools"] == agent.TOOL_SCHEMAS[:1]


@pytest.mark.parametrize(
    "status, script",
    [
        (0, [calling(call(id=""), call("no such", "{"), call()), reply("<think>a</think>\x1b42")]),
        (1, [failure(401, "who are you?")]),
        (1, [calling(), failure(400, "too long")]),
        (1, [calling(), reply("It i", finish="length")]),
        (3, [calling()]),
    ],
)
def test_a_run_plays_to_the_same_end_with_no_request(record, replay, model, status, script):
    live = record(*script, flags=["--max-steps", "3"])
    requests = len(model.requests)
    played = replay("run.json", "--quiet")
    assert (played.stdout, played.stderr) == (live.stdout, live.stderr)
    assert played.returncode == live.returncode == status
    assert len(model.requests) == requests


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_an_interrupted_run_is_saved(start, replay, model, name):
    ended = threading.Event()

    def interrupt(request):
        process.send_signal(getattr(signal, name))
        ended.wait(30)
        return reply("late")

    model.play(calling(), interrupt)
    process = start("--record", "run.json", "6 * 7?", lesson="replay")
    process.communicate(timeout=30)
    ended.set()
    played = replay("run.json")
    assert played.returncode == 130
    assert '"result": "42"' in played.stderr and "interrupted" in played.stderr


def test_ctrl_c_in_a_tool_is_saved_and_played(model):
    from lessons.replay.record import record

    def interrupted(timezone=""):
        raise KeyboardInterrupt

    agent.TOOL_FUNCTIONS["get_current_time"] = interrupted
    model.play(calling(call(), call("get_current_time", "{}", "c2")))
    with pytest.raises(KeyboardInterrupt):
        record(Path("run.json"), "Hi", agent.connect(), "m", list(agent.TOOL_FUNCTIONS), 8, "")
    with pytest.raises(agent.AgentError, match="interrupted in this call") as end:
        play(Path("run.json"), pause=False)
    assert end.value.status == 130


def test_the_file_holds_no_key(record, replay):
    key = os.environ["OPENAI_API_KEY"] = "sk-a-real-secret-0123"
    record(calling(call("calculate", json.dumps({key: key}))), reply(f"It is {key}"))
    assert key not in Path("run.json").read_text("utf-8")
    del os.environ["OPENAI_API_KEY"]
    assert replay("run.json").stdout == "It is [API key]\n"


def test_a_file_is_never_overwritten(record, model):
    Path("run.json").write_text("precious")
    result = record(reply("42"))
    assert (result.returncode, model.requests) == (2, [])
    assert "exists already" in result.stderr and Path("run.json").read_text() == "precious"


@pytest.mark.parametrize("argv", [["no/run.json", "Hi"], ["run.json", "Hi", "--tools", "clock"]])
def test_a_run_that_cannot_work_costs_nothing_and_leaves_nothing(replay, model, argv):
    result = replay("--record", *argv)
    assert (result.returncode, model.requests, os.listdir()) == (2, [], [])


# ---- Playing ----


def test_the_version_1_sample_plays(replay):
    result = replay(str(SAMPLE))
    assert (result.returncode, result.stdout) == (0, read(SAMPLE)["ending"]["text"] + "\n")
    assert "Step 3/8" in result.stderr and "run_agent()" in result.stderr


def test_playing_runs_no_tool_and_ignores_edits_to_the_agent(monkeypatch, capsys):
    ran = []
    monkeypatch.setattr(agent, "SYSTEM_PROMPT", "Speak like a pirate.")
    agent.TOOL_SCHEMAS[:] = [{"type": "function", "function": {"name": "roll_die"}}]
    agent.TOOL_FUNCTIONS["calculate"] = lambda **arguments: ran.append(arguments)
    del agent.TOOL_FUNCTIONS["get_current_time"]
    assert run_program(lambda: play(SAMPLE, pause=False), quiet=False) == 0
    out, trace = capsys.readouterr()
    assert (ran, out) == ([], read(SAMPLE)["ending"]["text"] + "\n")
    assert "pirate" not in trace and "roll_die" not in trace and "Do exact arithmetic" in trace


def test_step_waits_before_each_reply(terminal):
    child = terminal(str(SAMPLE), "--step", lesson="replay")
    for step in [1, 2, 3]:
        child.expect("Press Enter")
        assert f"Step {step}/8" in child.before and "final answer" not in child.before
        child.sendline()
    child.expect("final answer")


def test_ctrl_c_at_a_step_gives_nothing_away(terminal):
    child = terminal("invents", "--step", lesson="replay")
    child.expect("Press Enter")
    child.sendintr()
    assert "notice" not in child.before + child.read()


def test_step_goes_on_when_there_is_no_more_input(replay):
    assert replay(str(SAMPLE), "--step").returncode == 0


def test_every_shipped_recording_is_listed_and_plays(replay):
    listing = replay().stdout
    paths = sorted(PROJECT.glob("lessons/replay/*.json"))
    assert [path.stem for path in paths] == sorted(_SHIPPED)
    for path in paths:
        result = replay(path.stem)
        note, name = _SHIPPED[path.stem], read(path)["model"]
        assert re.search(f"{path.stem} +{re.escape(name)}", listing) and note[:30] not in listing
        assert " ".join(result.stderr.split()).endswith(f"What to notice: {note}")
        assert f"recording of {name}" in result.stderr and "SmolLM" in name
        assert result.returncode == read(path)["ending"]["status"]
        assert "web_search" not in path.read_text("utf-8")


@pytest.mark.parametrize(
    "old, new, said",
    [
        ('"version": 1', '"version": 2', "Update mini-agent"),
        ('"version": 1', '"version": "1"', '"version"'),
        ('"responses"', '"respones"', '"responses" is missing'),
        ('"max_steps": 8', '"max_steps": 2', "does not end as"),
        ('"max_steps": 8,', '"max_steps": 8', "line 5"),
        ('"max_steps": 8', '"max_steps": "8"', '"max_steps" must be a whole number'),
        ('"status": 0', '"status": 7', '"ending" > "status"'),
        ('"tool_call_id": "', '"tool_call_id": "x', "message 4 is the result of no call"),
        ('"status": 0', '"status": 3', "does not end as"),
        ("294", "295", "does not end as"),
        ("Asia/Shanghai", "Asia/Tokyo", "parts disagree"),
    ],
)
def test_a_damaged_file_exits_2(replay, old, new, said):
    Path("bad.json").write_text(SAMPLE.read_text("utf-8").replace(old, new, 1), "utf-8")
    result = replay("bad.json", "--quiet")
    assert (result.returncode, result.stdout) == (2, "")
    assert "bad.json" in result.stderr and said in result.stderr


def places(value):
    """Every container in some JSON, with each of its keys."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def test_any_damage_is_refused_or_leaves_the_answer_alone(capsys):
    chance = random.Random(1)
    sample = read(SAMPLE)
    for _ in range(300):
        recording = copy.deepcopy(sample)
        container, key = chance.choice(list(places(recording)))
        container[key] = chance.choice([None, 7, "", "x", [], [7], {}, {"x": 1}, "delete"])
        if container[key] == "delete":
            del container[key]
        Path("bad.json").write_text(json.dumps(recording))
        try:
            play(Path("bad.json"), pause=False)
        except agent.AgentError as error:
            assert error.status == 2 and "bad.json" in str(error)
        else:
            assert capsys.readouterr().out == sample["ending"]["text"] + "\n"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_notepad_saved_plays(replay, encoding):
    Path("run.json").write_text(SAMPLE.read_text("utf-8"), encoding, newline="\r\n")
    assert replay("run.json").returncode == 0


# ---- A recording as `ask` ----


def test_the_tools_run_for_real_and_the_clock_may_move(recorded):
    zones = []
    agent.TOOL_FUNCTIONS["get_current_time"] = lambda timezone: zones.append(timezone) or "later"
    answer = agent.run_agent(QUESTION, ask=Replay(recorded))
    assert (answer, zones) == (read(recorded)["ending"]["text"], ["Asia/Shanghai"])
    with pytest.raises(AssertionError, match="Request 3 differs"):
        agent.run_agent(QUESTION, ask=Replay(recorded, varying=[]))


def test_a_varying_tool_must_still_succeed(recorded):
    agent.TOOL_FUNCTIONS["get_current_time"] = lambda timezone: 1 / 0
    with pytest.raises(AssertionError, match=r"\n\+.*ZeroDivisionError"):
        agent.run_agent(QUESTION, ask=Replay(recorded))


def test_a_changed_result_is_shown(recorded):
    agent.TOOL_FUNCTIONS["calculate"] = lambda expression: "295"
    with pytest.raises(AssertionError, match=r"Request 2 differs(.*\n)+-.*294.*\n\+.*295"):
        agent.run_agent(QUESTION, ask=Replay(recorded))


def test_a_changed_question_prompt_or_schema_is_shown(recorded):
    def difference(question=QUESTION, **options):
        with pytest.raises(AssertionError, match="Request 1 differs") as raised:
            agent.run_agent(question, ask=Replay(recorded), **options)
        return str(raised.value)

    assert '"content": "Hello"' in difference("Hello")
    assert "Be brief." in difference(messages=[{"role": "system", "content": "Be brief."}])
    assert "web_search" in difference(tools=["calculate", "get_current_time"])
    agent.TOOL_SCHEMAS[0] = copy.deepcopy(agent.TOOL_SCHEMAS[0])
    agent.TOOL_SCHEMAS[0]["function"]["description"] = "Sums."
    assert '"description": "Sums."' in difference()


def test_an_edit_to_what_has_passed_already_is_shown(recorded):
    replay = Replay(recorded)

    def editing(messages):
        if len(messages) == 6:
            messages[2]["tool_calls"][0]["function"]["arguments"] = "{}"
        return replay(messages)

    with pytest.raises(AssertionError, match=r"Request 3 differs(.*\n)+-.*23 \+ 19"):
        agent.run_agent(QUESTION, ask=editing)


def test_made_up_ids_do_not_differ_but_a_longer_run_does(record):
    record(calling(call(id="")), flags=["--max-steps", "2"])
    with pytest.raises(agent.AgentError, match="No answer after 2"):
        agent.run_agent("六乘七？", ask=Replay("run.json"), max_steps=2)
    with pytest.raises(AssertionError, match="Request 3 was not recorded"):
        agent.run_agent("六乘七？", ask=Replay("run.json"))


def test_a_recorded_failure_is_raised_again(record):
    record(calling(), failure(400, "too long"))
    with pytest.raises(agent.AgentError, match="HTTP 400.*too long"):
        agent.run_agent("六乘七？", ask=Replay("run.json"))


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions")
def test_a_recording_is_for_its_owner_alone(model, run):
    assert run("--record", "mine.json", "hi", lesson="replay").returncode == 0
    assert os.stat("mine.json").st_mode & 0o777 == 0o600


@pytest.mark.parametrize("spelling", ["old field", "prefix", "reason", "thought"])
def test_a_recording_with_a_spelling_that_is_no_longer_read_still_plays(run, spelling):
    recording = json.loads((PROJECT / "tests/data/recording.json").read_bytes())
    first, *_, last = [response["choices"][0] for response in recording["responses"]]
    if spelling == "old field":
        first["message"]["function_call"] = first["message"].pop("tool_calls")[0]["function"]
    elif spelling == "prefix":
        function = first["message"]["tool_calls"][0]["function"]
        function["name"] = f"functions.{function['name']}"
    elif spelling == "reason":
        last["finish_reason"] = "all_done"
    else:
        last["message"]["content"] = f"Hm.</think>{last['message']['content']}"
    Path("old.json").write_text(json.dumps(recording))

    result = run("old.json", "--quiet", lesson="replay")
    assert (result.returncode, result.stdout) == (0, f"{recording['ending']['text']}\n")


def test_of_two_recordings_to_one_file_the_second_is_refused(replay, model):
    with locked(Path("run.json"), ""):
        result = replay("--record", "run.json", "Hi")
    assert (result.returncode, model.requests) == (2, []) and "Another run" in result.stderr
