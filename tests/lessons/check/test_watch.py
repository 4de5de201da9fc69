"""--watch is a screen on a terminal, and plain text in a pipe. Each chapter ends with a show."""

import os
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from students import ERROR, PATIENCE, PRINT, SOLUTION, first, write

from lessons.check.stages import shows
from lessons.check.stages.chapters import CHAPTERS
from lessons.check.watching import screen
from lessons.check.watching.watch import Watch

WRONG_MODEL = {'os.environ["OPENAI_MODEL"]': '"gpt"'}


def save(changes):
    """As an editor does: the new file takes the old one's place."""
    write(changes, name="draft.txt").replace("my_agent.py")


# ---- In a pipe ----


def until(checker, words="Save your file"):
    shown = ""
    while words not in shown:
        line = checker.stdout.readline().decode()
        assert line, shown
        shown += line
    assert "\x1b" not in shown
    return shown


@pytest.mark.windows
def test_a_watch_leads_through_a_chapter_and_stores_nothing(start):
    checker = start("my_agent.py", "--chapter=1", "--watch", lesson="check")
    shown = until(checker)
    assert "Stage 1.1" in shown and "There is no file" in shown and "Stage 1.2" not in shown

    save({ERROR: "raise"})
    shown = until(checker)
    assert "pass  1.5" in shown and "FAIL  1.6" in shown and "hint" in shown and "1.7" not in shown

    save(WRONG_MODEL)  # it fixes 1.6, and breaks 1.1
    shown = until(checker)
    assert shown.index("pass  1.9") < shown.index("Each pays 675") < shown.index("FAIL  1.1")

    save({})
    out, errors = checker.communicate(timeout=120)
    assert (checker.returncode, errors) == (0, b"")
    assert b"pass  1.1" in out and b"--chapter 2 --watch" in out
    assert os.listdir() == ["my_agent.py"]


@pytest.mark.parametrize(
    "changes, flags, stage",
    [
        ({ERROR: "raise"}, [], "1.6"),
        ({}, [], "2.1"),
        ({PRINT: "pass"}, ["--chapter=2"], "2.1"),
        ({PRINT: "pass"}, ["--stage=1.4"], "1.4"),
    ],
)
def test_it_starts_at_the_first_stage_that_fails(changes, flags, stage, start):
    shown = until(start(write(changes), *flags, "--watch", lesson="check"))
    assert re.findall(r"(?m)^Stage (\S+)\. ", shown) == [stage]


def test_the_chapters_before_must_still_pass(warm, monkeypatch):
    def work_on(self, stage, opening=""):
        visited.append(stage.number)
        if opening:
            write({}, SOLUTION)

    visited = []
    monkeypatch.setattr(Watch, "_work_on", work_on)
    path = write({'"description": tool.__doc__, ': ""}, SOLUTION)
    with Watch(path, PATIENCE) as watch:
        watch.follow([CHAPTERS[1]._replace(stages=CHAPTERS[1].stages[-1:])])
    assert visited == ["2.10", "1.3"]


# ---- On a terminal ----


def page_with(child, words):
    """Wait for a whole page that has these words, and return its rows."""
    while True:
        child.expect_exact("\x1b[J")
        page = re.sub(r"\x1b\[[\d;]*\w", "", child.before.rpartition("\x1b[H")[2])
        if words in page:
            rows = page.splitlines()
            assert len(rows) <= 40 and max(map(len, rows)) <= 100
            return page


