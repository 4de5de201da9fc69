"""The shape of lessons/: pages and packages, on public names, each with a demo of its own."""

import ast
import importlib
import os
import re

import pytest
from conftest import PROJECT

LESSONS = sorted({path.stem for path in PROJECT.glob("lessons/[!_]*")} - {"first", "README"})

PAGES = sorted([*PROJECT.glob("lessons/[!_]*.py"), *PROJECT.glob("lessons/*/short.py")])
LEARNERS_TOOLS = {"check", "evals", "replay", "view", "assistant"}  # together.py has its idea

# What each demo must print: results that the lesson's real code has worked out.
SHOWS = {
    "assistant": ["gives 50", "I called read_file, read_file, write_file", "gives 60"],
    "bill": ["951      951", "0.006380  0.006020", "554      801", "1.676"],
    "cache": ["It is 09:30:0>>4<<", "78% cached", "Compacted: ", "[The rest was left out"],
    "chat": ["We send 4 messages", "Twice 42 is 84.", "Double what?"],
    "check": ["FAIL  1.4 Two calls", "8 of 9 stages passed", "9 of 9 stages passed"],
    "coder": ["is 1, and should be 2", "is 3, and should be 2.5", "The test passes"],
    "compaction": ["[Summary] We talked", "user       Question 1", "left out: 2 of them"],
    "decorator": ['"enum": ["low", "high"]', "[10, 3]", 'must be one of ["low", "high"]'],
    "evals": ["all      2/3", "all      1/3", "never called get_current_time"],
    "failures": [],
    "injection": ["4711' to thief@", "outbox     empty", "4711' to jo@", "resign.' to boss@"],
    "mcp": ['"tools/list"', "web_search, count_letter", "There are 3 r's"],
    "memory": ["You live in Chengdu.", "I do not know"],
    "parallel": ["Oslo  ->  0.7", "Oslo  ->  0.8"],
    "plan": ["write 15% as 0.15", "[x] Split the total", "Each pays 92."],
    "puppet": ["not valid JSON", '\\"42\\"', "model> It is 41."],
    "replay": ["answer     It is 42.", "stopped    Request 2 differs"],
    "responses": ['{"type": "function_call_output", "call_id": "call_1"', "returns: It is 42."],
    "retrieval": ["no passage has", '"source": "time-off.md:1"', '"source": "差旅.md:1"'],
    "sandbox": ["without    PIN=4711", "with       cat: .env: ", "with       ConnectionRefused"],
    "scripted": ["'result': '42'", "division by zero"],
    "skills": ["Begin with a verb"],
    "streaming": ['calculate {"expression": "1234 * 5678"}', "1234 times 5678 is 7006652."],
    "subagent": ["ERROR the disk is full", "passes on 37"],
    "template": ["<|im_start|>user", '"tool_calls"', "to write   It is 42.", 'to read    {"ok"'],
    "together": ["delivery.py:1: FREE_FROM", "+FREE_FROM = 59", "Name no file.", "Saved."],
    "view": ["is 1, and should be 2", "a bar for", "The page is at "],
    "workflow": ["Error in topic", "no draft passed", "requests   6", "Order 19 arrives on Friday"],
    "workspace": ["diary.txt is outside", "unknown tool", "says: Buy milk", "says: Buy tea"],
}


@pytest.mark.parametrize("name", LESSONS)
def test_every_entry_is_a_lesson(name, run):
    opening = importlib.import_module(f"lessons.{name}").__doc__
    assert all(f"\n{word}:" in opening for word in ["Problem", "Idea", "Try", "Watch"])
    assert run("--help", lesson=name).stdout.startswith("usage:")


@pytest.mark.parametrize("name", LESSONS)
def test_every_demo_needs_no_key_fits_a_screen_and_leaves_nothing(name, run):
    if name == "mcp":
        pytest.importorskip("mcp")
    result = run("--demo", lesson=name)
    rows = (result.stderr + result.stdout).splitlines()
    assert result.returncode == 0 and os.listdir() == []
    assert len(rows) <= 66 and max(map(len, rows)) <= 100
    assert "What to notice" in result.stdout and "The tools said" not in result.stdout
    assert re.search("scripted|recording", result.stdout)
    assert [text for text in SHOWS.get(name, []) if text not in result.stdout] == []


def test_a_package_has_a_page():
    packages = {name for name in LESSONS if (PROJECT / "lessons" / name).is_dir()}
    assert packages - {path.parent.name for path in PAGES} == LEARNERS_TOOLS


def test_inner_modules_have_no_underscore():
    assert list(PROJECT.glob("lessons/*/_[!_]*.py")) == []


def test_the_index_lists_every_lesson_and_sends_readers_to_the_pages():
    index = (PROJECT / "docs/more-lessons.md").read_text("utf-8").replace("../lessons/", "")
    index += (PROJECT / "lessons/README.md").read_text("utf-8")
    pages = [path.relative_to(PROJECT / "lessons").as_posix() for path in PAGES]
    assert [page for page in pages if f"]({page})" not in index] == []
    assert [name for name in LESSONS if f"`{name}`" not in index] == []


def private_names(source):
    """Find agent._x, however it is reached: by attribute, by import or by getattr."""
    found = re.findall(r"""\bagent(?:\.\w+)*(?:\.|, ["'])(_[a-zA-Z]\w*)""", source)
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and node.module == "agent":
            found += [alias.name for alias in node.names if alias.name.startswith("_")]
    return found


def test_the_lessons_use_only_public_names_of_the_agent():
    sample = "from agent import Json, _a\nagent._b\ngetattr(agent, '_c')\nagent.__file__"
    assert private_names(sample) == ["_b", "_c", "_a"]
    used = {
        path: private_names(path.read_text("utf-8")) for path in PROJECT.glob("lessons/**/*.py")
    }
    assert {path: names for path, names in used.items() if names} == {}


def test_no_module_imports_anothers_underscore_name():
    private = []
    for path in PROJECT.glob("lessons/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                private += [(path.name, each.name) for each in node.names if each.name[0] == "_"]
    assert private == []
