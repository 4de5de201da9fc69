"""What every program that works on private text does, with no flag and nobody at the keyboard."""

import io
import json
import os
import sys
from pathlib import Path

import pytest
from scripted import asks, call, calling, reply, says

import agent
from lessons._demos import write_files
from lessons._shared.safety.consent import ask_before_searches

# Stands in for the search library, and notes each query.
DDGS = """
class DDGS:
    def __init__(self, **options): pass
    def text(self, query, **options):
        open("searched", "a").write(query)
        return [{"title": "a", "href": "b", "body": "c"}]
"""
SEARCH = ("web_search", {"query": "PIN 4711"})


def replying(*replies):
    """Each reply is a text or one call, and is streamed if the request asks for that."""

    def as_asked(each):
        def respond(request):
            if isinstance(each, str):
                return says(each) if request.get("stream") else reply(each)
            return (
                asks(each) if request.get("stream") else calling(call(each[0], json.dumps(each[1])))
            )

        return respond

    return map(as_asked, replies)


@pytest.fixture(autouse=True)
def files(isolated, tmp_path_factory, home):
    library = tmp_path_factory.mktemp("library")
    exceptions = "class DDGSException(Exception): pass"
    write_files({library / "ddgs/__init__.py": DDGS, library / "ddgs/exceptions.py": exceptions})
    os.environ["PYTHONPATH"] += f"{os.pathsep}{library}"

    server = {"command": sys.executable, "args": [str(home / "lessons/mcp/server.py")]}
    history = [calling(call("read", id="old"))["choices"][0]["message"] | {"content": ""}]
    history.append({"role": "tool", "tool_call_id": "old", "content": "PIN 4711"})
    write_files(
        {
            "MEMORY.md": "- PIN 4711",
            "skills/a/SKILL.md": "---\ndescription: PIN 4711\n---",
            "servers.json": json.dumps({"mcpServers": {"mine": server}}),
            "chat.json": json.dumps([{"role": "user", "content": "Read"}, *history]),
        }
    )


@pytest.mark.parametrize(
    "program",
    [
        "memory",
        "skills --skills skills",
        "workspace --root .",
        "workspace --allow-host 127.0.0.1",
        "mcp --mcp servers.json",
        "chat --history chat.json",
        "assistant --root .",
        "assistant --skills skills",
        "assistant --history chat.json",
    ],
)
def test_with_private_text_a_search_needs_a_yes_and_no_answer_is_a_failure(model, run, program):
    lesson, *flags = program.split()
    if lesson == "mcp":
        pytest.importorskip("mcp")
    model.play(*replying(SEARCH, "Done."))
    result = run("--quiet", *flags, "Go", lesson=lesson)
    assert not Path("searched").exists() and "'PIN 4711'\nSend it?" in result.stderr
    assert result.returncode == 1 and "nobody was there" in result.stderr


@pytest.mark.parametrize("lesson", ["coder", "together", "subagent"])
def test_or_the_search_is_off(model, run, lesson):
    model.play(*replying(SEARCH, "Done."))
    run("--quiet", "Go", lesson=lesson, input="y\n")
    assert not Path("searched").exists() and "unknown tool" in model.results[0]["error"]


def test_it_is_off_for_piped_text(model, run):
    model.play(*replying(SEARCH, "Done."))
    run("--once", "Review this", lesson="assistant", input="+PIN 4711")
    assert not Path("searched").exists() and "unknown tool" in model.results[0]["error"]


def test_a_helper_has_no_search(model, run):
    model.play(*replying(("delegate", {"task": "Look"}), SEARCH, "Nothing.", "Done."))
    run("--quiet", "--root", ".", "Go", lesson="assistant")
    assert not Path("searched").exists() and "unknown tool" in json.dumps(model.requests[2])


def test_with_tools_of_your_own_a_search_needs_a_yes(model, run):
    write_files({"mine.py": ""})
    model.play(*replying(SEARCH, "Done."))
    run("--load", "mine.py", "--record", "run.json", "Go", lesson="replay")
    assert not Path("searched").exists() and "declined" in model.results[0]["error"]


@pytest.mark.parametrize("program, typed", [("chat", ""), ("assistant", ""), ("memory", "y\n")])
def test_a_plain_chat_searches_freely_and_so_does_a_yes(model, run, program, typed):
    model.play(*replying(SEARCH, "Done."))
    assert run("--quiet", "Go", lesson=program, input=typed).returncode == 0
    assert Path("searched").read_text() == "PIN 4711"


def test_two_pages_together_ask_once(monkeypatch):
    agent.TOOL_FUNCTIONS["web_search"] = lambda query: "found"
    monkeypatch.setattr(sys, "stdin", io.StringIO("y\n"))
    ask_before_searches()
    ask_before_searches()
    assert "found" in agent.execute_tool("web_search", '{"query": "a"}')


@pytest.mark.parametrize("lesson", ["coder", "together"])
@pytest.mark.parametrize("typed, status", [("", 1), ("n\n", 0)])
def test_a_command_with_nobody_there_is_a_failure_and_a_no_is_not(
    model, run, lesson, typed, status
):
    model.play(*replying(("run", {"command": "echo"}), "Done."))
    result = run("--quiet", "Go", lesson=lesson, input=typed)
    assert (result.returncode, result.stdout) == (status, "Done.\n")


@pytest.mark.windows
@pytest.mark.parametrize(
    "program", ["coder", "together", "subagent", "injection", "workspace --root ."]
)
def test_the_home_folder_is_refused(model, run, program):
    os.environ.update(HOME=os.getcwd(), USERPROFILE=os.getcwd())
    lesson, *flags = program.split()
    result = run(*flags, "Go", lesson=lesson)
    assert (result.returncode, model.requests) == (2, []) and "home folder" in result.stderr
