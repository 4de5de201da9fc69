"""Keep long instructions out of the prompt until they are needed.

Problem: you have twenty pages of know-how, and each request would pay for all of them.
Idea:    send only each page's name and description. The model calls `load_skill` for the one
         that fits, and its text arrives as an ordinary tool result.
Try:     python -m lessons.skills --demo        (no key; it needs the library PyYAML)
         python -m lessons.skills --skills .claude/skills "Write the release notes"
Watch:   the list in the system message, and how much the request grows after the call.

A skill is a folder with a SKILL.md: first some YAML (its front matter), then the text (its body).

    ---
    name: release-notes
    description: How we write release notes. Use it when asked for them.
    ---

Left out: most other YAML fields, and a tool to run a skill's scripts (the coder's `run` is one).
Skills steer the model, so use only ones that you trust.
"""

import argparse
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import agent
from agent import AgentError, Ask, hide_keys
from lessons import demo_of
from lessons._shared.safety.consent import ask_before_searches, failing_if_unanswered
from lessons._shared.safety.project import inside, read_text
from lessons._shared.terminal import show_answer, warn
from lessons.decorator import remove_tool, tool

_PART = 20_000  # characters in one result
_LONGEST_FIELD = 1024  # characters in a name or a description
_skill_folders: dict[str, Path] = {}  # where each skill is, by its name


def register(folders: Iterable[Path], may_read: Callable[[Path], bool] = lambda path: True) -> str:
    """Offer the skills in these folders. Return a list of them for the system prompt."""
    _skill_folders.clear()
    lines = []
    for folder in folders:
        found = _list_skills(folder, may_read)  # "- name: description"; fills _skill_folders
        if not found:
            warn(f"--skills {folder} offers no skill. It should hold NAME/SKILL.md.")
        lines += found

    if not lines:
        remove_tool("load_skill")
        return ""
    tool(load_skill)  # puts it into agent.py's tables, as @tool would
    ask_before_searches()  # a query could carry a skill's text to a stranger: see injection.py
    return "\n".join(["If one of these skills fits the task, call load_skill first:", *lines])


def load_skill(name: str, file: str = "SKILL.md", start: int = 0) -> str:
    """Read a skill's instructions.

    Args:
        name: The skill's name, from the list.
        file: SKILL.md, or a file that it names.
        start: 0, or where a long text said to go on.
    """
    if name not in _skill_folders:  # the name is only a key, and never part of a path
        raise ValueError(f"no such skill; the skills are {', '.join(_skill_folders)}")
    text = _read(_skill_folders[name], file)
    if not 0 <= start <= len(text):
        raise ValueError(f"start must be from 0 to {len(text)}")

    end = start + _PART
    part = text[start:end]
    if file == "SKILL.md" and start == 0:  # if it says "run tidy.py", the model must know where
        part = f"[This skill's paths start from {_skill_folders[name].as_posix()}]\n{part}"
    if end < len(text):
        part += f"\n[There is more: call again with start={end}]"
    return part


# ---- Finding and reading the files ----


def _list_skills(folder: Path, may_read: Callable[[Path], bool]) -> list[str]:
    """Return a line of the prompt for each skill in the folder, and note where the skill is."""
    if not folder.is_dir():
        raise AgentError(f"--skills {folder} is not a folder. Give one that exists.", 2)
    nearby = [*folder.glob("*"), *folder.glob("*/*")]
    paths = sorted(path for path in nearby if path.name.lower() == "skill.md")

    lines = []
    for path in paths:
        if not all(map(may_read, path.parent.absolute().rglob("*"))):
            continue  # the assistant's --deny closes one of its files, and load_skill reads any
        try:
            name, fields = _read_heading(path)
        except (OSError, ValueError) as error:
            warn(f"skipping {path}: {error}")
            continue
        if fields.get("disable-model-invocation", "").lower().startswith("true"):
            continue  # its author wants only a person to start it
        _skill_folders[name] = path.parent.resolve()
        lines.append(f"- {name}: {agent.cut(fields['description'], _LONGEST_FIELD)}")
    return lines


def _read_heading(path: Path) -> tuple[str, dict[str, str]]:
    if not path.with_name("SKILL.md").exists():
        raise ValueError("rename it SKILL.md, in capitals")
    fields = _front_matter(_read(path.parent, "SKILL.md"))
    if not fields.get("description"):
        raise ValueError("its YAML front matter needs a line `description: when to use it`")
    name = agent.cut(fields.get("name") or path.parent.resolve().name, _LONGEST_FIELD)
    if name in _skill_folders:
        raise ValueError(f"{_skill_folders[name]} has the same name")
    return name, fields


def _front_matter(text: str) -> dict[str, str]:
    """Return the fields that are text, each as one line."""
    try:
        import yaml
    except ImportError:
        raise AgentError(f"Skills need: {sys.executable} -m pip install PyYAML", 2) from None

    found = re.match(r"(?ms)\s*--- *\n(.*?)^--- *$", text)
    if not found:
        raise ValueError("it must start with front matter, between two lines of ---")

    # In YAML, "Use when: asked" is an error, and "the #ops room" ends at the #. But any text is
    # allowed on a line of its own, below `key: >`. Move the description there, or else all values.
    for keys in ("description", r"[\w-]+"):
        source = re.sub(rf"""(?m)^({keys}): +(?=[^\s"'|>#])""", r"\1: >\n ", found[1])
        with suppress(yaml.YAMLError, RecursionError, AttributeError):
            fields = yaml.load(source, yaml.BaseLoader).items()  # no code runs; `no` is not False
            return {key: " ".join(value.split()) for key, value in fields if isinstance(value, str)}
    raise ValueError("its front matter must be YAML, with a line `description: when to use it`")


def _read(folder: Path, file: str) -> str:
    try:
        path = inside(file, folder)  # raises if it leads out of the folder, or to a .env
    except PermissionError as error:
        raise ValueError(f"this skill cannot offer {file!r}: {error}") from None
    if not path.is_file():
        raise ValueError(f"this skill has no file {file!r}; call again with only its name")
    return hide_keys(read_text(path))


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--skills", metavar="DIR", type=Path, action="append", default=[], help="offer its skills"
    )


@failing_if_unanswered()  # the exit status is 1 if a question found nobody there
def _run(question: str, ask: Ask, args: argparse.Namespace) -> None:
    listing = register(args.skills)
    if not listing:
        raise AgentError("No skills. Give --skills DIR, where DIR holds NAME/SKILL.md.", 2)
    messages = [{"role": "system", "content": f"{agent.SYSTEM_PROMPT}\n\n{listing}"}]
    answer = agent.run_agent(question, messages=messages, ask=ask, max_steps=args.max_steps)
    show_answer(answer)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Answer, loading a skill only if it is needed.")
    add_flags(parser)
    sys.exit(agent.main(run=_run, parser=parser, demo=demo_of("skills")))
