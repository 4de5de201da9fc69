"""Tell whether a program is a near copy of a classmate's, or of one that we publish.

Programs are compared by their phrases, which are short runs of words and signs. Comments, layout
and the names of variables are left out, since those are the first things that a copier changes.
"""

import ast
import functools
import itertools
import re
import warnings
from pathlib import Path

import agent

_PHRASE = 8  # words and signs
_OF_THE_FILE = 0.5  # this much of a file must be from agent.py, or from solution.py
_OF_A_CLASSMATE = 0.8  # this much of the smaller of two files must be in the other
_FEWEST = 200  # phrases of its own: small fixes to first.py are all alike

_Phrases = set[tuple[str, ...]]


def originals(paths: list[Path]) -> dict[Path, list[str]]:
    """For each program, name all that it seems to copy. Classmates name each other."""
    found = {path: [original_of(path), _imported_by(path)] for path in paths}
    own = {path: _phrases_in(path) - _allowed() for path in paths}
    for one, other in itertools.combinations(paths, 2):
        fewer = min(len(own[one]), len(own[other]))
        if fewer >= _FEWEST and len(own[one] & own[other]) >= _OF_A_CLASSMATE * fewer:
            found[one].append(str(other))
            found[other].append(str(one))
    return {path: list(filter(None, names)) for path, names in found.items()}


def original_of(path: Path) -> str:
    """Return "agent.py", "solution.py" or nothing."""
    phrases = _phrases_in(path)
    for name, published in _published().items():
        if len(phrases & published) > _OF_THE_FILE * len(phrases):
            return name
    return ""


def _imported_by(path: Path) -> str:
    """A program that imports this project has left the work to it."""
    modules = set()
    for node in ast.walk(_tree_in(path)):
        match node:
            case ast.Import(names):
                modules |= {each.name.partition(".")[0] for each in names}
            case ast.ImportFrom(str(module), level=0):
                modules.add(module.partition(".")[0])

    neighbor = path.with_name("agent.py")
    has_own_agent = neighbor.is_file() and original_of(neighbor) != "agent.py"
    if "lessons" in modules or ("agent" in modules and not has_own_agent):
        return "this project, which it imports"
    return ""


@functools.cache
def _allowed() -> _Phrases:
    """Learners are told that they may start from first.py, so its phrases count for nothing."""
    return _phrases_in(Path(__file__).parents[2] / "first.py")


@functools.cache
def _published() -> dict[str, _Phrases]:
    paths = [Path(agent.__file__), Path(__file__).parents[1] / "solution.py"]
    return {path.name: _phrases_in(path) - _allowed() for path in paths}


def _phrases_in(path: Path) -> _Phrases:
    try:
        return _phrases(_tree_in(path))
    except (RecursionError, ValueError):  # nested too deeply, or a number too long to print
        return set()


def _tree_in(path: Path) -> ast.Module:
    try:
        return _parse(path.read_bytes())
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError):
        return _parse("")  # Python cannot run it either


def _parse(source: str | bytes) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # such as of a "\d" in the student's code
        return ast.parse(source)


def _phrases(tree: ast.Module) -> _Phrases:
    for node in ast.walk(tree):
        match node:
            case ast.Name():
                node.id = "name"
            case ast.arg():
                node.arg = "name"
                node.annotation = None
            case ast.FunctionDef():
                node.name = "name"
                node.returns = None
            case ast.ExceptHandler(name=str()):
                node.name = "name"
            case ast.Expr(ast.Constant(str())):  # a docstring
                node.value = ast.Constant("")

    words = re.findall(r"\w+|[^\s\"']", ast.unparse(tree))
    return {tuple(words[start : start + _PHRASE]) for start in range(len(words) - _PHRASE + 1)}
