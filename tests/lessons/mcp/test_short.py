"""The short form is real code: it runs alone, and with a server that is not its own."""

from mcp_tools import (
    needs_sdk,
    no_server_is_left,  # noqa: F401
    old,
)

import agent
from lessons.mcp import short
from lessons.scripted import ScriptedModel, call

pytestmark = needs_sdk


def test_it_runs_with_no_key(run):
    shown = run(lesson="mcp.short").stdout
    assert "scripted" in shown and '"tools/list"' in shown and '"tools/call"' in shown
    assert shown.endswith("answer: There are 3.\n")


def test_a_result_and_an_error_reach_the_model():
    content = [{"type": "text", "text": "2"}]
    calls = [call("reply", content=content), call("reply", content=content, isError=True)]
    model = ScriptedModel(calls, "2")
    settings = old(pages=[[{"name": "reply", "description": "Sends back what it is given"}]])
    with short.start([settings["command"], *settings["args"]]) as server:
        short.add_tools(server)
        agent.run_agent("How many r's are in berry?", ask=model)
    counted, failed = model.results
    assert counted == {"ok": True, "result": "2"} and not failed["ok"]
