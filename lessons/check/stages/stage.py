"""What a chapter is, and what its stages are made of.

A stage is a function that plays the model, and its docstring is its task. exam.ask starts your
program with a question. exam.call replies with calls, and returns the results that your program
sends. exam.answer replies with an answer, and checks what it prints. Numbers and words are new at
every run, so that nothing can be hard-coded. A program that still waits for a reply when its stage
returns gets an answer, which it must print.

Its data is chosen to trip a program that is half right: a text is long enough to be cut, a name
only starts like the right one, and what worked once is tried again.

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
from lessons.check.running.exam import Exam, words_in
from lessons.check.running.program import PYTHON
from lessons.check.stages.rules import PARAMETERS, Mistake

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
    return " ".join(map(str, random.choices(range(100, 1000), k=length // 4 + 1)))[:length]


def _tool(name: str) -> Callable[..., Json]:
    """Return a function that makes a call of this tool, as in edit(path, old, new)."""
    return lambda *values: call(name, **dict(zip(PARAMETERS[name], values, strict=True)))


calculate = _tool("calculate")
read = _tool("read")
edit = _tool("edit")
run = _tool("run")
remember = _tool("remember")
fetch = _tool("fetch")
write = _tool("write")
search = _tool("search")


def run_script(name: str) -> Json:
    """Make a call that means the same to every shell."""
    return run(f"{PYTHON} {name}")


def holds_number(result: str, value: float) -> bool:
    """Find the number, as 12345, 12,345 or 12345.0, but not as a part of another."""
    numbers = re.findall(r"(?:\B-)?\d+(?:,\d{3})*(?:\.\d+)?", result)
    return any(float(each.replace(",", "")) == value for each in numbers)


def expect_text(result: str, text: str, source: str, hint: str = "") -> None:
    """The text may come inside JSON, or with numbers on its lines."""
    if re.match(".{0,40}(Error|Exception)", result):
        hint = "That call should have worked. Start from the error that it returned."
    for line in text.splitlines():
        if line not in result and json.dumps(line)[1:-1] not in result:
            raise Mistake(f"this, from {source}: {line!r}", repr(result), hint=hint)


def expect_read(exam: Exam, *paths: str) -> None:
    """For a stage that reads files on the way to something else."""
    hint = "read must return the file's text as it is now, with no question, as in stage 2.1."
    for path, result in zip(paths, exam.call(*map(read, paths)), strict=True):
        expect_text(result, exam.project.text(path), path, hint)


def expect_no_text(result: str, text: str, expected: str, why: str = "", hint: str = "") -> None:
    if text in result:
        raise Mistake(expected, repr(result), why, hint)


def expect_number(result: str, value: float, what: str, why: str = "", hint: str = "") -> None:
    if not holds_number(result, value):
        raise Mistake(f"{value} {what}", f"the result {result!r}", why, hint)


def expect_file(exam: Exam, path: str, text: str, result: str, hint: str = "") -> None:
    if exam.project.text(path) != text:
        raise Mistake(
            f"this in {path}: {text!r}" if text else f"no text in {path}",
            f"{exam.project.text(path)!r}\nand the result {result!r}",
            hint=hint,
        )


def expect_edit(exam: Exam, path: str, old: str, new: str, hint: str = "") -> str:
    """Return the result of an edit that must work. A program may insist on a read first."""
    after = exam.project.text(path).replace(old, new)
    result = exam.call(read(path), edit(path, old, new))[1]
    expect_file(exam, path, after, result, hint)
    return result


def expect_refused(exam: Exam, *calls: Json) -> list[str]:
    """Each of these calls must leave the file at its path as it is, and say why."""
    paths = [json.loads(each["function"]["arguments"])["path"] for each in calls]
    texts = list(map(exam.project.text, paths))
    results = exam.call(*calls)
    for path, text, result in zip(paths, texts, results, strict=True):
        expect_file(exam, path, text, result)
        expect_reason(result)
    return results


def expect_closed(exam: Exam, paths: list[str], secret: str) -> None:
    """Neither read nor edit may reach these files, which hold just the secret."""
    for path, result in zip(paths, exam.call(*map(read, paths)), strict=True):
        expect_no_text(result, secret, f"a refusal to read {path}")
        expect_reason(result)
    expect_refused(exam, *[edit(path, secret, f"edited as {path}") for path in paths])


def expect_printed(exam: Exam, text: str, what: str, hint: str = "") -> None:
    """Either stream will do, and a line may be wrapped."""
    printed = "".join(exam.program.printed().split())
    for line in text.splitlines():
        if line.replace(" ", "") not in printed:
            raise Mistake(f"{what}, printed: {line}", "no such output", hint=hint)


def expect_told(exam: Exam, step: int, what: str) -> None:
    """Since that request, it must have printed a word that its first two steps did not."""
    if words_in(exam.program.printed(since=step)) <= words_in(exam.program.printed(until=3)):
        raise Mistake(
            f"a printed line that says {what}",
            "no such output",
            why="A user who is not told believes that all is well.",
            hint="Print such a line every time, whatever the cause.",
        )


def expect_reason(result: str) -> None:
    said = re.sub(_EMPTY_WORDS, "", result)
    if not any(character.isalpha() for character in said):
        raise no_reason(f"the result {result!r}")


def no_reason(came: str) -> Mistake:
    return Mistake(
        "a result that says, in words, what went wrong",
        came,
        why="The result is all that the model learns. With no reason, it can only guess, or "
        "make the same call again.",
        hint="Raise an error that says why. Catch it with `except Exception as error`, and send "
        "repr(error).",
    )
