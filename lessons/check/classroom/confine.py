"""Keep a student's program away from the teacher's files, and from the other students'."""

import os
import shutil
from pathlib import Path

import agent
from lessons import sandbox
from lessons._shared.safety.project import MAX_BYTES, walk
from lessons.check.running import launcher


def check() -> None:
    try:
        sandbox.check()
    except agent.AgentError as error:
        advice = "Or let the students' code read and delete all your files, with --unconfined."
        raise agent.AgentError(f"{error}\n{advice}", 2) from None


def copy_of(program: Path, everyone: list[Path], scratch: Path) -> Path:
    """Copy the program into `scratch`, with the files beside it if the folder is its own."""
    folder = program.resolve().parent
    others = [each.resolve() for each in everyone if each != program]
    is_own = not any(each.is_relative_to(folder) for each in [Path.cwd().resolve(), *others])

    for file in map(Path, walk(folder, skipped=[]) if is_own else []):  # no links, and no .env
        if file.stat().st_size <= MAX_BYTES:
            copy = scratch / "work" / file.relative_to(folder)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
    (scratch / "work").mkdir(exist_ok=True)
    return Path(shutil.copyfile(program, scratch / "work" / program.name))


def flags(everyone: list[Path], scratch: Path, folder: Path, has_network: bool = True) -> list[str]:
    """The lesson's sandbox would hide a stage's .env, and so do the student's work for them."""
    words: list[str | Path] = [sandbox.BWRAP, "--unshare-all", "--cap-drop", "ALL"]
    if has_network:  # which is how a graded program reaches our mock server
        words += ["--share-net"]
    words += ["--die-with-parent", "--new-session"]
    words += ["--unsetenv", "SSL_CERT_FILE"]  # if that file is hidden, the SDK does not start
    for system in sandbox.SYSTEM:
        words += ["--ro-bind-try", system, system]
    words += ["--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--setenv", "TMPDIR", "/tmp"]

    the_class = Path(os.path.commonpath([each.resolve().parent for each in everyone]))
    for private in (Path.home().resolve(), Path.cwd(), the_class):
        if len(private.parts) > 2:  # as /usr/src/class, which would be seen with the rest of /usr
            words += ["--tmpfs", private]
    for part in [*sandbox.pythons(scratch), Path(launcher.__file__)]:
        words += ["--ro-bind-try", part, part]
    for own in (scratch, folder.parent):  # a stage's project lies in a folder of its own
        words += ["--bind", own, own]
    return [*map(str, words), "--chdir", str(folder), "--"]
