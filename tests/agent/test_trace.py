"""The trace as a person sees it."""

import os
import re

from scripted import call, calling, reply

import agent


def test_on_a_terminal_old_is_dim_and_new_stands_out(terminal):
    screen = terminal("--demo").read()
    assert screen.count('\x1b[32m  + {"role": "user"') == 1
    assert screen.count('\x1b[2m    {"role": "user"') == 2
    assert len(re.findall(r"\r\n\r\n.*\| Step \d/8", screen)) == 3
    assert "\x1b[1m(23 + 19) * 7 = 294" in screen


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
