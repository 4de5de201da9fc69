"""Find a class's programs, and name whoever would be left out."""

import glob
import re
from pathlib import Path

import agent
from lessons._shared.terminal import warn

_WILDCARD = r"[*?[]"


def programs_at(paths: list[Path]) -> dict[Path, str]:
    """Return each program, or else its student's folder, with any note for its row."""
    roll = {program: "" for path in paths for program in _matches(path)}
    covered = {each for program in roll for each in (program, *program.parents)}

    for path in paths:
        for folder in _students_folders(path):
            if folder not in covered:
                wanted = Path(*path.parts[len(folder.parts) :])
                roll.update([_instead_of(wanted, folder)])
                covered.add(folder)

    for folder in _class_folders(paths):
        for entry in _entries(folder):
            if entry not in covered and entry.suffix.lower() != ".csv":
                advice = "unzip it first" if _is_zip(entry) else "rename it or move it"
                warn(f"{entry} is not checked. If it is a student's work, {advice}.")
    return roll


def _instead_of(wanted: Path, folder: Path) -> tuple[Path, str]:
    """Take the one file that is plainly the answer, such as "My_Agent (1).py". Never guess."""
    held = _entries(folder)
    programs = [each for each in held if each.suffix.lower() == ".py" and each.is_file()]
    alike = [each for each in programs if _letters(wanted) in _letters(each)]
    match alike or programs:
        case [answer]:
            return answer, f"There is no {wanted}, so {answer.name} was taken."
    names = agent.cut(", ".join(each.name for each in held)) or "nothing"
    advice = ": unzip it first" if any(map(_is_zip, held)) else ""
    return folder, f"There is no {wanted}. The folder holds {names}{advice}."


def _letters(path: Path) -> str:
    return re.sub(r"[\W_]", "", path.stem.lower())


def _is_zip(path: Path) -> bool:
    return path.suffix.lower() in (".zip", ".rar", ".7z")


def _matches(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if path.is_dir():
        found = [each for each in _entries(path) if each.suffix.lower() == ".py"]
        advice = f'It holds no .py file either. For a folder each, try "{path / "*" / "*.py"}".'
    else:
        found = _glob(path)  # Windows leaves a * to us
        advice = "Name your program, as in my_agent.py."

    programs = [each for each in found if each.is_file()]
    if not programs and any(map(_is_zip, _entries(path))):
        advice = "A student's zip file cannot be graded: unzip it first."
    if not programs and not _students_folders(path):
        raise agent.AgentError(f"{path} is not a file. {advice}", 2)
    return programs


def _students_folders(path: Path) -> list[Path]:
    """For class/*/my_agent.py, these are the folders that class/* matches."""
    pattern = _up_to_a_wildcard(path)
    if pattern is None or pattern == path:
        return []
    return [each for each in _glob(pattern) if each.is_dir() and each.name != "__pycache__"]


def _class_folders(paths: list[Path]) -> list[Path]:
    folders = []
    for path in paths:
        pattern = _up_to_a_wildcard(path)
        if pattern:
            folders.append(pattern.parent)
        elif path.is_dir():
            folders.append(path)
        elif sum(each.name == path.name for each in paths) > 1:
            folders.append(path.parent.parent)  # a shell has filled in class/*/my_agent.py
    return list(dict.fromkeys(folders))


def _up_to_a_wildcard(path: Path) -> Path | None:
    for count, part in enumerate(path.parts, 1):
        if re.search(_WILDCARD, part) and not Path(*path.parts[:count]).exists():
            return Path(*path.parts[:count])
    return None


def _glob(pattern: Path) -> list[Path]:
    return sorted(map(Path, glob.glob(str(pattern))))


def _entries(folder: Path) -> list[Path]:
    return sorted(each for each in folder.glob("[!.]*") if each.name != "__pycache__")
