import json
import platform
from pathlib import Path

import pytest

import agent
from lessons import plan
from lessons._demos import write_files
from lessons.workspace.shell import SHELL


@pytest.fixture
def prompt(model, run):
    def prompt(*flags):
        assert run("--quiet", *flags, "hi", lesson="assistant").returncode == 0
        return model.messages[0]["content"]

    return prompt


def skill(name):
    return {f"skills/{name}/SKILL.md": f"---\ndescription: About {name}.\n---\nThe body."}


def test_with_no_root_it_is_the_agents_own(prompt):
    write_files({"AGENTS.md": "Use tabs."})
    assert prompt() == agent.SYSTEM_PROMPT


def test_with_a_root_it_is_for_coding(model, prompt):
    write_files({"app/AGENTS.md": "Use tabs."})
    text = prompt("--root", "app", "--shell")
    system = platform.system().replace("Darwin", "macOS")
    for part in [str(Path("app").resolve()), system, SHELL, "Use tabs.", plan.PROMPT]:
        assert part in text
    assert "cannot change files" in text and "cannot run" not in text
    assert "update_plan" in json.dumps(model.requests[0]["tools"])


def test_a_given_prompt_and_a_saved_one_are_used_exactly(prompt):
    write_files({"AGENTS.md": "Use tabs."})
    assert prompt("--root", ".", "--history", "chat.json", "--system", "Mine.") == "Mine."
    assert prompt("--root", ".", "--history", "chat.json") == "Mine."


def test_a_prompt_of_ours_follows_the_flags_and_files_of_today(prompt):
    write_files({"old/AGENTS.md": "Use tabs.", "new/CLAUDE.md": "Use spaces."})
    assert prompt("--history", "chat.json") == agent.SYSTEM_PROMPT
    assert "cannot change files" in prompt("--history", "chat.json", "--root", "old")
    flags = "--root new --write --shell".split()
    resumed = prompt("--history", "chat.json", *flags)
    assert resumed == prompt(*flags) and "Use spaces." in resumed and "cannot" not in resumed
    assert json.loads(Path("chat.json").read_bytes())[0]["content"] == resumed
    assert prompt("--history", "chat.json") == agent.SYSTEM_PROMPT


def test_a_resumed_chat_loses_the_skills_that_it_no_longer_has(prompt):
    pytest.importorskip("yaml")
    write_files(skill("open"))
    assert "About open." in prompt("--history", "chat.json", "--skills", "skills")
    assert prompt("--history", "chat.json") == agent.SYSTEM_PROMPT


def test_a_folder_with_no_skills_gets_a_warning(model, run):
    Path("empty").mkdir()
    assert "empty" in run("--quiet", "--skills", "empty", "hi", lesson="assistant").stderr


@pytest.mark.parametrize(
    "place, deny", [("app/", "AGENTS.md"), ("app/", "*.md"), ("", "../AGENTS.md")]
)
def test_a_denied_agents_file_is_not_read(prompt, place, deny):
    write_files({".git/HEAD": "", "app/a.py": "", f"{place}AGENTS.md": "Use tabs."})
    assert "Use tabs." in prompt("--root", "app", "--deny", "a.py")
    assert "Use tabs." not in prompt("--root", "app", "--deny", deny)


def test_a_skill_with_a_denied_file_is_left_out(model, prompt):
    pytest.importorskip("yaml")
    write_files(skill("open") | skill("shut") | skill("keyed") | {"skills/keyed/a.crt": ""})
    text = prompt("--root", ".", "--skills", "skills", "--deny", "skills/shut", "--deny", "*.crt")
    assert "About open." in text and text.count("About") == 1
    assert "load_skill" in json.dumps(model.requests[0]["tools"])


def test_a_rule_added_to_our_own_prompt_survives_a_resume(prompt):
    flags = ["--root", ".", "--history", "chat.json"]
    mine = prompt(*flags) + "\nNever touch db.py."
    assert prompt(*flags, "--system", mine) == mine == prompt(*flags)
    assert json.loads(Path("chat.json").read_bytes())[0] == {"role": "system", "content": mine}


def test_so_does_one_added_to_the_file_and_the_mark_is_never_sent(model, prompt):
    flags = ["--root", ".", "--history", "chat.json"]
    prompt(*flags)
    saved = json.loads(Path("chat.json").read_bytes())
    saved[0]["content"] += "\nNever touch db.py."
    Path("chat.json").write_text(json.dumps(saved))
    assert prompt(*flags).endswith("db.py.") and set(model.messages[0]) == {"role", "content"}
