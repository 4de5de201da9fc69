"""The five pages in one run, and each of them on a list of messages that is the caller's."""

import io
import json
import sys
from pathlib import Path

import pytest
from scripted import calling, reply

import agent
from lessons import coder, memory, plan, retrieval, sandbox, subagent
from lessons._demos import write_files
from lessons.scripted import ScriptedModel, call


def offered(request):
    return {schema["function"]["name"] for schema in request["tools"]}


@pytest.mark.parametrize("flags", [[], ["--skills", "skills"]])
def test_one_prompt_and_one_set_of_tools(model, run, flags):
    write_files({"AGENTS.md": "Be brief.", "skills/a/SKILL.md": "---\ndescription: Use it.\n---"})
    script = [calling(call("remember", fact="A fact.")), calling(call("delegate", task="Look"))]
    model.play(*script, reply("Found."), reply("Done."))
    assert run("--quiet", *flags, "Go", lesson="together").stdout == "Done.\n"

    prompt = model.messages[0]["content"]
    assert all(part in prompt for part in [coder.SYSTEM_PROMPT, plan.PROMPT, "Be brief."])
    tools = offered(model.requests[0])
    assert {"edit", "run", "remember", "update_plan", "delegate"} < tools
    assert ("load_skill" in tools) == ("- a: Use it." in prompt) == bool(flags)
    assert "web_search" not in tools and offered(model.requests[2]) == {"search", "read"}
    assert Path("MEMORY.md").read_text() == "- A fact.\n"


@pytest.mark.parametrize(
    "register", [coder.register, sandbox.register, lambda: retrieval.register(".")]
)
def test_once_a_page_offers_your_files_a_web_search_asks_first(monkeypatch, register):
    write_files({"notes.md": "Private."})
    sent = []
    agent.TOOL_FUNCTIONS["web_search"] = lambda query: sent.append(query)
    monkeypatch.setattr(sandbox, "prepare", lambda project: "")  # so that it needs no bubblewrap
    monkeypatch.setattr(sys, "stdin", io.StringIO("n\ny\n"))
    register()
    assert "declined" in agent.execute_tool("web_search", {"query": "Private."})
    agent.execute_tool("web_search", {"query": "tea"})
    assert sent == ["tea"]


RUNS = {
    "call edit": lambda ask, **options: coder.work("hi", ask, **options),
    "call remember": lambda ask, **options: memory.run_with_memory("hi", ask=ask, **options),
    "call update_plan": lambda ask, **options: plan.run_with_plan("hi", ask=ask, **options),
    "delegate": lambda ask, **more: subagent.run_with_helpers("hi", tools=[], ask=ask, **more),
}


@pytest.mark.parametrize("words", RUNS)
@pytest.mark.parametrize("start", [[], [{"role": "system", "content": "Mine."}]])
def test_a_list_of_your_own_gets_the_paragraph_once_and_keeps_the_turns(words, start):
    coder.register()
    messages = list(start)
    for _ in range(2):
        RUNS[words](ScriptedModel("Done."), messages=messages)
    assert [each["role"] for each in messages] == ["system", *["user", "assistant"] * 2]
    assert json.dumps(messages).count(words) == 1
    assert messages[0]["content"].startswith("Mine.") == bool(start)
