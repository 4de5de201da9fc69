"""The files that steer the agent: its instructions, and its own code. Changing one needs approval.

A prompt injection that is written there would be obeyed, or run unconfined, in every later run.
"""

import contextlib
import os
import re
import site
import sys
from collections.abc import Iterator
from pathlib import Path

import agent
from lessons._shared.terminal import warn

INSTRUCTIONS = ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"]

# Instructions and skills, a list of MCP servers to start, settings, and git's hooks.
STEERING_NAME = re.compile(r"(?i)(agents|claude|skill)\.md|\.?mcp\.json|\.env|\.envrc|\.git")


def our_code() -> list[Path]:
    """Return the files and folders of the program that is running, and of its Python."""
    script = getattr(sys.modules["__main__"], "__file__", agent.__file__)
    compiled = Path(agent.__file__).with_name("__pycache__")
    pythons = {sys.prefix, sys.base_prefix} - {"/usr", "/usr/local"}  # those two hold projects too
    lessons = Path(__file__).parents[2]
    places = [agent.__file__, compiled, lessons, script, site.getusersitepackages(), *pythons]
    return [Path(str(place)).resolve() for place in places]


def is_our_code(path: Path) -> bool:
    return any(map(path.is_relative_to, our_code()))


def steers_the_agent(path: Path) -> bool:
    """Does a write to this real path need approval? It may be where an AGENTS.md links to."""
    linked = [os.path.realpath(folder / name) for folder in path.parents for name in INSTRUCTIONS]
    return bool(STEERING_NAME.fullmatch(path.name)) or str(path) in linked or is_our_code(path)


def import_nothing_from(place: Path) -> None:
    """The model may put a module here. So take each folder above it or in it off sys.path."""
    for entry in list(sys.path):
        folder = Path(entry).resolve()
        overlaps = folder.is_relative_to(place) or folder in place.parents
        if overlaps and not is_our_code(folder):
            sys.path.remove(entry)


@contextlib.contextmanager
def new_steering_files_set_aside(project: Path) -> Iterator[None]:
    """A sandbox can make a file read-only, but cannot forbid a name. So look before and after."""
    before = _steering_files(project)
    try:
        yield
    finally:
        for path, _ in sorted(_steering_files(project) - before, reverse=True):
            aside = f"{path}.unapproved-{os.urandom(2).hex()}"
            path.parent.chmod(path.parent.stat().st_mode | 0o700)  # it may have been locked
            path.rename(aside)
            warn(f"a command made {path.name}. It is now {aside}: read it before you rename it.")


def _steering_files(project: Path) -> set[tuple[Path, str]]:
    """Pair each with where it leads, since a command could replace a link."""
    found = []
    for folder, folders, files in os.walk(project):
        found += [Path(folder, name) for name in folders + files if STEERING_NAME.fullmatch(name)]
    return {(path, os.path.realpath(path)) for path in found}
