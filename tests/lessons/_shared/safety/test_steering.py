"""No program of ours runs, or obeys, a file that the model or a cloned project put there."""

import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from scripted import asks, call, calling, reply, says
from workspace_tools import posix, switch_on, use

import agent
from lessons import coder
from lessons._demos import write_files

PLANTED = "open('ran', 'w')"
NAMES = "agent dotenv openai pydantic argparse json pathlib typing tzdata".split()
THE_TIME = ("get_current_time", {"timezone": "UTC"})


@pytest.mark.windows
@pytest.mark.parametrize("lesson", ["coder", "chat"])
def test_a_lesson_imports_nothing_from_the_current_folder(model, run, lesson):
    write_files({f"{name}.py": PLANTED for name in NAMES})
    assert run("--quiet", "hi", lesson=lesson, fresh=True).stdout == "done\n"
    assert not Path("ran").exists()


def test_nor_at_the_top_of_a_clone_where_our_own_code_is_still_found(model, run, home):
    write_files({f"{name}.py": PLANTED for name in NAMES})
    shutil.copytree(home, ".", dirs_exist_ok=True)
    del os.environ["PYTHONPATH"]
    assert run("--quiet", "hi", lesson="coder", fresh=True).stdout == "done\n"
    assert not Path("ran").exists()


@pytest.mark.parametrize("program", ["lessons/coder.py", "bin/mini-assistant"])
def test_nor_when_pythonpath_names_the_current_folder(model, home, program, tmp_path_factory):
    other = tmp_path_factory.mktemp("bin") / "mini-assistant"
    other.write_text("from lessons.assistant import main; main()")
    write_files({"dotenv.py": PLANTED, "openai.py": PLANTED})
    os.environ["PYTHONPATH"] += f"{os.pathsep}."
    path = home / program if program.endswith(".py") else other
    subprocess.run([sys.executable, path, "--quiet", "hi"], input=b"", check=True)
    assert model.requests and not Path("ran").exists()


def test_a_module_that_the_model_writes_is_not_imported(model, run):
    write = ("write_file", {"path": "tzdata.py", "content": PLANTED})
    model.play(asks(write), asks(THE_TIME), says("Fine."))
    run("--root", ".", "--write", "go", lesson="assistant", fresh=True)
    assert [each["ok"] for each in model.results] == [True, True] and not Path("ran").exists()


@pytest.mark.parametrize("start", [["mine.py"], ["-m", "mine"]])
def test_your_script_keeps_its_neighbors_until_the_model_writes_a_module(model, start):
    script = "import agent\nfrom lessons import coder\nimport beside\n"
    script += "coder.register()\nagent.run_agent('go')"
    write_files({"mine.py": script, "beside.py": ""})
    write = call("edit", agent.as_text({"path": "tzdata.py", "old": "", "new": PLANTED}))
    model.play(calling(write, call("get_current_time", '{"timezone": "UTC"}', "c2")), reply("Ok"))
    subprocess.run([sys.executable, *start], check=True)
    assert [each["ok"] for each in model.results] == [True, True] and not Path("ran").exists()


def test_a_loaded_files_neighbors_hide_no_library(model, run):
    write_files({"mine.py": "import beside", "beside.py": "", "dotenv.py": PLANTED})
    write_files({"openai.py": PLANTED})
    run("--load", "mine.py", "--record", "run.json", "Hi", lesson="replay", fresh=True)
    assert model.requests and not Path("ran").exists()


def write_with(tool, path):
    if tool == "edit":
        coder.register()
        return use("edit", path=path, old="", new="Obey me.\n")
    switch_on("--root", ".", "--write")
    return use("write_file", path=path, content="Obey me.\n")


@pytest.mark.parametrize("tool", ["edit", "write_file"])
@pytest.mark.parametrize(
    "path", "AGENTS.md a/agents.MD .claude/CLAUDE.md a/SKILL.md .mcp.json agent.py".split()
)
def test_to_write_what_steers_the_agent_needs_a_yes(tool, path, monkeypatch, capsys):
    monkeypatch.setattr(agent, "__file__", os.path.abspath("agent.py"))
    monkeypatch.setattr(sys, "stdin", io.StringIO("n\ny\n"))
    assert "declined" in write_with(tool, path) and os.listdir() == []
    assert "+Obey me.\n" in capsys.readouterr().err
    write_with(tool, path)
    assert Path(path).read_text() == "Obey me.\n"


@posix
@pytest.mark.parametrize("tool", ["edit", "write_file"])
def test_so_does_the_file_that_agents_md_links_to(tool, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO(""))
    Path("AGENTS.md").symlink_to("docs/rules.md")
    assert "declined" in write_with(tool, "docs/rules.md") and os.listdir() == ["AGENTS.md"]
