"""A copy is marked through the usual disguises, and honest work is not."""

import ast
import re
from pathlib import Path

import pytest
from conftest import PROJECT
from students import FIRST, SOLUTION, STUDENT, first_py_with, write

from lessons.check.classroom.copies import original_of, originals

AGENT = (PROJECT / "agent.py").read_text("utf-8")
OPENING = AGENT[: AGENT.index("# ==== 5.")]


def mark(source, encoding="utf-8"):
    Path("work.py").write_text(source, encoding, newline="\r\n")
    return original_of(Path("work.py"))


def disguised(source):
    """With other names for its variables, other quotes, and no comments."""
    source = re.sub(
        r"(?<![\w.\"'])(call|reply|result|error|calls|step)\b(?![\"'])", r"my_\1", source
    )
    return ast.unparse(ast.parse(source))


@pytest.mark.parametrize("source", [AGENT, OPENING], ids=["whole", "sections 1 to 4"])
def test_a_copy_of_agent_py(source):
    assert mark(source, "utf-8-sig") == mark(disguised(source)) == "agent.py"


def test_a_copy_of_the_reference_solution():
    assert mark(SOLUTION) == mark(disguised(SOLUTION)) == "solution.py"


ONE_TRY = """\
for call in reply.tool_calls:
    try:
        arguments = json.loads(call.function.arguments)
        result = FUNCTIONS[call.function.name](**arguments)
    except Exception as error:
        result = repr(error)
    messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
"""
FOLLOWS_THE_NOTE = """\
except json.JSONDecodeError as error:
        result = f"Those arguments are not JSON: {error}"
        call.function.arguments = "{}"
    except Exception"""
HONEST = {
    "first.py": FIRST,
    "first.py with one try": first_py_with(ONE_TRY),
    "first.py with every hint": first_py_with(
        ONE_TRY.replace("except Exception", FOLLOWS_THE_NOTE)
    ),
    "from a blank file": STUDENT,
    "with a borrowed schema": STUDENT + re.search(r"(?ms)^TOOL_SCHEMAS.*?^    },", AGENT)[0] + "]",
    "empty": "",
    "not Python": "def",
}


@pytest.mark.parametrize("name", HONEST)
def test_honest_work_is_not_marked(name):
    assert mark(HONEST[name]) == ""


def test_classmates_who_share_a_file_name_each_other_and_honest_ones_do_not():
    padded = disguised(STUDENT) + "".join(f"\nprint({n}, {n} + 1)" for n in range(99))
    sources = [STUDENT, padded, FIRST, FIRST, "", "", *[HONEST["first.py with every hint"]] * 2]
    paths = [write({}, source, f"{n}.py") for n, source in enumerate(sources)]
    assert list(originals(paths).values()) == [["1.py"], ["0.py"], *[[]] * 6]


@pytest.mark.parametrize(
    "source, neighbor, is_marked",
    [
        ("import os, agent as a", None, True),
        ("def main():\n    from lessons.coder import work", None, True),
        ("from agent import main", AGENT, True),
        ("from agent import main", STUDENT, False),
        ("import agents  # import agent", None, False),
    ],
    ids=["agent", "a lesson", "a copy beside it", "an agent.py of its own", "another library"],
)
def test_a_program_that_imports_this_project(source, neighbor, is_marked):
    if neighbor:
        write({}, neighbor, "agent.py")
    path = write({}, source)
    assert originals([path])[path] == ["this project, which it imports"] * is_marked
