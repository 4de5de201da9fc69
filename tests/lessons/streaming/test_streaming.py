import itertools
import json
import os
import threading

import pytest
from scripted import Raw, call, calling, chunk, event, failure, reply, says, stream

import agent
from lessons.streaming import chunks, stream_agent, streamed
from lessons.streaming.printer import Printer

DONE = stream(chunk(content="do"), chunk(content="ne"))
HEAD, ONE, TWO = '{"expression": ', '"1"}', '"2"}'
NAME = "calculate"


def piece(index, arguments, name=None, id=None, **extra):
    fragment = {"id": id, "function": {"name": name, "arguments": arguments}, **extra}
    return chunk(tool_calls=[fragment if index is None else {"index": index, **fragment}])


def two_calls(i, j, **again):
    first, second = piece(i, HEAD, NAME, "a"), piece(j, HEAD, NAME, "b")
    return [first, piece(i, ONE, **again), second, piece(j, TWO, **again)]


def observed(model, *script):
    model.play(*script)
    events = []
    assert stream_agent("hi", lambda *event: events.append(event)) == "done"
    return events


SHAPES = {
    "standard": two_calls(0, 1),
    "index missing": two_calls(None, None),
    "index starts at 1": two_calls(1, 2),
    "index always 0": two_calls(0, 0),
    "name repeated": two_calls(0, 1, name=NAME),
    "empty continuations": two_calls(0, 1, name="", id="", type=""),
    "null continuations": two_calls(0, 1, type=None),
    "a new id on every continuation": two_calls(0, 1, id="other"),
    "name split": [piece(0, "", "calc", "a"), piece(0, HEAD + ONE, "ulate"), *two_calls(0, 1)[2:]],
    "interleaved": [two_calls(0, 1)[i] for i in (0, 2, 1, 3)],
    "all repeated, no index": [
        piece(None, text, NAME, id) for id, text in zip("aabb", [HEAD, ONE, HEAD, TWO], strict=True)
    ],
    "objects": [piece(0, {"expression": "1"}, NAME, "a"), piece(1, {"expression": "2"}, NAME, "b")],
    "each piece holds all so far": [
        piece(index, text, NAME, id)
        for index, id, end in [(0, "a", ONE), (1, "b", TWO)]
        for text in [HEAD[:4], HEAD, HEAD + end, HEAD + end]
    ],
    "the whole call again": [*two_calls(0, 1), piece(0, HEAD + ONE, NAME, "a")],
    "the whole call again, with no id": [*two_calls(0, 1), piece(1, HEAD + TWO, NAME)],
    "the whole call again, under another index": [
        *two_calls(0, 1),
        piece(2, HEAD + ONE, NAME, "a"),
    ],
    "the arguments again, respaced": [*two_calls(0, 1), piece(1, '{"expression":"2"}')],
    "{} first": [piece(0, "{}", NAME, "a"), *two_calls(0, 1)],
    "{} last": [*two_calls(0, 1), piece(1, "{}")],
    "the whole message at the end": [
        *two_calls(0, 1),
        calling(call(NAME, HEAD + ONE, "a"), call(NAME, HEAD + TWO, "b")),
    ],
    "no choices": [{"choices": []}, *two_calls(0, 1), {"choices": None}],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_calls_are_assembled(model, shape):
    observed(model, stream(*SHAPES[shape]), DONE)
    expected = [call(NAME, HEAD + ONE, "a"), call(NAME, HEAD + TWO, "b")]
    if shape == "the arguments again, respaced":  # the later spelling is the one that is kept
        expected[1] = call(NAME, '{"expression":"2"}', "b")
    assert model.messages[2]["tool_calls"] == expected
    assert [result["result"] for result in model.results] == ["1", "2"]


@pytest.mark.parametrize("index", [None, 0])
def test_whole_calls_with_no_ids_stay_apart(model, index):
    observed(model, stream(piece(index, HEAD + ONE, NAME), piece(index, HEAD + TWO, NAME)), DONE)
    assert [result["result"] for result in model.results] == ["1", "2"]


def test_reasoning_and_provider_fields_are_rebuilt_and_sent_back(model):
    signature = {"extra_content": {"google": {"thought_signature": "abc"}}}
    detail = {"type": "reasoning.text", "index": 0, "text": "ha"}
    thought = chunk(role="assistant", reasoning_content="ha", reasoning_details=[detail])
    pieces = [piece(0, HEAD, NAME, "a", **signature), piece(0, ONE, **signature)]
    observed(model, stream(thought, thought, chunk(reasoning_content=None, x=""), *pieces), DONE)
    assert model.messages[2] == {
        "role": "assistant",
        "content": "",
        "x": "",
        "reasoning_content": "haha",
        "reasoning_details": [detail | {"text": "haha"}],
        "tool_calls": [call(NAME, HEAD + ONE, "a", **signature)],
    }


def test_events_come_in_order(model):
    first = stream(chunk(reasoning="hm"), chunk(content="So"), *two_calls(0, 1))
    events = observed(model, first, DONE)
    assert " ".join(kind for kind, _ in events) == (
        "reasoning text fragment fragment fragment fragment reply call call result result "
        "text text reply end"
    )
    assert events[7] == ("call", call(NAME, HEAD + ONE, "a"))
    assert events[10][1] == {"tool_call_id": "b", "content": '{"ok": true, "result": "2"}'}
    assert model.requests[0].keys() == {"model", "messages", "tools", "stream"}


HALF = chunk(content="The ans")
USAGE = {"usage": {"prompt_tokens": 5, "completion_tokens": 2}}


@pytest.mark.parametrize("ending", [b"data: [DONE]\n\n", {"choices": [], **USAGE}, chunk() | USAGE])
def test_a_stream_that_closes_properly_needs_no_finish_reason(model, ending):
    first = stream(*two_calls(0, 1), ending, finish=None)
    observed(model, first, stream(chunk(content="done"), ending, finish=None))
    assert len(model.results) == 2


def test_text_that_the_last_chunk_repeats_comes_once(model):
    pieces = [chunk(content="do"), chunk(content="ne"), reply("done")]
    events = observed(model, stream(*pieces, finish=None))
    assert [data for kind, data in events if kind == "text"] == ["do", "ne"]


@pytest.mark.parametrize(
    "line, limit",
    [(event(HALF), "50 chunks"), (b":" + b"x" * 99_999 + b"\n\n", "100 MB")],
    ids=["chunks", "bytes"],
)
def test_an_endless_stream_meets_a_limit(model, monkeypatch, line, limit):
    monkeypatch.setattr(chunks, "_MAX_CHUNKS", 50)
    model.play(Raw(itertools.repeat(line), content_type="text/event-stream"))
    with pytest.raises(agent.AgentError, match=limit):
        stream_agent("hi", lambda *_: None)


@pytest.mark.parametrize("size", [1, 2, 3, 7, 99])
@pytest.mark.parametrize(
    "text, reasoning, answer",
    [
        ("\n<think>a <b></think>\n\nc <think>", "a <b>", "c <think>"),
        ("<thin air\u2028>", "", "<thin air\u2028>"),
        ("<", "", "<"),
    ],
)
def test_think_tags_are_reasoning_however_they_are_split(model, size, text, reasoning, answer):
    model.play(stream(*(chunk(content=text[i : i + size]) for i in range(0, len(text), size))))
    events = []
    assert stream_agent("hi", lambda *event: events.append(event)) == answer
    assert "".join(data for kind, data in events if kind == "reasoning") == reasoning
    assert "".join(data for kind, data in events if kind == "text") == answer


@pytest.mark.parametrize(
    "response, words",
    [
        (stream(finish=None), "nothing came"),
        (stream(b"data: [DONE]\n\n", finish=None), "nothing came"),
        (stream(), "No answer"),
        (stream(HALF, finish=None), "ended early"),
        (stream(HALF | USAGE, HALF | USAGE, finish=None), "ended early"),
        (stream(HALF, finish="aborted"), "truncated"),
        (stream(*two_calls(0, 1), finish="length"), "token limit"),
        (stream(HALF, finish="length"), "truncated"),
        (stream(HALF, {"error": {"message": "overloaded"}}), "overloaded"),
        (stream(b'event: error\ndata: {"message": "oops"}\n\n', finish=None), "oops"),
        (stream(HALF, b"data: {broken\n\n"), "{broken"),
        (stream(HALF, b"data: 5\n\n"), "ended early"),
        (stream(chunk(tool_calls="x")), "ended early"),
        (stream(piece(0, "{}", name=5)), "ended early"),
        (Raw([event(HALF)], 200, "text/event-stream", {"Content-Length": 9999}), "Connection"),
        (Raw(b"<html>Hi", 200, "text/html"), "<html>Hi"),
        (failure(200, "no credit"), "no credit"),
        (failure(401, "who?"), "Check the key"),
    ],
)
def test_a_broken_stream_is_an_error(model, response, words):
    model.play(response)
    events = []
    with pytest.raises(agent.AgentError) as raised:
        stream_agent("hi", lambda *event: events.append(event))
    assert words in str(raised.value) and events[-1] == ("error", raised.value)


def test_a_server_that_does_not_stream_still_works(model):
    assert ("text", "done") in observed(model, calling(), reply("done"))


def test_the_command_prints_text_as_it_arrives_and_once(model, start):
    shown = threading.Event()

    def pieces():
        yield from map(event, [chunk(reasoning_content="think"), chunk(content="first")])
        yield event(chunk("stop", content=" second" if shown.wait(30) else " too late"))
        yield event({"choices": [], "usage": {"prompt_tokens": 5, "completion_tokens": 2}})

    model.play(stream(*two_calls(0, 1)), Raw(pieces(), content_type="text/event-stream"))
    process = start("hi", lesson="streaming")
    assert os.read(process.stdout.fileno(), 5) == b"first"
    shown.set()
    out, err = process.communicate()
    assert (out.splitlines(), process.returncode) == ([b" second"], 0)
    assert b"think" in err.splitlines() and b"5 in, 2 out" in err


@pytest.mark.parametrize("size", range(1, 12))
def test_a_key_is_hidden_however_it_is_split(capsys, size):
    os.environ["OPENAI_API_KEY"] = "sk-secret-s"
    text, printer = "is sk-secret-s\r\n\x1b sk-", Printer()
    for i in range(0, len(text), size):
        printer("text", text[i : i + size])
    printer("reply", {})
    assert capsys.readouterr().out == "is [API key]\n\\u001b sk-\n"


def test_the_printer_can_show_each_call_in_one_row(capsys):
    os.environ["COLUMNS"] = "41"
    Printer(show_calls=True)("call", call(NAME, '{"expression":\n "1 + 2 + 3 + 4 + 5 + 6"}'))
    assert capsys.readouterr() == ("", '> calculate {"expression": "1 + 2 + 3...\n')


@pytest.mark.parametrize("lesson", "streaming parallel workspace chat responses assistant".split())
def test_lessons_share_the_flags_and_errors(run, lesson):
    result = run("hi", lesson=lesson)
    assert result.returncode == 2 and "OPENAI_API_KEY" in result.stderr


def test_the_step_cap_holds(model, run):
    model.play(stream(chunk(tool_calls=[call()])))
    assert run("--max-steps", "2", "hi", lesson="streaming").returncode == 3
    assert len(model.requests) == 2 and json.loads(model.messages[3]["content"])["ok"]


def told(model, text, size):
    """Return the reasoning and the text that one reply of a named model is reported as."""
    pieces = [text[i : i + size] for i in range(0, len(text), size)]
    model.play(stream(*(chunk(content=piece) | {"model": "m"} for piece in pieces)))
    events = []
    stream_agent("hi", lambda *event: events.append(event))
    return tuple("".join(d for k, d in events if k == kind) for kind in ("reasoning", "text"))


@pytest.mark.parametrize("size", [1, 3, 99])
def test_a_lone_closing_tag_is_part_of_the_answer_every_time(model, size):
    text = "It ends with\n</think>\n\non a line of its own."
    assert told(model, text, size) == told(model, text, size) == ("", text)


@pytest.mark.parametrize(
    "cached", [{"prompt_tokens_details": {"cached_tokens": 4}}, {"prompt_cache_hit_tokens": 4}]
)
@pytest.mark.parametrize("where", ["last", "first"])
def test_the_cached_count_comes_through(model, cached, where):
    usage = USAGE["usage"] | cached
    first = usage | {"completion_tokens": 0} if where == "first" else None
    last = usage if where == "last" else USAGE["usage"] | dict.fromkeys(cached)
    model.play(stream(HALF | {"usage": first}, {"choices": [], "usage": last}, finish=None))
    response = streamed(agent.connect(), lambda *_: None)([{"role": "user", "content": "hi"}])
    assert response["usage"] == usage


def test_groqs_channel_is_not_sent_back(model):
    calls = [{"index": 0, **call()}]
    model.play(stream(chunk(channel="analysis", reasoning="Hm", tool_calls=calls)), says("Done."))
    stream_agent("Hi", lambda *_: None)
    assert "channel" not in model.messages[2] and model.messages[2]["reasoning"] == "Hm"
