"""The short form is real code: it works with a server that is not its own."""

from mcp_tools import (
    needs_sdk,
    no_server_is_left,  # noqa: F401
    old,
)

import agent
from lessons.mcp import short
from lessons.scripted import ScriptedModel, call

pytestmark = needs_sdk


def test_a_result_and_an_error_reach_the_model_from_a_tool_with_no_description():
    content = [{"type": "text", "text": "2"}]
    calls = [call("reply", content=content), call("reply", content=content, isError=True)]
    model = ScriptedModel(calls, "2")
    settings = old(pages=[["reply"]])
    with short.start([settings["command"], *settings["args"]]) as server:
        short.add_tools(server)
        agent.run_agent("How many r's are in berry?", ask=model)
    counted, failed = model.results
    assert counted == {"ok": True, "result": "2"} and not failed["ok"]
