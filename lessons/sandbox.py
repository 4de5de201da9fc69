"""A sandbox: commands that need no approval, because they cannot reach far.

Problem: by the tenth "Run it?" nobody reads the command, and with nobody there the work stops.
Idea:    approval asks a person; a sandbox asks the operating system. bubblewrap, a small Linux
         program, starts a command in an empty world, and its flags say what to put into that.
Try:     python -m lessons.sandbox --demo        (no key)
         python -m lessons.sandbox "Make the tests pass"        (edits this folder, and never asks)
Watch:   `flags` below. Nothing here reads the command, so no clever spelling gets past.

Read coder.py first: this page swaps its `run`. With most flags left out, `ls` becomes:

    bwrap --unshare-all  --ro-bind /usr /usr  --bind /my/app /my/app  --  sh -c ls
          no network     show it, read-only   show it, writable           the command

To bind is to show a real folder in the sandbox. The first path is the real one, and the second is
where it appears, so we give the same one twice. What is not bound is not there.

Left out: it does not stop damage inside the project (commit first), code written there that you
later run yourself, what the model reads going to the provider, or unlimited use of memory or disk.
It needs Linux, or WSL2 on Windows. docs/trust.md has more.
"""

import argparse
import os
import site
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import agent
from agent import AgentError
from lessons import coder, scene
from lessons._shared import project as guards
from lessons._shared.commands import run_command
from lessons._shared.terminal import tell
from lessons.decorator import tool

# A model that is not told of the walls takes each one for a fault, and spends its steps on it.
_PROMPT = (
    "Commands run in a sandbox, and need no approval. They can write only in the project, except "
    "for .git, and in /tmp. They have no network, and cannot read the home folder or .env. "
    "Background jobs and /tmp last for one command. If the task needs more, tell the user."
)

# Not looked up in PATH: that may hold the project's .venv/bin, where a command can write.
_BWRAP = "/usr/bin/bwrap"
_SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc"]
_PARTS_OF_PYTHON = ["bin", "lib", "lib64", "include", "share/zoneinfo", "pyvenv.cfg"]
_HOW_TO_GET_IT = """The sandbox needs bubblewrap, and no command will run without it.
On Linux, install it: sudo apt install bubblewrap (or dnf, or pacman).
If it is there already, AppArmor or a container may be forbidding user namespaces.
On Windows, do that inside WSL2: wsl --install. On macOS, use a Linux virtual machine."""


def register() -> str:
    """Put a confined `run` in place of the coder's. Return a paragraph for the system prompt."""
    check()
    project = Path.cwd()
    flags(project)  # if this folder cannot be confined, say so before the first request

    @tool  # it has the same name, so it takes the other's place
    def run(command: str) -> str:
        """Run a shell command in the sandbox. Return its output, and its status."""
        tell(f"$ {command}")  # you are told, and not asked
        # run_command puts the flags before the command, and leaves out any secret variable.
        outcome = run_command(command, project, coder.MAX_SECONDS, coder.MAX_TEXT, flags(project))
        return coder.report(outcome)

    return _PROMPT


def flags(
    project: Path, *, writable: bool = True, is_closed: Callable[[Path], bool] | None = None
) -> list[str]:
    """Return the words that go before a command. Call it for each one, since files come and go.

    A closed file is one that no command may read, such as .env. To close more, pass `is_closed`:
    it gets the full path of each file and folder in the project, and says True or False.
    """
    project = project.resolve()
    home = Path.home().resolve()
    if home.is_relative_to(project):
        raise AgentError(f"{project} holds your whole home folder. Work in a smaller one.", 2)
    repositories, closed = _survey(project, is_closed)  # its .git folders, and its closed files
    bind = "--bind" if writable else "--ro-bind"

    # 1. Cut it off.
    words: list[str | Path] = [_BWRAP]
    words += ["--unshare-all"]  # a network of its own, with nobody on it, and its own processes
    words += ["--die-with-parent"]  # when we end it, or end ourselves, all that it started dies
    words += ["--new-session"]  # it cannot type into your terminal
    words += ["--cap-drop", "ALL"]  # it gives up the powers of root, which could undo all this

    # 2. Show it what it needs. We do not show all of /, even read-only: your files could still be
    # read, and a socket (a file through which a program such as Docker takes orders) still works.
    for system in _SYSTEM:
        words += ["--ro-bind-try", system, system]  # programs and their settings; try: if it exists
    words += ["--dev", "/dev"]  # /dev/null and its kin, but no disks
    words += ["--proc", "/proc"]  # only its own processes; ours has the key in its variables
    words += ["--tmpfs", "/tmp"]  # an empty folder in memory, gone when the command ends
    words += ["--setenv", "TMPDIR", "/tmp"]  # yours may name a folder that is not there
    words += ["--setenv", "XDG_CACHE_HOME", "/tmp/.cache"]  # caches cannot go in the home folder
    words += ["--tmpfs", home]  # an empty one, with no ~/.ssh
    for python in _pythons(project):
        for part in _PARTS_OF_PYTHON:  # not the whole folder: ~/.local holds private files too
            words += ["--ro-bind-try", python / part, python / part]  # the tests need it
    words += [bind, project, project]  # the one real folder that it may change

    # 3. Take parts of the project back. A later flag for a path hides what an earlier one showed.
    for folder in _folders_above(closed, project):
        # If `is_closed` closes the path keys/a.txt, then `mv keys other` would open that file to
        # the next command. So bind the folder once more: Linux will not rename one that is bound.
        words += [bind, folder, folder]
    for git in repositories:
        words += ["--ro-bind", git, git]  # git runs the scripts in .git/hooks when you commit
    for path in closed:
        if os.path.isdir(path):
            words += ["--tmpfs", path, "--remount-ro", path]  # an empty, read-only one hides it
        else:
            words += ["--ro-bind", os.devnull, path]  # hides it; no bound device can be opened

    # 4. The sandbox's own / and home folder are in memory. A file saved there would be lost with
    # no error, so make them read-only. That does not reach what is bound inside them, or /tmp.
    words += ["--remount-ro", home, "--remount-ro", "/"]
    words += ["--chdir", project, "--"]  # where it starts; all that follows is the command
    return [str(word) for word in words]