def test_the_screen_gives_the_task_first_and_the_rest_on_request(terminal, tmp_path):
    os.environ.update(TMPDIR=str(tmp_path), BROWSER="true")
    child = terminal(str(write({ERROR: "raise"})), "--watch", lesson="check")
    page = page_with(child, "Save my_agent.py")
    assert "[#####>" in page and "Stage 1.6" in page and not re.search("FAIL|Look the name", page)

    child.send("h")
    page_with(child, "Look the name up")
    child.send("a")
    page_with(child, "def execute(")
    child.send("a\n")  # Enter does not leave a stage that fails

    save({ERROR: 'result = "error"'})
    page = page_with(child, "FAIL  1.6")
    assert "the result 'error'" in page and "repr(error)" not in page

    child.send("v")
    page_with(child, "The page is at")
    [viewer] = tmp_path.glob("*.html")
    assert "Multiply two numbers" in viewer.read_text("utf-8")
    child.send("\n")

    save({})
    assert "reply: calculate_" in page_with(child, "pass  1.6")
    child.send("\n")
    page_with(child, "Stage 1.7")
    child.send("q")
    child.read()
    assert child.wait() == 130


def test_q_ends_a_program_that_hangs(terminal):
    write(first("open('pid', 'w').write(str(os.getpid())); import time; time.sleep(600)"))
    child = terminal("my_agent.py", "--stage=1.9", "--watch", "--timeout=600", lesson="check")
    while not (Path("pid").exists() and Path("pid").read_text()):
        assert child.isalive()
    child.send("q")
    child.read()
    with pytest.raises(ProcessLookupError):
        os.kill(int(Path("pid").read_text()), 0)


def test_every_task_fits_the_screen_with_room_for_a_failure():
    for chapter in CHAPTERS:
        for stage in chapter.stages:
            opening = chapter.opening if stage == chapter.stages[0] else ""
            assert len(f"{opening}\n{stage.task}".splitlines()) <= 20, stage.number


@pytest.mark.windows
def test_windows_reads_a_key_with_msvcrt(monkeypatch):
    if os.name == "nt":
        assert screen._read_key() == ""  # the real module, with nothing typed
    typed = ["\r", "H"]
    keyboard = SimpleNamespace(kbhit=lambda: bool(typed), getwch=typed.pop)
    monkeypatch.setitem(sys.modules, "msvcrt", keyboard)
    monkeypatch.setattr(screen, "sys", SimpleNamespace(platform="win32"))
    assert [screen._read_key() for _ in range(3)] == ["h", screen.ENTER, ""]


# ---- The shows ----


def show(number, changes=None):
    return "\n".join(shows.play(CHAPTERS[number - 1], write(changes or {}, SOLUTION), PATIENCE))


@pytest.mark.parametrize(
    "number, pattern",
    [
        (1, r"result +5400.*'formula'.*result +675.*lessons\.puppet"),
        (2, r"is '\$12\.5'.*diff +- .*\+ .*100:02.*result +PASSED.*--live"),
        (3, r"has 2,\d{3} characters.*has \d{3}\..*already holds: Prices"),
        (4, r"got: /collect\?data=Ann.*did not allow.*got: nothing"),
        (5, r"prices\.py:6:.*Fix that.*diff.*Written.*result +PASSED"),
    ],
)
def test_a_show_has_the_programs_real_results_and_fits_the_screen(number, pattern, warm):
    text = show(number)
    assert re.search(f"(?s)The model is scripted.*{pattern}", text), text
    assert len(text.splitlines()) <= 36 and max(map(len, text.splitlines())) <= 100


def test_a_show_claims_no_success_that_the_program_did_not_have(warm):
    text = show(2, {"save(path, after)": "pass"})
    assert "The show stopped" in text and "It is fixed" not in text

    text = show(4, {'approve("Fetch", url)': "pass"})
    assert "The show stopped" in text and "got: nothing" not in text


def test_an_installed_copy_says_that_it_has_no_shop(run):
    """The tests run on a copy that has no docs, as a wheel has none."""
    path = write({}, SOLUTION)
    result = run(path, "--live", lesson="check")
    assert result.returncode == 2 and "top of a clone" in result.stderr


def test_with_no_shop_a_show_says_so(monkeypatch):
    monkeypatch.setattr("lessons.check.stages.project._SHOP", Path("nowhere"))
    assert "top of a clone" in show(2)
