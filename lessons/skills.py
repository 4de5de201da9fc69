"""Keep long instructions out of the prompt until they are needed.

Problem: you have twenty pages of know-how, and each request would pay for all of them.
Idea:    send only each page's name and description. The model calls `load_skill` for the one
         that fits, and its text arrives as an ordinary tool result.
Try:     python -m lessons.skills --demo        (no key; it needs the `lessons` extra)
         python -m lessons.skills --skills .claude/skills "Write the release notes"
Watch:   the list in the system message, and how much the request grows after the call.

A skill is a folder with a SKILL.md: first some YAML (its front matter), then the text (its body).
    ---
    name: release-notes
    description: How we write release notes. Use it when asked for them.
    ---

Left out: a skill's scripts, and other YAML fields. Skills steer the model: use only ones you trust.
"""

import argparse
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import agent
from agent import AgentError
from lessons import scene
from lessons.decorator import remove_tool, tool

_PART = 20_000  # characters in one result
_MOST_BYTES = 1_000_000  # in one file
_folders: dict[str, Path] = {}  # where each skill is, by its name


def register(folders: Iterable[Path]) -> str:
    """Offer the skills in these folders. Return the little that the prompt must say of them."""
    _folders.clear()
    remove_tool("load_skill")
    lines = []
    for path in _skill_files(folders):
        try:
            name, description = _read_front_matter(path.parent)
            if name in _folders:
                raise ValueError(f"{_folders[name]} has the same name")
        except (OSError, ValueError) as error:
            print(agent.printable(f"Warning: skipping {path}: {error}"), file=sys.stderr)
            continue
        _folders[name] = path.parent
        lines.append(f"- {name}: {description}")

    if not lines:
        return ""
    tool(load_skill)  # puts it into TOOL_SCHEMAS and TOOL_FUNCTIONS
    return "\n".join(["If one of these skills fits the task, call load_skill first:", *lines])


def load_skill(name: str, file: str = "SKILL.md", start: int = 0) -> str:
    """Read a skill's instructions.

    Args:
        name: The skill's name, from the list.
        file: SKILL.md, or a file that it names.
        start: 0, or where a long text said to go on.
    """
    if name not in _folders:  # the name is only a key, and never part of a path
        raise ValueError(f"no such skill; the skills are {', '.join(_folders)}")
    text = _read(_folders[name], file)
    if not 0 <= start <= len(text):
        raise ValueError(f"start must be from 0 to {len(text)}")

    end = start + _PART
    if end < len(text):
        return f"{text[start:end]}\n[There is more: call again with start={end}]"
    return text[start:]


def _skill_files(folders: Iterable[Path]) -> list[Path]:
    paths = []
    for folder in folders:
        if not folder.is_dir():
            raise AgentError(f"--skills {folder} is not a folder. Give one that exists.", 2)
        paths += sorted([*folder.glob("SKILL.md"), *folder.glob("*/SKILL.md")])
    return paths


def _read(folder: Path, file: str) -> str:
    folder = folder.resolve()
    path = (folder / file).resolve()  # follows each ".." and each link
    if not path.is_relative_to(folder) or not path.is_file():
        raise ValueError(f"this skill has no file {file!r}; call again with only its name")
    if any(part.startswith(".") for part in path.relative_to(folder).parts):
        raise ValueError("hidden files, such as .env, are closed")
    if path.stat().st_size > _MOST_BYTES:
        raise ValueError(f"{file} is over {_MOST_BYTES} bytes; split it")
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{file} must be saved as UTF-8 text") from None


def _read_front_matter(folder: Path) -> tuple[str, str]:
    found = re.match(r"(?ms)\s*--- *\n(.*?)^--- *$", _read(folder, "SKILL.md"))
    if not found:
        raise ValueError("it must be UTF-8, and start with front matter between two lines of ---")
    fields = _parse_yaml(found[1])
    if not isinstance(fields, dict) or not _one_line(fields.get("description")):
        raise ValueError("its front matter must be YAML, with a line `description: when to use it`")
    name = _one_line(fields.get("name")) or folder.resolve().name
    return name, _one_line(fields["description"])


def _one_line(value: object) -> str:
    return agent.cut(" ".join(value.split()), 1024) if isinstance(value, str) else ""


def _parse_yaml(text: str) -> Any:
    try:
        import yaml
    except ImportError:
        raise AgentError(f"Skills need: {sys.executable} -m pip install PyYAML", 2) from None

    # People write `description: Use when: ...`, which is not YAML. So try again with
    # each unquoted value moved to a line of its own, below `key: >`, where any text is allowed.
    lenient = re.sub(r"""(?m)^([\w-]+): +(?=[^\s"'|>])""", r"\1: >\n ", text)
    for attempt in (text, lenient):
        with suppress(yaml.YAMLError, RecursionError):
            return yaml.load(attempt, yaml.BaseLoader)  # it runs no code, and `no` is not False
    return None


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--skills", metavar="DIR", type=Path, action="append", default=[], help="offer its skills")


def _run(question: str, ask: Callable[..., Any], args: argparse.Namespace) -> None:
    listing = register(args.skills)
    if not listing:
        raise AgentError("No skills. Give --skills DIR, where DIR holds NAME/SKILL.md.", 2)
    messages = [{"role": "system", "content": f"{agent.SYSTEM_PROMPT}\n\n{listing}"}]
    answer = agent.run_agent(question, messages=messages, ask=ask, max_steps=args.max_steps)
    agent.show_answer(answer)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Answer, loading a skill only if it is needed.")
    add_flags(parser)
    sys.exit(agent.main(run=_run, parser=parser, demo=scene("skills")))