def check() -> None:
    """Raise AgentError unless a command can be confined here. Without that, none may run."""
    if sys.platform != "linux" or not os.path.exists(_BWRAP):
        raise AgentError(f"There is no {_BWRAP}. {_HOW_TO_GET_IT}", 2)
    with tempfile.TemporaryDirectory() as folder:
        trial = run_command("true", Path(folder), 20, 1000, flags(Path(folder)))
    if trial["exit_status"] != 0:
        why = trial.get("note") or trial["output"].strip()
        raise AgentError(f"{_BWRAP} does not work here ({why}).\n{_HOW_TO_GET_IT}", 2)


# You have now seen all the flags. The rest finds the paths that they name, and starts the agent.


def _survey(
    project: Path, is_closed: Callable[[Path], bool] | None
) -> tuple[list[Path], list[Path]]:
    """Return the project's .git folders, and all that is to be hidden, the deepest first."""
    repositories: set[Path] = set()
    # Our own .env lies beside agent.py, which may be among Python's files.
    closed = {file.resolve() for file in Path(agent.__file__).parent.glob(".env") if file.is_file()}

    def note(entry: os.DirEntry[str], group: set[Path]) -> None:
        real = Path(os.path.realpath(entry))
        if os.path.exists(real) and real.is_relative_to(project):  # a link must bring nothing in
            group.add(real)

    folders = [project]
    while folders:
        folder = folders.pop()
        if not os.access(folder, os.R_OK | os.X_OK):  # a command could unlock it, and look inside
            closed.add(folder)
            continue
        for entry in os.scandir(folder):
            if _is_private(entry) or (is_closed and is_closed(Path(entry))):
                note(entry, closed)
                continue
            if entry.name == ".git":
                note(entry, repositories)
            if entry.is_dir(follow_symlinks=False):
                folders.append(Path(entry))
    return sorted(repositories), sorted(closed, reverse=True)


def _is_private(entry: os.DirEntry[str]) -> bool:
    if guards.is_closed(entry.name) and entry.name != ".git":  # git diff has to read that
        return not os.path.exists(Path(entry, "pyvenv.cfg"))  # some call their virtualenv .env
    is_ordinary = entry.is_symlink() or entry.is_file() or entry.is_dir()
    return not is_ordinary  # a socket or a pipe, with a program outside at its other end


def _folders_above(paths: list[Path], project: Path) -> list[Path]:
    folders = {folder for path in paths for folder in path.parents}
    return sorted(folder for folder in folders if project in folder.parents)


def _pythons(project: Path) -> list[Path]:
    """Return the folders of our Python, of the one in PATH, of the project's, and of pip --user."""
    folders = {Path(sys.prefix), Path(sys.base_prefix), Path(site.getuserbase())}
    programs = {Path(sys.executable), *project.glob("*/bin/python")}
    programs.update(Path(folder, "python3").absolute() for folder in os.get_exec_path())

    for program in programs:
        while os.path.exists(program) and program.match("bin/python*"):
            folder = program.parent.parent
            folders.update([folder, folder.resolve()])
            if not program.is_symlink():  # a virtualenv's Python is a link to a real one
                break
            program = program.parent.resolve() / program.readlink()

    # A command may have planted links in the project, so no folder in there counts.
    return sorted(each for each in folders if not each.resolve().is_relative_to(project))


def _run(task: str, ask: Callable[..., Any], args: argparse.Namespace) -> None:
    # A command could save a json.py in this folder. To import that would run it, unconfined.
    guards.import_nothing_from_here()

    messages = [{"role": "system", "content": register()}]  # `work` adds the coder's paragraph
    agent.show_answer(coder.work(task, ask, messages=messages, max_steps=args.max_steps))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Work on the code in this folder, in a sandbox.")
    parser.set_defaults(max_steps=20)
    sys.exit(agent.main(run=_run, parser=parser, demo=scene("sandbox")))
