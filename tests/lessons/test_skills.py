import json
import os
import re
import sys
from pathlib import Path

import pytest
from scripted import call, calling, reply

import agent
from lessons import skills

GOOD = "---\nname: good\ndescription: Use it.\n---\nThe body.\n"


def save(text, folder="good"):
    Path("skills", folder).mkdir(parents=True, exist_ok=True)
    data = text if isinstance(text, bytes) else text.encode()
    Path("skills", folder, "SKILL.md").write_bytes(data)


def listed():
    return skills.register([Path("skills")]).splitlines()[1:]


def test_a_body_is_sent_only_once_it_is_asked_for(model, run):
    save(GOOD)
    save("---\ndescription: Another.\n---\nNever needed.", "other")
    model.play(calling(call("load_skill", '{"name": "good"}')), reply("done"))
    assert run("--skills", "skills", "hi", lesson="skills").stdout == "done\n"
    first, second = map(str, model.requests)
    assert "- good: Use it." in first and "- other: Another." in first and "The body" not in first
    assert "The body" in second and "Never needed" not in second


@pytest.mark.parametrize(
    "front_matter, line",
    [
        ("name: a\ndescription: >-\n  Two\n  lines.\nmetadata:\n  tags: [x]", "- a: Two lines."),
        ("name: a\ndescription: |\n  One\n  ---\n  two", "- a: One --- two"),
        ('name: \'a\'\ndescription: "Say \\"你好\\""  # why', '- a: Say "你好"'),
        ("name: a\ndescription: Use when: asked\n  twice", "- a: Use when: asked twice"),
        ("name: a\ndescription: Fine\nargument-hint: [file] [line]", "- a: Fine"),
        ("name: 2048\ndescription: no", "- 2048: no"),
        ("description: Has no name", "- good: Has no name"),
        ("name: !!python/name:os.getcwd ../up\ndescription: text", "- ../up: text"),
        ("name: a  # short\ndescription: Write to the #ops room", "- a: Write to the #ops room"),
        ("description: Shown\ndisable-model-invocation: false", "- good: Shown"),
    ],
)
@pytest.mark.parametrize("start, ending", [("", "\n"), ("\ufeff", "\r\n")])
def test_front_matter_as_people_write_it(front_matter, line, start, ending):
    save(f"{start}---\n{front_matter}\n---\nThe body.\n---\nMore.".replace("\n", ending))
    assert listed() == [line]
    assert skills.load_skill(line[2:].split(":")[0]).endswith("The body.\n---\nMore.")


@pytest.mark.parametrize(
    "text, words",
    [
        ("No front matter", "front matter"),
        ("---\nname: bad\n---\n", "description"),
        ("---\n- a list\n---\n", "description"),
        ('---\ndescription: "open\n---\n', "YAML"),
        (f"---\ndescription:\n  {'- ' * 2000}\n---\n", "YAML"),
        (GOOD, "the same name"),
        (GOOD.encode("utf-16"), "UTF-8"),
        (GOOD.replace("it", "它").encode("gbk"), "UTF-8"),
        (GOOD + "x" * 5_000_000, "split it"),
    ],
    ids=range(9),
)
def test_a_bad_skill_is_skipped_with_a_warning(capsys, text, words):
    save(GOOD)
    save(text, "worse")
    assert listed() == ["- good: Use it."]
    warning = capsys.readouterr().err
    assert "worse" in warning and words in warning


def test_a_long_body_comes_whole_in_parts():
    text = GOOD + "".join(f'第 {number} "行"\n' for number in range(9000))
    save(text)
    listed()
    parts = []
    more = ["0"]
    while more:
        result = agent.execute_tool("load_skill", {"name": "good", "start": int(more[0])})
        part, *more = re.split(r"\n\[There is more: .*=(\d+)\]", json.loads(result)["result"])
        parts.append(part)
    where, whole = "".join(parts).split("\n", 1)
    assert whole == text and len(parts) > 3 and Path("skills/good").resolve().as_posix() in where


def test_a_skill_that_only_a_person_may_start_is_not_offered(capsys):
    save("---\ndescription: Deploy.\ndisable-model-invocation: true\n---\n")
    assert listed() == [] and "load_skill" not in agent.TOOL_FUNCTIONS
    assert "offers no skill" in capsys.readouterr().err


def test_a_name_in_lower_case_loads_or_is_named(capsys):
    save(GOOD)
    os.rename("skills/good/SKILL.md", "skills/good/skill.md")
    if os.path.exists("skills/good/SKILL.md"):  # this file system ignores case
        assert listed() == ["- good: Use it."]
    else:
        assert listed() == [] and "skill.md: rename it" in capsys.readouterr().err


def test_no_name_or_path_leads_out_of_the_folder():
    save(GOOD)
    for name in ["secret.md", "skills/good/.env", "skills/good/more.md"]:
        Path(name).write_text("text")
    files = ["../../secret.md", os.path.abspath("secret.md"), ".env", "."]
    if os.name != "nt":
        Path("skills/good/link.md").symlink_to("../../secret.md")
        files.append("link.md")
    listed()
    assert skills.load_skill("good", "more.md") == "text"
    for name, file in [("../..", "secret.md"), *(("good", file) for file in files)]:
        with pytest.raises(ValueError):
            skills.load_skill(name, file)


def test_one_skills_own_folder_may_be_named():
    save(GOOD)
    assert skills.register([Path("skills/good")]).endswith("\n- good: Use it.")


@pytest.mark.parametrize("flags", [[], ["--skills", "."], ["--skills", "nowhere"]])
def test_with_no_skills_nothing_is_sent(model, run, flags):
    result = run("--quiet", *flags, "hi", lesson="skills")
    assert result.returncode == 2 and "--skills" in result.stderr and not model.requests


def test_without_pyyaml_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "yaml", None)
    save(GOOD)
    with pytest.raises(agent.AgentError, match="pip install PyYAML"):
        listed()
