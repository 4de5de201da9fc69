"""What a chapter is, and what its stages are made of.

A stage plays the model. exam.ask starts your program with a question. exam.call replies with calls,
and returns the results that your program sends. exam.answer replies with an answer, and checks
what it prints. Numbers and words are new at every run, so that nothing can be learnt by heart.
"""

import json
import random
import re
from collections.abc import Callable
from typing import NamedTuple

from agent import Json
from lessons.check.exam import Exam
from lessons.check.program import PYTHON
from lessons.check.replies import call
from lessons.check.rules import Mistake

A_REASON = "a result that says, in words, what went wrong"

# A result that is made of these alone tells a model nothing that it can act on.
_EMPTY_WORDS = (
    r"(?i)\b(none|null|ok|true|false|result|an?|error|exception|failed)\b|错误|出错了?|失败"
)


class Stage(NamedTuple):
    title: str
    play: Callable[[Exam], None]
    why: str  # these two are shown for a mistake that brings none of its own
    hint: str
    is_basic: bool = False  # if it fails, the rest of its chapter is skipped


class Chapter(NamedTuple):
    number: int
    title: str
    task: str
    stages: list[Stage]


def number() -> int:
    return random.randint(101, 999)


def word() -> str:
    """Return a made-up word, such as "tavokinume"."""
    return "".join(random.choice("bdfgklmnprstv") + random.choice("aeiou") for _ in range(5))


def digits(length: int) -> str:
    """Return one line of numbers. Any letter or sign that comes back with it is the program's."""
    return " ".join(str(number()) for _ in range(length // 4))


def run_script(name: str) -> Json:
    """Make a call that means the same to every shell."""
    return call("run", command=f"{PYTHON} {name}")


def holds_number(result: str, value: int) -> bool:
    """Find the number, as 12345, 12,345 or 12345.0, but not as a part of another."""
    pattern = f"{value:,}".replace(",", ",?")
    return bool(re.search(rf"(?<![\d.-]){pattern}(\.0+)?(?!\.?\d)", result))


def expect_text(result: str, text: str, source: str) -> None:
    """The text may come inside JSON, or with numbers on its lines."""
    for line in text.splitlines():
        if line not in result and json.dumps(line)[1:-1] not in result:
            raise Mistake(f"{line!r}, from {source}", repr(result))


def expect_reason(result: str) -> None:
    said = re.sub(_EMPTY_WORDS, "", result)
    if not any(character.isalpha() for character in said):
        raise no_reason(f"the result {result!r}")


def no_reason(came: str) -> Mistake:
    return Mistake(
        A_REASON,
        came,
        why="The result is all that the model learns. With no reason, it can only guess, or "
        "make the same call again.",
        hint="Raise an error that says why. Catch it with `except Exception as error`, and send "
        "repr(error).",
    )
