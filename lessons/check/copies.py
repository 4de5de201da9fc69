"""Tell whether a program is a near copy of one that this project publishes.

Programs are compared by their phrases, which are short runs of words and signs. Comments, layout
and the names of variables are left out, since those are the first things that a copier changes.
"""

import ast
import functools
import re
import warnings
from pathlib import Path

import agent

_PHRASE = 8  # words and signs
_OF_THE_FILE = 0.5  # this much of a file must be from agent.py
_OF_THE_SOLUTION = 0.9  # this much of the solution must be in a file: honest mends come close

# From docs/solutions.md, which an installed copy does not have.
_SOLUTION_10 = """\
for call in reply.tool_calls:
    try:
        arguments = json.loads(call.function.arguments)
        result = FUNCTIONS[call.function.name](**arguments)
    except json.JSONDecodeError as error:
        result = f"Broken JSON in {call.function.arguments}: {error}"
        call.function.arguments = "{}"
    except Exception as error:
        result = repr(error)
    messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
"""

_Phrases = set[tuple[str, ...]]


def original_of(path: Path) -> str:
    """Return "agent.py", "solution 10" or nothing."""
    try:
        phrases = _phrases(path.read_bytes())
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError):
        return ""  # Python cannot run it either

    from_agent, from_solution = _published()
    if len(phrases & from_agent) > _OF_THE_FILE * len(phrases):
        return "agent.py"
    if len(phrases & from_solution) > _OF_THE_SOLUTION * len(from_solution):
        return "solution 10"
    return ""


@functools.cache
def _published() -> tuple[_Phrases, _Phrases]:
    """Learners are told that they may start from first.py, so its phrases count for nothing."""
    allowed = _phrases((Path(__file__).parent.parent / "first.py").read_bytes())
    from_agent = _phrases(Path(agent.__file__).read_bytes())
    return from_agent - allowed, _phrases(_SOLUTION_10) - allowed


def _phrases(source: str | bytes) -> _Phrases:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # such as of a "\d" in the student's code
        tree = ast.parse(source)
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
