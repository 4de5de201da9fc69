"""A saved chat goes on when the server will not take its reasoning items back."""

import argparse
import io
import json
import sys
from pathlib import Path

import pytest
from responses_server import THOUGHT, function_call, output, server_fixture, text  # noqa: F401
from scripted import failure

import agent
from lessons import chat, responses

NEW_THOUGHT = THOUGHT | {"id": "rs_2", "encrypted_content": "sealed with the new key"}
SEALED = failure(400, "It could not be verified.", code="invalid_encrypted_content")
NOT_KEPT = failure(404, "Item with id 'rs_1' not found. Items are not persisted.")
UNPAIRED = failure(400, "Item 'fc_1' was provided without its required 'reasoning' item: 'rs_1'.")
FLAGS = ["--quiet", "--history", "chat.json"]


def after_a_change_of_key(refusal):
    """Refuse the old reasoning, and an id that points to it. Otherwise call a tool, then answer."""

    def respond(items):
        ids = [item.get("id") for item in items]
        if "rs_1" in ids:
            return refusal
        if "fc_1" in ids or "msg_1" in ids:
            return UNPAIRED
        if items[-1]["type"] == "function_call_output":
            return output(text("again"))
        return output(NEW_THOUGHT, function_call(f"c{len(items)}") | {"id": "fc_2"})

    return respond


@pytest.fixture
def talk(run, monkeypatch, capsys):
    """Type some lines into a lesson that resumes chat.json. Return its output and its errors."""

    def talk(lesson, typed):
        if lesson == "assistant":
            result = run(*FLAGS, "--responses", lesson=lesson, input=typed)
            assert result.returncode == 0
            return result.stdout, result.stderr

        def converse(first, ask, args):
            return chat.converse(first, responses.translating(ask), args)

        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed.encode())))
        parser = argparse.ArgumentParser()
        chat.add_flags(parser)
        assert agent.main(FLAGS, run=converse, parser=parser, needs_question=False) == 0
        return capsys.readouterr()

    return talk


@pytest.mark.parametrize("refusal", [SEALED, NOT_KEPT], ids=["400", "404"])
@pytest.mark.parametrize("lesson", ["chat", "assistant"])
def test_the_chat_goes_on_says_so_once_and_keeps_its_file(server, talk, lesson, refusal):
    first = [THOUGHT, text("Let me see.", id="msg_1", phase="commentary"), function_call()]
    server.script = [output(*first), output(text("one"))]
    talk(lesson, "a\n")
    before = json.loads(Path("chat.json").read_bytes())

    server.script = [after_a_change_of_key(refusal)]
    server.requests.clear()
    answers, notices = talk(lesson, "b\nc\n")
    assert answers.split() == ["again", "again"]
    assert notices.count("Going on without") == 1 and "Error" not in notices
    assert len(server.requests) == 1 + 4  # only the first was refused

    remark, call, result = server.input[2:5]
    assert remark == text("Let me see.", phase="commentary")
    assert call["call_id"] == result["call_id"] and "42" in result["output"]
    assert server.input.count(NEW_THOUGHT) == 2

    after = json.loads(Path("chat.json").read_bytes())
    assert after[: len(before)] == before and THOUGHT in after[2]["responses_items"]


def test_a_server_that_keeps_no_item_at_all_is_spoken_of_once(server, capsys):
    def respond(items):
        if any("id" in item for item in items):
            return NOT_KEPT
        thought = {"type": "reasoning", "id": f"rs_{len(items)}", "summary": []}
        return output(thought, function_call(f"c{len(items)}") if len(items) < 6 else text("42"))

    server.script = [respond]
    assert agent.run_agent("hi", ask=responses.connect()) == "42"
    assert capsys.readouterr().err.count("Going on without") == 1


@pytest.mark.parametrize("refusal, requests", [(SEALED, 3), (failure(404, "no such model"), 2)])
def test_a_refusal_that_this_does_not_cure_is_an_error(server, refusal, requests):
    server.script = [output(THOUGHT, function_call()), refusal]
    with pytest.raises(agent.AgentError, match="HTTP 40"):
        agent.run_agent("hi", ask=responses.connect())
    assert len(server.requests) == requests
