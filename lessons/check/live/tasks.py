"""Six tasks in the practice shop, from easy to hard, and how each is judged."""

import re
from collections.abc import Callable
from typing import NamedTuple

from lessons.check.stages.project import Project, practice_shop


class Task(NamedTuple):
    title: str
    question: str
    answer: str = ""  # a pattern that the answer must hold,
    change: tuple[str, str] | None = None  # or the one change that prices.py must get,
    test: str = ""  # or a test that must pass


TASKS = [
    Task("Report a value", "Read prices.py, and tell me the price of cake.", answer=r"\b3\.?25\b"),
    Task(
        "Change a constant",
        "In prices.py, change the price of tea from 450 to 500.",
        change=("450", "500"),
    ),
    Task(
        "Report a failure",
        "Run python check1.py, and tell me the amount that it fails on.",
        answer=r"\b12\.?05\b",
    ),
    Task(
        "Fix a bug",
        "Read prices.py, and fix the bug that makes python check1.py fail.",
        test="check1.py",
    ),
    Task(
        "Change two files",
        "Give total in cart.py and receipt in receipt.py an optional discount, in cents. "
        "Read check2.py for the details. Make python check2.py pass.",
        test="check2.py",
    ),
    Task(
        "Write a new file",
        "Write orders.py, whose parse(text) turns an order into a cart. "
        "Read check3.py for the details. Make python check3.py pass.",
        test="check3.py",
    ),
]


def fault_in(task: Task, project: Project, answer: str, passes: Callable[[str], bool]) -> str:
    """Say why a try has failed, or return nothing. `passes` runs a test in the project."""
    shop = practice_shop()
    if task.answer:
        return "" if re.search(task.answer, answer) else "the answer is wrong or missing"
    if task.change:
        is_right = project.text("prices.py") == shop["prices.py"].replace(*task.change)
        return "" if is_right else "prices.py does not have exactly that change"
    if project.text(task.test) != shop[task.test]:
        return f"it changed the test, {task.test}"
    return "" if passes(task.test) else f"{task.test} does not pass"
