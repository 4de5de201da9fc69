"""Find what the sandbox must hide in a project, and what it must make read-only."""

import os
from collections.abc import Callable
from pathlib import Path

import agent
from agent import AgentError
from lessons._sandbox.git import holds_a_secret
from lessons._shared.safety import project as guards
from lessons._shared.safety.steering import STEERING_NAME, is_our_code, our_code

_Groups = tuple[list[Path], list[Path]]


def survey(project: Path, is_closed: Callable[[Path], bool]) -> _Groups:
    """Return the closed paths and the read-only ones. Refuse a project that cannot be confined."""
    guards.refuse_the_home_folder(project)
    if is_our_code(project):
        raise AgentError(f"{project} is part of the agent or its Python. Work in a copy.", 2)

    closed, read_only = _look_through(project, is_closed)
    read_only += [path for path in our_code() if path.exists() and project in path.parents]

    # `git show HEAD:.env` reads a closed file as well as `cat` does.
    repositories = [path for path in read_only if path.name == ".git"]
    if any(holds_a_secret(git, closed, is_closed) for git in repositories):
        closed += repositories

    if any(map(_has_another_spelling, [*project.iterdir(), *closed, *read_only])):
        why = "is on a file system that ignores case, where .ENV would open .env"
        advice = "Move it to one that does not: in WSL2, from /mnt/c to a folder under ~"
        raise AgentError(f"{project} {why}. {advice}.", 2)

    # Our own .env lies beside agent.py, which may be among Python's files.
    closed += filter(Path.is_file, [Path(agent.__file__).with_name(".env").resolve()])
    return sorted(set(closed), reverse=True), read_only  # the deepest first


def _look_through(project: Path, is_closed: Callable[[Path], bool]) -> _Groups:
    closed: list[Path] = []
    read_only: list[Path] = []

    def note(entry: os.DirEntry[str], group: list[Path]) -> None:
        real = Path(os.path.realpath(entry))
        if os.path.exists(real) and real.is_relative_to(project):  # a link may lead outside
            group.append(real)

    folders = [project]
    while folders:
        folder = folders.pop()
        if not os.access(folder, os.R_OK | os.X_OK):  # a command could unlock it, and look inside
            closed.append(folder)
            continue
        for entry in os.scandir(folder):
            if _is_private(entry) or is_closed(Path(entry)):
                note(entry, closed)
                continue
            if STEERING_NAME.fullmatch(entry.name):
                note(entry, read_only)
            if entry.is_dir(follow_symlinks=False):
                folders.append(Path(entry))
    return closed, read_only


def _is_private(entry: os.DirEntry[str]) -> bool:
    if entry.name == ".git":  # git diff has to read that. But `survey` cannot judge a link to one.
        return entry.is_symlink()
    if guards.is_closed(entry.name):
        return not os.path.exists(Path(entry, "pyvenv.cfg"))  # some call their virtualenv .env
    is_ordinary = entry.is_symlink() or entry.is_file() or entry.is_dir()
    return not is_ordinary  # a socket or a pipe, with a program outside at its other end


def _has_another_spelling(path: Path) -> bool:
    other = path.parent / path.name.swapcase()
    return os.path.lexists(other) and other.name not in os.listdir(path.parent)
