"""A failure shows its cause, costs no more marks than it should, and gets no wrong hint."""

import re

import pytest
from students import FIRST, KEEP, PATIENCE, SOLUTION, SPLIT, first, play, write

from lessons.check.running import report
from lessons.check.stages.chapters import CHAPTERS, STAGES

VARIABLES = "OPENAI_BASE_URL, OPENAI_API_KEY and OPENAI_MODEL"


def advice(path, stage="1.2"):
    mark, remarks = play(path, stage)
    assert mark == "FAIL"
    return f"{remarks['why']} {remarks['hint']}"


def failures(path, chapters=CHAPTERS):
    verdicts = report.full(path, PATIENCE, chapters).verdicts
    return {number: each.remarks for number, each in verdicts.items() if each.mark != "pass"}


@pytest.mark.parametrize("use", ["json.dumps(messages)", 'messages[-1]["role"]', "reply.get('a')"])
def test_the_librarys_reply_taken_for_a_dict(use, warm):
    path = write({"append(reply.to_dict())": f"append(reply); {use}"}, FIRST)
    assert "reply.to_dict()" in advice(path)


def test_a_misspelled_field_of_the_reply_is_only_a_crash(warm):
    path = write({"not reply.tool_calls:": "not reply.toolcalls:"}, FIRST)
    assert re.fullmatch(r"That is a crash.* line \d+ of my_agent.py\.", advice(path))


def test_a_cap_of_8_costs_one_mark(warm):
    failed = failures(write({"MAX_STEPS = 25": "MAX_STEPS = 8"}, SOLUTION))
    assert list(failed) == ["2.2"] and "at its cap" in failed["2.2"]["why"]


def test_a_fixed_model_costs_one_mark(warm):
    path = write({"model=MODEL": 'model="gpt-4o"'}, SOLUTION)
    failed = failures(path, CHAPTERS[:2])
    assert list(failed) == ["1.1"] and failed["1.1"]["came"] == "the model 'gpt-4o'"


@pytest.mark.parametrize(
    "change, came, hint",
    [
        ({'"name": "calculate"': '"name": "calc"'}, "calc(expression)", "calculate is missing"),
        ({'"properties"': '"propertys"'}, "calculate()", '"properties": {"expression"'),
    ],
)
def test_a_tool_that_is_misspelled(change, came, hint):
    remarks = play(write(change), "1.2").remarks
    assert remarks["came"] == f"an offer of {came}" and hint in remarks["hint"]


@pytest.mark.parametrize("line", ["import mine.tools", "from . import tools"])
def test_a_program_that_is_part_of_a_package(line):
    write({}, "", "mine/tools.py")
    said = advice(write(first(line), name="mine/my_agent.py"))
    assert "started as a script" in said and not re.search("pip|argv", said)


@pytest.mark.parametrize(
    "line",
    [
        'os.environ["OPENROUTER_API_KEY"]',
        'if not os.getenv("OPENROUTER_API_KEY"): raise RuntimeError("OPENROUTER_API_KEY is unset")',
        'if not os.getenv("OPENROUTER_API_KEY"): sys.exit("No key")',
    ],
)
def test_another_providers_variable(line):
    assert VARIABLES in advice(write(first(line)))


@pytest.mark.parametrize("change", [first("breakpoint()"), {SPLIT: f"breakpoint(); {SPLIT}"}])
def test_a_breakpoint(change, monkeypatch):
    monkeypatch.delenv("PYTHONBREAKPOINT", raising=False)
    assert "puppet --run" in advice(write(change))


@pytest.mark.parametrize("error", ["{error}", "{error!r}"])
def test_a_slip_that_the_programs_own_try_has_caught(error):
    path = write({SPLIT: "re.split(expression)", "{error}": error})
    assert "an error in your own code" in advice(path)


def test_a_crash_never_gets_the_hint_of_a_stage():
    path = write({KEEP: "mesages.append(reply)"})
    assert len({advice(path, number) for number in STAGES if number < "2"}) == 1


def test_the_first_failure_is_whole_and_one_with_the_same_cause_is_a_line():
    noisy = f"{KEEP}; print('to out', step); print('to err', file=sys.stderr); 1 / (1 - step)"
    crash_at_two_calls = {KEEP: f"{noisy} if reply.get('tool_calls') else 0"}
    text = report.full(write(crash_at_two_calls), PATIENCE, CHAPTERS[:2]).text
    first_failure = " ".join(text[text.index("FAIL  1.5") : text.index("FAIL  1.6")].split())
    assert re.search(
        r"expected .+ came .+ why .+ hint .+ exchange request 1.+ new user: Multiply.+ reply: "
        r"calculate .+ new tool: \d+ .+ stdout to out 0 to out 1 stderr .+ZeroDivisionError",
        first_failure,
    )
    assert text.count("exchange") == 1 and "read is missing" in text


def test_one_cause_is_told_once(warm):
    text = report.full(write({"read, edit, ": "read, "}, SOLUTION), PATIENCE, CHAPTERS[1:2]).text
    assert text.count("hint") == 1
    assert re.findall(r"FAIL  (\S+) .*: the same cause as 2.4\n", text) == [
        "2.5",
        "2.6",
        "2.7",
        "2.8",
    ]


def test_a_failure_shows_no_frame_of_a_library_and_no_filler(warm):
    remarks = play(write({KEEP: "json.loads('{')"}), "1.2").remarks
    assert "my_agent.py" in remarks["stderr"] and "decoder.py" not in remarks["stderr"]

    remarks = play(write({"{load(name)}": "{load(name)[:2000]}"}, SOLUTION), "3.1").remarks
    assert "[numbers]" in remarks["expected"]
    assert not re.search(r"(\d{3} ){9}", " ".join(remarks.values()))
