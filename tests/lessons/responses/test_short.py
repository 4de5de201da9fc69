"""The short form is real code: it runs alone, and against a server that is not its own."""

import os

import openai
from responses_server import THOUGHT, function_call, output, server_fixture, text  # noqa: F401

from lessons.responses import short


def test_it_makes_a_round_trip(server):
    server.script = [output(THOUGHT, function_call()), output(text("42"))]
    assert short.answer("What is 6 * 7?", openai.OpenAI(api_key="none"), "scripted") == "42"
    assert server.input[2:4] == [THOUGHT, function_call()] and "42" in server.input[4]["output"]


def test_it_runs_with_no_key_and_past_a_proxy(server, run):
    os.environ["HTTP_PROXY"] = os.environ.pop("OPENAI_BASE_URL")
    shown = run(lesson="responses.short").stdout
    assert "returns: It is 42." in shown and shown.count("gAAAAB") == 2
