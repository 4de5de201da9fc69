"""What the page shows, in a real Chromium. Without one these skip, unless NEEDS_BROWSER is set."""

import json
import os
import random
import shutil
from pathlib import Path

import pytest
from scripted import call, calling, reply

from lessons.view.page import write_page
from lessons.view.saved import show_file, show_run

PAGE = Path("run.html")
TOOLS = [{"type": "function", "function": {"name": "calculate", "description": "Do sums."}}]
FLAGS = ["--disable-gpu", "--disable-quic"]  # Playwright turns off the background networking


@pytest.fixture(scope="module")  # no longer: its event loop would get in the way of other tests
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        (pytest.fail if os.environ.get("NEEDS_BROWSER") else pytest.skip)("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def visit(browser):
    """Open run.html. No page may raise an error, break its policy, or ask for anything else."""
    tabs = []
    faults = []

    def visit(step="", **options):
        address = Path("run.html").resolve().as_uri()
        tab = browser.new_page(**{"locale": "en-US"} | options)
        tabs.append(tab)
        tab.set_default_timeout(10_000)
        tab.on("pageerror", faults.append)
        tab.on("dialog", faults.append)
        tab.on("console", lambda message: faults.append(message.text))
        tab.on("request", lambda sent: sent.url.startswith(address) or faults.append(sent.url))
        tab.goto(f"{address}#{step}")
        return tab

    visit.faults = faults
    yield visit
    for tab in tabs:
        tab.close()
    assert faults == []


def says(role, text):
    return {"role": role, "content": text}


def turn(id, text, **arguments):
    """A reply with one call, and that call's result."""
    asking = {"role": "assistant", "tool_calls": [call(arguments=json.dumps(arguments), id=id)]}
    return [asking, {"role": "tool", "tool_call_id": id, "content": text}]


def whole(message, tokens=None):
    usage = {"usage": {"prompt_tokens": tokens, "completion_tokens": 5}} if tokens else {}
    return {"choices": [{"message": message}], **usage}


def write(*exchanges, **facts):
    write_page(PAGE, "", [({"messages": sent}, response) for sent, response in exchanges], **facts)


def texts(tab, selector):
    return tab.locator(selector).all_text_contents()


def open_all(tab):
    """Opening a row may draw more rows."""
    tab.evaluate("""() => {
        for (let row; (row = document.querySelector("details:not([open])")); ) {
            row.open = true;
            row.dispatchEvent(new Event("toggle"));
        }
    }""")


START = [says("system", "Be brief."), says("user", "Go")]
DONE = says("assistant", "Done")


def test_a_real_recording(run, visit, home):
    assert run("fixes-a-bug", "--out", PAGE, lesson="view").returncode == 0
    tab = visit()
    assert texts(tab, ".size") == ["420", "487", "801", "885"]
    assert "2,593 tokens sent in all" in tab.inner_text("header")
    assert "65% had been sent before" in tab.inner_text("#growth")  # 420 + 487 + 801
    assert "all that the model read" in tab.inner_text("footer")
    stack, new = (tab.locator(part).nth(2).bounding_box() for part in (".stack", ".stack .new"))
    assert new["height"] / stack["height"] == pytest.approx((801 - 487) / 801, abs=0.01)

    tab.locator(".bar").nth(1).click()
    assert texts(tab, ".message.old:not([open]) b") == ["tools", "system", "user"]
    assert texts(tab, ".message.new[open] b") == ["assistant", "tool"]
    assert texts(tab, "del") == ["-     return numbers[middle]"]
    assert texts(tab, "ins")[0] == "+     numbers.sort()"
    assert texts(tab, ".result pre") == ["Edited. Now run the tests."]

    open_all(tab)
    saved = json.loads((home / "lessons/replay/fixes-a-bug.json").read_bytes())
    request, response = map(json.loads, texts(tab, ".raw pre"))
    assert (request["messages"], request["tools"]) == (saved["messages"][:4], saved["tools"])
    assert response == saved["responses"][1]


def test_the_demo_fails_edits_and_passes_by_keyboard(run, visit):
    run("--demo", "--out", PAGE, lesson="view")
    tab = visit()
    assert "scripted" in tab.inner_text(".caveat") and texts(tab, ".bar.failed b") == ["1", "5"]
    assert "FAILED: median" in tab.inner_text(".result.failed")
    seen = []
    for key in ["ArrowLeft", "ArrowRight", "End", "ArrowRight", "ArrowLeft"]:
        tab.keyboard.press(key)
        seen.append(tab.inner_text("#position").split()[1])
    assert seen == ["1", "2", "8", "8", "7"] and tab.url.endswith("#7")
    assert texts(tab, ".result:not(.failed) pre") == ["PASSED\nExit status 0"]

    for _ in range(6):  # past the language, the theme, the bars, back and forward, to the tools
        tab.keyboard.press("Tab")
    tab.keyboard.press("Enter")
    assert "Return a file's text." in tab.inner_text(".tools .inside")


def test_a_phone_in_chinese_and_the_dark(visit):
    messages = START + [each for n in range(400) for each in turn(f"c{n}", "x" * 300)]
    Path("chat.json").write_text(json.dumps([*messages, says("user", "Still there?")]))
    show_file(PAGE, Path("chat.json"))
    tab = visit(400, locale="zh-CN", color_scheme="dark", viewport={"width": 360, "height": 640})
    assert tab.inner_text("#position") == "第 400 步，共 400 步"
    assert tab.locator(".request .message").count() == 5
    assert tab.evaluate("document.documentElement.scrollWidth") == 360
    assert tab.evaluate("Object.keys(CHINESE).sort()") == tab.evaluate(
        "Object.keys(ENGLISH).sort()"
    )

    scheme = "getComputedStyle(document.body).colorScheme"
    assert tab.evaluate(scheme) == "dark"
    tab.click("#theme")
    tab.click("#language")
    assert tab.evaluate(scheme) == "light" and "in characters" in tab.inner_text(".caveat")
    assert texts(tab, ".result pre") == ["x" * 300]
    assert tab.inner_text(".later") == "1 later message with no reply"


def test_a_subagent_leaves_and_the_parent_gets_its_own_result(visit):
    parent = START + turn("c1", "the report")
    child = [says("user", "Look"), *turn("c1", "a whole file", path="a")]  # the same id
    write(
        (parent[:2], whole(parent[2], 100)),
        (child[:1], whole(child[1], 20)),
        (child, whole(DONE, 500)),
        (parent, whole(DONE, 130)),
    )
    tab = visit()
    assert texts(tab, ".bar.jump b") == ["2", "4"] and texts(tab, ".result pre") == ["the report"]
    tab.click("#next")
    assert texts(tab, ".gone .preview") == ["Be brief.", "Go"]
    assert texts(tab, ".result pre") == ["a whole file"]
    tab.keyboard.press("End")
    assert "not continue step 3. It goes back to the messages of step 1" in tab.inner_text(
        ".notice"
    )
    assert tab.evaluate("steps.map(step => step.newSize)") == [100, 20, 480, 30]


def test_compaction_shows_what_went_and_what_stayed(visit):
    first, second, third = (turn(name, f"result {name}") for name in "abc")
    write(
        (START + first + second, whole(third[0])),
        ([*START, says("user", "A summary"), *second, *third], whole(DONE)),
    )
    tab = visit(2)
    assert "compaction" in tab.inner_text(".notice")
    assert texts(tab, ".gone .preview") == ["calculate {} ", "result a"]
    assert texts(tab, ".request > .new .preview") == ["A summary", "calculate {} ", "result c"]
    tab.click("#previous")
    assert texts(tab, ".result pre") == ["result c"]


def test_results_find_their_calls_by_id_even_if_the_ids_were_replaced(visit):
    asked = calling(call(id=""), call(id=""), reasoning_content="Two sums.")
    sent_back = {"role": "assistant", "tool_calls": [call(id="a"), call(id="b")]}
    results = [turn("b", '{"n": 12345678901234567891}')[1], turn("a", "Error: no")[1]]
    write((START, asked), ([*START, sent_back, *results], calling()))
    tab = visit()
    assert texts(tab, ".result pre") == ["Error: no", "12345678901234567891"]
    assert texts(tab, ".result.failed pre") == ["Error: no"]
    assert texts(tab, ".reasoning p") == ["Two sums."]
    tab.click("#next")
    assert "No later request" in tab.inner_text(".result")


def test_each_kind_of_failure_is_red_and_named(visit):
    failures = [{"error": "HTTP 429: slow"}, reply("Half", "length"), reply(""), {"a": 1}, None]
    write(*[(START, response) for response in failures], ending={"status": 130})
    tab = visit()
    assert tab.locator(".bar.failed").count() == 5
    assert texts(tab, ".size")[:2] == ["≈11", "11"]
    for said in ["HTTP 429: slow", "truncated (length)", "is empty", "no reply", "No response"]:
        assert said in texts(tab, ".fault")[0]
        tab.keyboard.press("ArrowRight")
    assert "status 130" in texts(tab, ".fault")[1] and "same messages" in tab.inner_text(".notice")


def test_a_run_with_no_request(visit):
    write()
    assert "OPENAI_BASE_URL" in visit().inner_text(".fault")


def test_a_diff_gives_back_both_texts(visit):
    write()
    chance = random.Random(1)
    pairs = [["".join(chance.choices("ab\n\n", k=12)) + "." for _ in "12"] for _ in range(200)]
    diffs = visit().evaluate("pairs => pairs.map(pair => diff(...pair))", pairs)
    for pair, lines in zip(pairs, diffs, strict=True):
        assert ["\n".join(line for sign, line in lines if sign != no) for no in "+-"] == pair


def test_hostile_text_stays_text_in_every_field(visit):
    key = os.environ["OPENAI_API_KEY"] = "sk-a-real-secret-0123"
    tags = '<!--<script>alert(1)</script></style>"><img src=x onerror=alert(1)>$run${script}'
    evil = f"{tags}\u202e\x1b\0\ud83d\u2028\U000e0041{key}"
    shown = tags + r"\u202e\u001b\u0000\ud83d\u2028\udb40\udc41[API key]"
    calls = [call(evil, json.dumps({evil: evil, "old": evil, "new": "x"}), evil)]
    response = reply(evil, evil, reasoning_content=evil, tool_calls=calls) | {"error": {evil: evil}}
    tools = [{"function": {"name": evil, "description": evil, "parameters": {evil: evil}}}]
    start = [says(evil, evil), says("user", [{"text": evil}])]
    later = [*start, response["choices"][0]["message"], turn(evil, evil)[1]]
    requests = [{"model": evil, "tools": tools, "messages": each} for each in (start, later, [])]
    ending = {"status": 1, "text": evil}
    write_page(PAGE, evil, [(request, response) for request in requests], ending=ending)
    assert key not in PAGE.read_text("utf-8")

    tab = visit()
    assert tab.title() == shown
    for selector in ["h1", ".remark", ".reasoning p", ".call code", ".call dt", ".result pre"]:
        assert texts(tab, selector) == [shown]
    for _ in requests:
        open_all(tab)
        assert tab.locator("img, script, style").count() == 3  # our own
        assert not set(tab.inner_text("body")) & set("\u202e\x1b\0\ufffd\u2028\U000e0041")
        tab.keyboard.press("ArrowRight")


def test_the_policy_stops_other_scripts_and_every_load(visit, model):
    write((START, reply("Hi")))
    intruders = f'<script>document.title = "ran"</script><img src="{model.url}">'
    PAGE.write_text(PAGE.read_text("utf-8") + intruders, "utf-8")
    tab = visit()
    assert tab.title() == "Go"
    assert tab.evaluate("url => fetch(url).catch(() => 'refused')", model.url) == "refused"
    for directive in ["script-src", "img-src", "connect-src"]:
        assert directive in str(visit.faults)
    visit.faults.clear()


def test_any_shape_can_be_drawn(visit):
    chance = random.Random(2)

    def damaged(value):
        if chance.random() < 0.12:
            return chance.choice([None, 7, "", "x", [], [None], {}, True, float("nan"), 10**30])
        if isinstance(value, dict):
            return {name: damaged(item) for name, item in value.items()}
        return list(map(damaged, value)) if isinstance(value, list) else value

    messages = START + turn("c1", '{"ok": true, "result": [{"a": 1}]}', old="a", new="b")
    requests = [
        {"tools": damaged(TOOLS), "messages": list(map(damaged, messages))} for _ in range(150)
    ]
    write_page(PAGE, "", [(request, damaged(whole(messages[2], 9))) for request in requests])
    tab = visit()
    drawn = tab.evaluate("""steps.map(step => {
        current = step;
        drawStep();
        for (const row of document.querySelectorAll("details")) {
            row.open = true;
            row.dispatchEvent(new Event("toggle"));
        }
        return document.querySelector(".request .raw pre").textContent;
    })""")
    expected = json.loads(json.dumps(requests), parse_constant=str)
    assert list(map(json.loads, drawn)) == expected


def test_each_message_is_stored_once():
    sizes = []
    for steps in (0, 40, 400):
        turns = [each for n in range(steps) for each in turn(f"c{n}", f"file {n};" * 50)]
        show_run(PAGE, {"messages": [*START, *turns, DONE], "tools": TOOLS})
        sizes.append(PAGE.stat().st_size)
    assert 9 < (sizes[2] - sizes[0]) / (sizes[1] - sizes[0]) < 12
    page = PAGE.read_text("utf-8")
    assert page.count("file 7;" * 50) == page.count("Do sums.") == 1
