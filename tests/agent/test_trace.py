"""The trace as a person sees it."""

import os
import re
from pathlib import Path

from scripted import call, calling, reply

import agent


def test_on_a_terminal_a_result_is_shown_once_and_then_takes_one_row(model, terminal, home):
    search = """
def web_search(query):
    return [{"url": f"https://a.example/{n}", "snippet": "晴 word " * 30} for n in range(5)]
"""
    source = (home / "agent.py").read_text("utf-8").replace("# ==== 2.", f"{search}# ==== 2.")
    Path("agent.py").write_text(source, "utf-8")
    model.play(calling(call("web_search", '{"query": "a"}')), calling(), calling(), reply("done"))
    screen = terminal("hi", program=["agent.py"]).read()

    assert screen.count("https://a.example/4") == 1 and "Result of web_search" in screen
    assert screen.count('\x1b[32m  + {"role": "user"') == 1
    rows = re.sub(r"\x1b\[\d+m", "", screen).splitlines()
    results = [row for row in rows if '{"role": "tool"' in row]
    assert len(results) == 1 + 2 + 3 and max(len(row.encode("gbk")) for row in results) < 100


def test_in_a_pipe_a_result_is_whole_every_time(model, main):
    agent.TOOL_FUNCTIONS["calculate"] = lambda expression: "x" * 500
    model.play(calling(), calling(call("nope")), reply("done"))
    assert main("hi").stderr.count("x" * 500) == 3


def test_no_color_keeps_the_marks(terminal):
    os.environ["NO_COLOR"] = "1"
    screen = terminal("--demo").read()
    assert "\x1b" not in screen and screen.count('  + {"role": "user"') == 1


def test_a_pipe_gets_plain_text_and_the_growth_shows(run):
    trace = run("--demo").stderr
    sizes = [int(size) for size in re.findall(r"sending \d+ messages, (\d+) characters", trace)]
    assert "\x1b" not in trace and sizes[0] < sizes[1] < sizes[2]


def test_a_crash_in_your_tool_is_placed_for_you_and_not_for_the_model(model, main):
    def broken(expression):
        return {}["missing"]

    agent.TOOL_FUNCTIONS["calculate"] = broken
    model.play(calling(call()), reply("done"))
    assert f'{__file__}", line {broken.__code__.co_firstlineno + 1}, in broken' in main("hi").stderr
    assert model.results == [{"ok": False, "error": "KeyError: 'missing'"}]
