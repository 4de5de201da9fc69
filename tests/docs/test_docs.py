"""What the docs list must exist, and the Chinese pages must keep step with the English ones."""

import ast
import re

import pytest
from conftest import PROJECT

import agent

PAGES = [*PROJECT.glob("*.md"), PROJECT / "lessons/README.md", *PROJECT.glob("docs/**/*.md")]
TRANSLATED = {"README.md": "docs/zh/README.md", "lessons/README.md": "docs/zh/course.md"} | {
    f"docs/{name}.md": f"docs/zh/{name}.md"
    for name in ("walkthrough", "coding-agents", "first-run", "misbehaves")
}
BLOCK = r"(?ms)^ *```.*?^ *```"


def read(name):
    return (PROJECT / name).read_text(encoding="utf-8")


def test_the_lone_file_needs_what_the_clone_needs():
    header = read("agent.py").split("# ///")[1].replace("#", "")
    listed = ast.literal_eval(header.split("dependencies =")[1].strip())
    assert [line.replace("'", '"') for line in listed] == read("requirements.txt").splitlines()


def test_every_name_in_the_reference_exists():
    rows = re.findall(r"(?m)^\| (`.*?) \|", read("docs/reference/agent.md").split("| Name |")[1])
    names = re.findall(r"`(\w+)", " ".join(rows))
    assert "execute_tool" in names and [n for n in names if not hasattr(agent, n)] == []


def test_agent_py_is_written_to_be_read_to_its_end():
    source = read("agent.py")
    comments = " ".join(re.findall(r"# .*", source))
    assert not re.search(r"(?i)\bskip|stop here|\bignore|lesson", comments)
    assert "LLM" in source and "function calling" in source


@pytest.mark.parametrize(
    "lesson", ["assistant", "check", "puppet", "replay", "evals", "cache", "view"]
)
def test_every_flag_is_in_a_reference(run, lesson):
    flags = set(re.findall(r"--[a-z-]+", run("--help", lesson=lesson).stdout)) - {"--help"}
    references = "".join(read(page) for page in PROJECT.glob("docs/**/*.md"))
    assert flags and flags <= set(re.findall(r"\| `(--[a-z-]+)", references))


def test_the_readme_trace_shows_records_that_a_run_writes(main):
    records = re.findall(r"agent\.py:\d+ (\| run_agent\(\) \| \w+)", read("README.md"))
    trace = main("--demo").stderr
    assert records and all(record in trace for record in records)


@pytest.mark.parametrize("path", sorted(PAGES), ids=lambda path: str(path.relative_to(PROJECT)))
def test_links_lead_somewhere(path):
    links = re.findall(r"\]\(([^)#]*)#?([^)]*)\)", re.sub(BLOCK, "", read(path)))
    assert links or path.parent.name == "reference"
    for file, anchor in links:
        if file.startswith("https://"):
            continue
        target = path.parent / file if file else path
        assert target.is_file()
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in read(target).lower()


@pytest.mark.parametrize("english, chinese", TRANSLATED.items())
def test_a_translation_has_the_same_commands_and_code(english, chinese):
    def code(name):
        inline = re.findall(r"`[^`]+`", re.sub(BLOCK, "", read(name)))
        return re.findall(BLOCK, read(name)), sorted(inline)

    assert code(chinese) == code(english)
    assert "由模型译自" in read(chinese)[:400]
    assert chinese.removeprefix("docs/") in read(english)[:400]
