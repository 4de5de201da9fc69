"""A sandbox: commands that need no approval, because they cannot reach far.

Problem: by the tenth "Run it?" nobody reads the command, and with nobody there the work stops.
Idea:    approval asks a person; a sandbox asks the operating system. bubblewrap, a small Linux
         program, starts a command in an empty file system, and its flags say what to add.
Try:     python -m lessons.sandbox --demo        (no key)
         python -m lessons.sandbox "Make the tests pass"        (edits this folder, and never asks)
Watch:   `flags` below. Nothing here reads the command, so disguising a command does not help.

Read coder.py first: this page swaps its `run`. With most flags left out, `ls` becomes:

    bwrap --unshare-all  --ro-bind /usr /usr  --bind /my/app /my/app  --  sh -c ls
          no network     show it, read-only   show it, writable           the command

To bind is to show a real folder in the sandbox. The first path is the real one, and the second is
where it appears, so we give the same one twice. What is not bound is not there.

So the smallest sandbox that you could write is this. Every other flag below closes one more gap.

    words = ["bwrap", "--unshare-all", "--bind", project, project, "--chdir", project]
    for system in ["/usr", "/bin", "/lib", "/lib64"]:
        words += ["--ro-bind-try", system, system]
    subprocess.run([*words, "--", "sh", "-c", command], env={"PATH": "/usr/bin:/bin"})

Left out: it does not stop damage inside the project (it first copies what git does not hold), code
written there that you later run yourself, what the model reads going to the provider, or unlimited
use of memory or disk. It needs Linux, or WSL2 on Windows. docs/trust.md has more.
"""

import argparse
import os
import site
import sys
import tempfile
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import agent
from agent import AgentError, Ask
from lessons import coder, demo_of
from lessons._sandbox.backup import keep_a_copy
from lessons._sandbox.survey import survey
from lessons._shared.safety.commands import run_command
from lessons._shared.safety.consent import ask_before_searches, failing_if_unanswered
from lessons._shared.safety.keys import safe_environment
from lessons._shared.safety.steering import import_nothing_from
from lessons._shared.terminal import show_answer, tell
from lessons.decorator import tool

# A model that is not told about the limits mistakes each one for a bug, and wastes steps on it.
_PROMPT = (
    "Commands run in a sandbox, and need no approval. They can write only in the project, except "
    "for .git and your instructions, and in /tmp. They have no network, and cannot read the home "
    "folder or .env. Background jobs and /tmp last for one command. If the task needs more, tell "
    "the user."
)
_NO_GIT = "git will not work in the sandbox, since it has no .git folder to read."

# Not looked up in PATH: that may hold the project's .venv/bin, where a command can write.
BWRAP = "/usr/bin/bwrap"
SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc"]
_PARTS_OF_PYTHON = ["bin", "lib", "lib64", "include", "share/zoneinfo", "pyvenv.cfg"]
_MOST_PATHS = 2000  # bubblewrap takes 9,000 words, and a path needs up to four
_VARIABLES = """PATH HOME USER LANG LC_ALL LC_CTYPE TZ TERM VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT
    PYENV_VERSION""".split()
_HOW_TO_GET_IT = """The sandbox needs bubblewrap, and no command will run without it.
On Linux, install it: sudo apt install bubblewrap (or dnf, or pacman).
On Windows, do that inside WSL2: wsl --install. On macOS, use a Linux virtual machine.
A container may forbid it. So does Ubuntu's AppArmor, from 24.04, until you run:
    sudo apt install apparmor-profiles
    sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/
    sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"""


def register() -> str:
    """Put a confined `run` in place of the coder's. Return a paragraph for the system prompt."""
    project = Path.cwd()
    about_git = prepare(project)  # if it cannot be confined, say so before the first request
    ask_before_searches()  # a query of web_search could carry your code to a stranger

    @tool  # it has the same name, so it takes the other's place
    def run(command: str) -> str:
        """Run a shell command in the sandbox. Return its output, and its status."""
        tell(f"$ {command}")  # you are told, and not asked
        # run_command puts the flags before the command.
        outcome = run_command(command, project, coder.MAX_SECONDS, coder.MAX_TEXT, flags(project))
        return coder.report(outcome)

    return f"{_PROMPT} {about_git}".strip()


