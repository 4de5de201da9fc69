"""Only a call offers a tool, and no run inherits an earlier one's."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from scripted import calling, reply

import agent
from lessons import coder, memory, plan, subagent, together, workflow
from lessons.scripted import ScriptedModel, call

RUNS = {
    "coder": lambda ask: coder.work("Go", ask),
    "together": lambda ask: together.work("Go", ask),
    "memory": lambda ask: memory.run_with_memory("Go", ask=ask),
    "plan": lambda ask: plan.run_with_plan("Go", ask=ask),
    "subagent": lambda ask: subagent.run_with_helpers("Go", tools=["calculate"], ask=ask),
    "workflow": lambda ask: workflow.run_as_agent("Go", ask=ask),
}


def tables():
    return list(agent.TOOL_SCHEMAS), dict(agent.TOOL_FUNCTIONS)


def test_no_import_changes_the_tables():
    program = """if True:
        import importlib, pkgutil, agent, lessons
        before = list(agent.TOOL_SCHEMAS), dict(agent.TOOL_FUNCTIONS)
        for module in pkgutil.walk_packages(lessons.__path__, "lessons."):
            if not module.name.endswith("__main__") and ".mcp." not in module.name:
                importlib.import_module(module.name)
                assert (agent.TOOL_SCHEMAS, agent.TOOL_FUNCTIONS) == before, module.name
                print(module.name)"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stderr, "lessons.sandbox" in done.stdout) == ("", True)


@pytest.mark.parametrize("name", RUNS)
def test_a_run_leaves_the_tables_as_it_found_them_even_if_it_fails(name):
    Path("MEMORY.md").write_text("- private, so a search must ask first")
    before = tables()
    assert RUNS[name](ScriptedModel("Done.")) == "Done." and tables() == before
    with pytest.raises(agent.AgentError):
        RUNS[name](ScriptedModel(""))
    assert tables() == before


def test_a_run_that_ends_first_takes_no_tool_from_one_on_another_thread():
    before, second_began, first_began = tables(), threading.Event(), threading.Event()

    def first_reply(_):
        first_began.set()
        second_began.wait(60)
        return "Done."

    def second_reply(_):
        second_began.set()
        first.result(60)
        return call("update_plan", steps=[])

    with ThreadPoolExecutor(1) as threads:
        first = threads.submit(RUNS["plan"], ScriptedModel(first_reply))
        first_began.wait(60)
        RUNS["plan"](model := ScriptedModel(second_reply, "Done."))
    assert model.results[0]["ok"] and tables() == before


def test_load_honors_a_files_list_of_tools(model, run):
    Path("mine.py").write_text('TOOLS = ["calculate"]')
    model.play(calling(), reply("Done."))
    run("--load", "mine.py", "--record", "run.json", "Go", lesson="replay")
    assert [each["function"]["name"] for each in model.requests[0]["tools"]] == ["calculate"]
