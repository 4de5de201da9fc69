"""The short form is real code: it runs alone, and inside the real loop."""

import sys

from conftest import PROJECT
from mcp_tools import (
    needs_sdk,
    no_server_is_left,  # noqa: F401
)
from scripted import call, calling, reply

import agent
from lessons.mcp import short

pytestmark = needs_sdk


def test_it_runs_with_no_key(run):
    shown = run(lesson="mcp.short").stdout
    assert "scripted" in shown and '"tools/list"' in shown and '"tools/call"' in shown
    assert shown.endswith("answer: There are 3.\n")


def test_a_result_and_an_error_reach_the_model(model):
    good = call("count_letter", '{"text": "berry", "letter": "r"}')
    bad = call("count_letter", '{"text": "berry", "letter": "rr"}', "c2")
    model.play(calling(good, bad), reply("2"))
    with short.start([sys.executable, str(PROJECT / "lessons/mcp/server.py")]) as server:
        short.add_tools(server)
        agent.run_agent("How many r's are in berry?")
    counted, failed = model.results
    assert counted == {"ok": True, "result": "2"} and not failed["ok"]
