import contextvars
import json
import os
import signal
import subprocess
import sys
import threading

import pytest
from scripted import call, calling, reply

import agent
from lessons.parallel import run_parallel


def searches(*queries):
    return [call("web_search", json.dumps({"query": query}), query) for query in queries]


def test_searches_overlap_keep_their_order_and_fail_alone(model):
    finished = {query: threading.Event() for query in "abcd"}

    def search(query):  # each can end only after the next has, so all four must be running
        assert query == "d" or finished[chr(ord(query) + 1)].wait(10)
        finished[query].set()
        return 1 / 0 if query == "b" else query

    agent.TOOL_FUNCTIONS["web_search"] = search
    model.play(calling(*searches(*"abcd")), reply("done"))
    agent.run_agent("hi", run_calls=run_parallel)
    assert [result.get("result") for result in model.results] == ["a", None, "c", "d"]


def test_any_other_tool_runs_alone_in_its_place_on_the_main_thread():
    log = []
    agent.TOOL_FUNCTIONS["web_search"] = lambda query: log.append(query[0])
    agent.TOOL_FUNCTIONS["change"] = lambda: log.append(threading.current_thread().name)
    calls = [*searches("a1", "a2"), call("change", ""), call("change", ""), *searches("b1", "b2")]
    assert len(list(run_parallel(calls))) == 6
    assert log == ["a", "a", "MainThread", "MainThread", "b", "b"]


def test_a_tool_sees_its_callers_context_variables():
    user = contextvars.ContextVar("user")
    user.set("Li")
    agent.TOOL_FUNCTIONS["web_search"] = lambda query: user.get()
    assert [json.loads(each)["result"] for each in run_parallel(searches(*"ab"))] == ["Li", "Li"]


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
def test_ctrl_c_ends_a_run_whose_tool_hangs(model):
    program = """if True:
        import os, sys, threading, agent
        from lessons import parallel
        def hang(query):
            os.write(1, b"hanging\\n")  # print could still hold its lock when the signal comes
            threading.Event().wait()
        agent.TOOL_FUNCTIONS["web_search"] = hang
        sys.exit(agent.main(["--quiet", "hi"], run=parallel._run))"""
    model.play(calling(*searches("a")))
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"hanging\n"
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
        finally:
            process.kill()
