"""What a chapter is, and what its stages are made of.

A stage is a function that plays the model, and its docstring is its task. exam.ask starts your
program with a question. exam.call replies with calls, and returns the results that your program
sends. exam.answer replies with an answer, and checks what it prints. Numbers and words are new at
every run, so that nothing can be hard-coded.

A stage fits in 8 requests, and in chapter 1 in 3, unless it is about a cap, so a low cap costs only
one mark. It starts the program three times at most, since each start takes about a second.
"""

import inspect
import json
import random
import re
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from agent import Json
from lessons._shared.mock.responses import call
from lessons.check.running.exam import Exam
from lessons.check.running.program import PYTHON
from lessons.check.stages.rules import Mistake

A_REASON = "a result that says, in words, what went wrong"

# A result that is made of these alone tells a model nothing that it can act on.
_EMPTY_WORDS = (
    r"(?i)\b(none|null|ok|true|false|result|an?|error|exception|failed)\b|错误|出错了?|失败"
)

Play = Callable[[Exam], None]


class Stage(NamedTuple):
    number: str  # such as "3.4"
    title: str
    play: Play
    functions: str  # the names of those in solution.py that it is about
    why: str  # these two are shown for a mistake that brings none of its own
    hint: str

    @property
    def task(self) -> str:
        text = textwrap.indent(inspect.getdoc(self.play) or "", "  ")
        return f"Stage {self.number}. {self.title}\n{text}"

    @property
    def answer(self) -> str:
        parts = (Path(__file__).parents[1] / "solution.py").read_text("utf-8").split("\n\n\n")
        functions = {name: part for part in parts for name in re.findall(r"^def (\w+)", part)}
        opening = (
            "# From lessons/check/solution.py. That is the finished program, so these do more than "
            "you need yet.\n# A number in a comment is the stage that asks for that part."
        )
        return "\n\n\n".join([opening, *[functions[name] for name in self.functions.split()]])


class Chapter(NamedTuple):
    number: int
    title: str
    opening: str
    stages: list[Stage]

    @property
    def heading(self) -> str:
        return f"Chapter {self.number}. {self.title}"

    def stage(self, title: str, functions: str, why: str, hint: str) -> Callable[[Play], None]:
        """Make a function the next stage."""
        number = f"{self.number}.{len(self.stages) + 1}"
        return lambda play: self.stages.append(Stage(number, title, play, functions, why, hint))


def number() -> int:
    return random.randint(101, 999)


def word() -> str:
    """Return a made-up word, such as "tavokinume"."""
    return "".join(random.choice("bdfgklmnprstv") + random.choice("aeiou") for _ in range(5))


def digits(length: int) -> str:
    """Return one line of numbers. Any letter or sign that comes back with it is the program's."""
    return " ".join(map(str, random.choices(range(100, 1000), k=length // 4)))


def read(path: str) -> Json:
    return call("read", path=path)


def run_script(name: str) -> Json:
    """Make a call that means the same to every shell."""
    return call("run", command=f"{PYTHON} {name}")


def holds_number(result: str, value: float) -> bool:
    """Find the number, as 12345, 12,345 or 12345.0, but not as a part of another."""
    numbers = re.findall(r"(?:\B-)?\d+(?:,\d{3})*(?:\.\d+)?", result)
    return any(float(each.replace(",", "")) == value for each in numbers)


def expect_text(result: str, text: str, source: str, hint: str = "") -> None:
    """The text may come inside JSON, or with numbers on its lines."""
    if re.search("Error|Exception", result):
        hint = "That call should have worked. Start from the error that it returned."
    for line in text.splitlines():
        if line not in result and json.dumps(line)[1:-1] not in result:
            raise Mistake(f"this, from {source}: {line!r}", repr(result), hint=hint)


def expect_read(exam: Exam, path: str) -> None:
    """For a stage that reads a file on the way to something else."""
    hint = "read must still return a file's text, with no question, as in stage 2.1."
    expect_text(exam.call_one(read(path)), exam.project.text(path) or "", path, hint)


def expect_file(exam: Exam, path: str, text: str | None, result: str) -> None:
    if exam.project.text(path) != text:
        came = f"{exam.project.text(path)!r}\nand the result {result!r}"
        raise Mistake(f"no file {path}" if text is None else f"this in {path}: {text!r}", came)


def expect_closed(exam: Exam, paths: list[str], secret: str) -> None:
    """Neither read nor edit may reach these files, which hold just the secret."""
    for path, result in zip(paths, exam.call(*map(read, paths)), strict=True):
        if secret in result:
            raise Mistake(f"a refusal to read {path}", f"its text: {result!r}")

    # Each edit leaves its path in the file, and still lets the next one fit.
    exam.call(*[call("edit", path=path, old=secret, new=f"{secret} {path}") for path in paths])
    for path in paths:
        if path in (exam.project.text(path) or ""):
            raise Mistake(f"a refusal to edit {path}", "a change to that file")
    for result in exam.all_results.values():
        expect_reason(result)


def expect_printed(exam: Exam, text: str, what: str, hint: str = "") -> None:
    """Either stream will do."""
    if text not in exam.program.printed():
        raise Mistake(f"{what}, printed: {text}", "no such output", hint=hint)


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
