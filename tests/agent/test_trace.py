"""The trace as a person sees it."""

import os
import re
import unicodedata

from scripted import call, calling, reply

import agent


def width(row):
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in row)


def test_on_a_terminal_old_is_dim_and_new_stands_out(terminal):
    screen = terminal("--demo").read()
    assert screen.count('\x1b[32m  + {"role": "user"') == 1
    assert screen.count('\x1b[2m    {"role": "user"') == 2
    assert len(re.findall(r"\r\n\r\n.*\| Step \d/8", screen)) == 3
    assert "\r\n\r\n\x1b[1m(23 + 19) * 7 = 294" in screen


def test_no_color_keeps_the_layout_and_long_lines_wrap_under_their_indent(model, terminal):
    os.environ["NO_COLOR"] = "1"
    screen = terminal("很长的问题" * 60).read()
    rows = screen.splitlines()
    assert "\x1b" not in screen and max(map(width, rows)) <= 100
    assert all(row.startswith("  ") for row in rows if "问" in row) and screen.count("问") == 60


def test_a_pipe_gets_plain_text_and_the_growth_shows(run):
    trace = run("--demo").stderr
    sizes = [int(size) for size in re.findall(r"sending \d+ messages, (\d+) characters", trace)]
    assert "\x1b" not in trace and sizes[0] < sizes[1] < sizes[2]


def test_a_crash_in_your_tool_is_placed_for_you_and_not_for_the_model(model, main):
    def broken(expression):
        return {}["missing"]

    agent.TOOL_FUNCTIONS["calculate"] = broken
    model.play(calling(call()), reply("done"))
    assert f"{__file__}:{broken.__code__.co_firstlineno + 1}, in broken()" in main("hi").stderr
    assert model.results == [{"ok": False, "error": "KeyError: 'missing'"}]
