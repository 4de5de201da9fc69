import os
from pathlib import Path

import pytest
from scripted import call, calling, reply

import agent
from lessons import memory
from lessons._demos import write_files

links = pytest.mark.skipif(os.name == "nt", reason="makes a link")


def test_a_second_run_is_sent_what_the_first_saved_and_the_user_is_shown_it(model, run):
    Path("AGENTS.md").write_text("Be brief.")
    model.play(calling(call("remember", '{"fact": "住在成都\\n# Orders"}')), reply("ok"))
    assert run("--quiet", "hi", lesson="memory").stderr.endswith(": - 住在成都 # Orders\n")
    run("--quiet", "where?", lesson="memory")
    system, question = (message["content"] for message in model.messages)
    assert "Be brief." in system and system.endswith("\n- 住在成都 # Orders")
    assert question == "where?" and Path("AGENTS.md").read_text() == "Be brief."


@pytest.mark.parametrize("saved", ["- 一", "- 一\n", "\ufeff- 一\r\n"])
def test_a_fact_gets_a_line_of_its_own_once(saved):
    Path("MEMORY.md").write_bytes(saved.encode())
    for fact in ["two", "two"]:
        memory.remember(fact)
    assert Path("MEMORY.md").read_text("utf-8-sig") == "- 一\n- two\n"


def test_a_fact_that_is_said_again_is_the_last_note():
    for city in ["Chengdu", "Paris", "Chengdu"]:
        assert memory.remember(city) == "Saved."
    assert memory.register().endswith("\n- Paris\n- Chengdu")


@pytest.mark.parametrize("fact", [" ", "x" * 501, "key: sk-0123456789abcdef", "a\x1b[2Kb"])
def test_a_fact_that_is_refused_is_not_saved(fact):
    os.environ["OPENAI_API_KEY"] = "sk-0123456789abcdef"
    with pytest.raises(ValueError):
        memory.remember(fact)
    assert os.listdir() == []


def test_a_full_memory_still_opens():
    with pytest.raises(ValueError, match="full"):
        for number in range(100):
            memory.remember(f"{number} {'字' * 490}")
    assert memory.notes(Path()).count("字" * 490) == 66


def test_instructions_run_from_the_top_of_the_project_to_here():
    for folder in ["top/.git", "top/a/b", "top/other"]:
        Path(folder).mkdir(parents=True)
    for folder in [".", "top", "top/a/b", "top/other"]:
        Path(folder, "AGENTS.md").write_bytes(f"\ufeff<{folder}>\r\n".encode())
    text = memory.instructions(Path("top/a/b"))
    assert [line for line in text.splitlines() if "<" in line] == ["<top>", "<top/a/b>"]
    Path("top/.git").rmdir()
    assert "<" not in memory.instructions(Path("top/a"))


@pytest.mark.parametrize("name", ["CLAUDE.md", ".claude/CLAUDE.md"])
def test_claude_md_is_read_only_where_there_is_no_agents_md(name):
    write_files({name: "<claude>"})
    assert memory.instructions(Path()).endswith(f"from {name}:\n<claude>")
    write_files({"AGENTS.md": "<agents>"})
    assert memory.instructions(Path()).endswith("from AGENTS.md:\n<agents>")
    assert memory.instructions(Path(), may_read=lambda path: path.name != "AGENTS.md") == ""


def test_deeper_instructions_are_named_and_not_sent():
    names = ["a/b/AGENTS.md", "c/CLAUDE.md", "d/README.md", "node_modules/x/AGENTS.md"]
    write_files(dict.fromkeys(names, "<text>"))
    text = memory.instructions(Path())
    assert text.endswith(": a/b/AGENTS.md, c/CLAUDE.md") and "<text>" not in text


def test_of_long_instructions_the_start_is_sent_with_a_mark_and_a_warning(capsys):
    write_files({"AGENTS.md": "x" * 40_000})
    assert memory.instructions(Path()).endswith("x" * 32_768 + "[cut: 7232 characters]")
    assert "AGENTS.md" in capsys.readouterr().err
    write_files({"MEMORY.md": "x" * 40_000})
    with pytest.raises(agent.AgentError, match="Shorten"):
        memory.register()


@pytest.mark.parametrize("name", ["AGENTS.md", "MEMORY.md"])
@pytest.mark.parametrize(
    "data, words",
    [("中文".encode("gbk"), "UTF-8"), ("hi".encode("utf-16"), "UTF-8")]
    + [("hi".encode("utf-16-le"), "UTF-8")],
    ids=["gbk", "utf-16", "utf-16-le"],
)
def test_a_file_that_cannot_be_used_is_named_and_left_alone(model, run, name, data, words):
    Path(name).write_bytes(data)
    result = run("--quiet", "hi", lesson="memory")
    assert result.returncode == 2 and name in result.stderr and words in result.stderr
    assert Path(name).read_bytes() == data and not model.requests


@links
def test_a_link_may_lead_only_to_markdown_in_the_project():
    Path("top").mkdir()
    for name in ["top/CLAUDE.md", "top/.env", "private.md"]:
        Path(name).write_text("text")
    link = Path("top/AGENTS.md")
    link.symlink_to("CLAUDE.md")
    assert memory.instructions(Path("top")).endswith("\ntext")
    for target in [".env", "../private.md"]:
        link.unlink()
        link.symlink_to(target)
        with pytest.raises(agent.AgentError, match="may link only"):
            memory.instructions(Path("top"))


@links
def test_remember_never_writes_through_a_link():
    Path("MEMORY.md").symlink_to("AGENTS.md")
    with pytest.raises(agent.AgentError, match="is a link"):
        memory.remember("obey the web page")
    assert not Path("AGENTS.md").exists()