def flags(
    project: Path, *, writable: bool = True, is_closed: Callable[[Path], bool] | None = None
) -> list[str]:
    """Return the words that go before a command. Call it for each one, since files come and go.

    A closed file is one that no command may read, such as .env. To close more, pass `is_closed`:
    it gets the full path of each file and folder in the project, and says True or False.
    """
    project = project.resolve()
    home = Path.home().resolve()
    bind = "--bind" if writable else "--ro-bind"

    # 1. Isolate the command.
    words: list[str | Path] = ["/usr/bin/env", "-i"]  # clear the variables: some hold passwords
    # Put back only a harmless few, such as PATH.
    words += [f"{name}={value}" for name, value in safe_environment().items() if name in _VARIABLES]
    words += [BWRAP]
    words += ["--unshare-all"]  # a network of its own, with nobody on it, and its own processes
    words += ["--die-with-parent"]  # when we end it, or end ourselves, all that it started dies
    words += ["--new-session"]  # it cannot type into your terminal
    words += ["--cap-drop", "ALL"]  # it gives up the powers of root, which could undo all this

    # 2. Show it what it needs. We do not show all of /, even read-only: your files could still be
    # read, and a socket (a file through which a program such as Docker takes orders) still works.
    for system in SYSTEM:
        words += ["--ro-bind-try", system, system]  # programs and their settings; try: if it exists
    words += ["--dev", "/dev"]  # /dev/null and the like, but no disks
    words += ["--proc", "/proc"]  # only its own processes; ours has the key in its variables
    words += ["--tmpfs", "/tmp"]  # an empty folder in memory, gone when the command ends
    words += ["--setenv", "TMPDIR", "/tmp"]  # where programs put their temporary files
    words += ["--setenv", "XDG_CACHE_HOME", "/tmp/.cache"]  # caches cannot go in the home folder
    words += ["--tmpfs", home]  # an empty one, with no ~/.ssh
    for part in pythons(project):
        words += ["--ro-bind-try", part, part]  # the tests need Python, wherever it is installed
    words += [bind, project, project]  # the one real folder that it may change

    # 3. Protect parts of the project. A later flag for a path hides what an earlier one showed.
    # `survey` lists them: closed is such as [app/.env], and read_only such as [.git, AGENTS.md].
    closed, read_only = survey(project, is_closed or (lambda path: False))
    protected = closed + read_only
    above: set[Path] = set()  # the project's subfolders that hold one of those, such as app
    for path in protected:
        above.update(folder for folder in path.parents if project in folder.parents)
    if len(protected) + len(above) > _MOST_PATHS:
        advice = "Move some out, or close their whole folder"
        raise AgentError(f"{project} has over {_MOST_PATHS} paths to protect. {advice}.", 2)

    for folder in sorted(above):
        # If `is_closed` closes the path keys/a.txt, then `mv keys other` would open that file to
        # the next command. So bind the folder once more: Linux will not rename one that is bound.
        words += [bind, folder, folder]
    for path in read_only:
        # These take effect later, outside the sandbox: .git/hooks, AGENTS.md, the agent's own code.
        words += ["--ro-bind", path, path]
    for path in closed:  # .env and other keys, and .git too if it holds one of them
        if os.path.isdir(path):
            words += ["--tmpfs", path, "--remount-ro", path]  # an empty, read-only one hides it
        else:
            words += ["--ro-bind", os.devnull, path]  # to read it is now an error

    # 4. The sandbox's own / and home folder are in memory. A file saved there would be lost with
    # no error, so make them read-only. That does not reach what is bound inside them, or /tmp.
    words += ["--remount-ro", home, "--remount-ro", "/"]
    words += ["--chdir", project, "--"]  # where it starts; all that follows is the command
    return [str(word) for word in words]


# ---- Setting up the sandbox ----


def prepare(
    project: Path, *, writable: bool = True, is_closed: Callable[[Path], bool] | None = None
) -> str:
    """Call this once, before the first command. Return what the model must be told, if anything."""
    check()
    project = project.resolve()
    words = flags(project, is_closed=is_closed)  # raises if this folder cannot be confined
    if writable:
        keep_a_copy(project)  # even a confined `git clean -fdx` can destroy your work
        import_nothing_from(project)  # a command could leave a json.py there for us to run

    git = project / ".git"  # in a git worktree it is only a file, which names a folder outside
    is_hidden = ("--tmpfs", str(git)) in pairwise(words)
    return "" if git.is_dir() and not is_hidden else _NO_GIT


def check() -> None:
    """Raise AgentError unless a command can be confined here. Without that, none may run."""
    if sys.platform != "linux" or not os.path.exists(BWRAP):
        raise AgentError(f"There is no {BWRAP}. {_HOW_TO_GET_IT}", 2)
    with tempfile.TemporaryDirectory() as folder:
        trial = run_command("true", Path(folder), 20, 1000, flags(Path(folder)))
    if trial["exit_status"] != 0:
        why = trial.get("note") or trial["output"].strip()
        raise AgentError(f"{BWRAP} does not work here ({why}).\n{_HOW_TO_GET_IT}", 2)


def pythons(project: Path) -> list[Path]:
    """Return the parts of our Python, of those in PATH, of the project's, and of pip --user."""
    folders = {Path(sys.prefix), Path(sys.base_prefix), Path(site.getuserbase())}
    path = [Path(folder).absolute() for folder in os.get_exec_path()]
    programs = [Path(sys.executable), *project.glob("*/bin/python")]
    for program in programs + [folder / "python3" for folder in path]:
        while os.path.exists(program) and program.match("bin/python*"):
            folder = program.parent.parent
            folders.update([folder, folder.resolve()])
            if not program.is_symlink():  # a virtualenv's Python is a link to a real one
                break
            program = program.parent.resolve() / program.readlink()

    # Not the whole folder: ~/.local holds private files too. And a command may have planted links
    # in the project, so no folder in there counts.
    outside = [folder for folder in folders if not folder.resolve().is_relative_to(project)]
    parts = sorted(folder / part for folder in outside for part in _PARTS_OF_PYTHON)

    # pyenv's `python` is a script. It needs all of pyenv, and the file that names a version.
    parts += [each.parent for each in path if each.match("*pyenv/shims")]
    return parts + [folder / ".python-version" for folder in project.parents]


@failing_if_unanswered()  # the exit status is 1 if a question found nobody there
def _run(task: str, ask: Ask, args: argparse.Namespace) -> None:
    messages = [{"role": "system", "content": register()}]  # `work` adds the coder's paragraph
    show_answer(coder.work(task, ask, messages=messages, max_steps=args.max_steps))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Work on the code in this folder, in a sandbox.")
    parser.set_defaults(max_steps=20)
    sys.exit(agent.main(run=_run, parser=parser, demo=demo_of("sandbox")))
