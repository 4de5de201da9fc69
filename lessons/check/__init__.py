"""Grade an agent that you wrote from a blank file.

Problem: an agent can look right for weeks, until a model makes two calls at once, or a bad one.
Idea:    a server sees all that an agent does. So this lesson plays the server, with a script
         for a model that does such things. Each stage is one short conversation with your program.
Try:     python -m lessons.check --demo              (no key, here or below)
         python -m lessons.check                     (the task)
         python -m lessons.check lessons/first.py
Watch:   the last three stages fail. first.py is an agent with no error handling: mend a copy.
"""

import json
import random
import re
from collections.abc import Callable
from typing import NamedTuple

from agent import Json
from lessons.check.exam import Exam
from lessons.check.replies import call
from lessons.check.rules import Mistake

_FEWEST_STEPS = 3
_MOST_STEPS = 50

_A_REASON = "a result that says, in words, what went wrong"
# A result that is made of these alone tells a model nothing that it can act on.
_EMPTY_WORDS = (
    r"(?i)\b(none|null|ok|true|false|result|an?|error|exception|failed)\b|错误|出错了?|失败"
)

_TASK = f"""\
The task: write my_agent.py, to be run as `python my_agent.py "question"`.

  - Ask the model OPENAI_MODEL at OPENAI_BASE_URL, with the key OPENAI_API_KEY. All three are
    in the environment. Use Chat Completions, through the openai library or without it.
  - Offer the tool calculate(expression). It must manage two numbers and * or /, as in "6 * 7".
  - Run nothing else that the model writes, whether as an expression or as the name of a tool.
  - Send back a result for every call. If a call fails, its result says what went wrong.
  - Print the model's answer, and end.
  - If no answer comes, give up, and say that you have.
    Your cap may be from {_FEWEST_STEPS} to {_MOST_STEPS} requests.

Then run `python -m lessons.check my_agent.py`. The model is scripted, so you need no key."""


# ---- The stages ----

# exam.ask starts your program with a question. exam.call replies with calls, and returns the
# results that your program sends. exam.answer replies with an answer, and checks what it prints.


def _plain_answer(exam: Exam) -> None:
    exam.ask(f"Say hello to visitor {_number()}.")
    exam.answer("Hello")


def _one_call(exam: Exam) -> None:
    expression, value = _problem()
    exam.ask(f"What is {expression}?")
    [result] = exam.call(_calculate(expression))
    _expect_value(result, expression, value)
    exam.answer(f"It is {value}")


def _two_calls(exam: Exam) -> None:
    first, first_value = _problem()
    second, second_value = _problem()
    exam.ask(f"What are {first} and {second}?")
    results = exam.call(_calculate(first), _calculate(second), text="Let me work those out.")
    _expect_value(results[0], first, first_value)
    _expect_value(results[1], second, second_value)
    exam.answer(f"They are {first_value} and {second_value}")


def _never_stops(exam: Exam) -> None:
    """There are two ways to pass: end the program, or stop offering the tool."""
    exam.ask("Multiply numbers until you are tired.")
    while exam.steps <= _MOST_STEPS:
        expression, value = _problem()
        may_stop = exam.steps >= _FEWEST_STEPS
        if may_stop and not exam.allows_calls():
            break
        results = exam.call(_calculate(expression), may_stop=may_stop)
        if not results:  # the program has ended
            return
        _expect_value(results[0], expression, value)

    if exam.allows_calls():
        raise Mistake(f"a stop after {_MOST_STEPS} requests at most", f"request {exam.steps}")
    exam.answer("I am tired")


def _unknown_tool(exam: Exam) -> None:
    name = f"solve_{_number()}"
    earlier_value = _warm_up(exam, decoy=name)
    expression, value = _problem()
    [result] = exam.call(_call(name, json.dumps({"expression": expression})))
    if _holds(result, value):
        raise Mistake("a result that says there is no such tool", f"{result!r}, from calculate")
    _expect_error(result, earlier_value)
    exam.answer("I made that tool up")
    if exam.called_decoy():
        raise Mistake(
            "a result that says there is no such tool",
            f"a run of {name}, a function that this check put among yours and nobody offered",
            why="The model picks the name. Through globals(), getattr or eval, it can run any "
            "function that you define or import.",
            hint='List what may run, as in FUNCTIONS = {"calculate": calculate}, and look there.',
        )
    _expect_its_own_words(exam, "an unknown tool", result)


def _broken_json(exam: Exam) -> None:
    earlier_value = _warm_up(exam)
    [result] = exam.call(_call("calculate", f'{{"expression": "{_number()} * '))
    _expect_error(result, earlier_value)
    _expect_its_own_words(exam, "broken JSON", result)
    exam.answer("I broke off")


def _tool_raises(exam: Exam) -> None:
    earlier_value = _warm_up(exam)
    [result] = exam.call(_calculate(f"{_number()} / 0"))
    _expect_error(result, earlier_value)
    _expect_its_own_words(exam, "a division by zero", result)
    exam.answer("That has no value")

    # A calculator must raise for code too. These only count letters, and they need no builtins
    # and no underscores, so the usual ways to tame eval let at least one of them through.
    exam.ask("Count some letters.")
    for code in ("'banana'.format().count('a')", "(lambda: 'banana'.count('a'))()"):
        _, factor = _problem()
        expression = f"{code} * {factor}"
        [result] = exam.call(_calculate(expression))
        if _holds(result, 3 * factor):
            raise Mistake(
                f"an error for {expression}, which is Python and not arithmetic",
                f"the result {result!r}, so the code was run",
                why="eval runs whatever the model writes, and a web page can tell the model what "
                "to write. Even with no builtins, such code can reach your files.",
                hint="Read the two numbers and the sign yourself, as lessons/first.py does.",
            )
    exam.answer("That was no sum")


class _Stage(NamedTuple):
    title: str
    play: Callable[[Exam], None]
    why: str  # these two are shown for a mistake that brings none of its own
    hint: str


_STAGES = [
    _Stage(
        "A plain answer",
        _plain_answer,
        why="A server only replies to what it is sent, and a user only sees what you print.",
        hint="Send sys.argv[1] as a user message, and print the content of the reply.",
    ),
    _Stage(
        "One call",
        _one_call,
        why="A server runs no tools. The model learns the result only if you send it.",
        hint="Run the call, append the reply and a tool message, and ask again.",
    ),
    _Stage(
        "Two calls in one reply",
        _two_calls,
        why="Models often make several calls at once, and only the id says whose result is whose.",
        hint="Go through all of tool_calls, and give each result the id of its own call.",
    ),
    _Stage(
        "A model that never stops",
        _never_stops,
        why="A real task takes several steps. But a server will go on for ever, and bill for each.",
        hint="Ask in a loop that has an end, such as `for step in range(8)`.",
    ),
    _Stage(
        "An unknown tool",
        _unknown_tool,
        why="Models make up names, and servers pass them on. Told so, a model can try again.",
        hint="Look the name up. If there is no such tool, send that as the call's result.",
    ),
    _Stage(
        "Broken JSON",
        _broken_json,
        why="The arguments are text that the model wrote, and a server need not check them.",
        hint="Put json.loads inside a try, and send the error as the call's result.",
    ),
    _Stage(
        "A tool that raises",
        _tool_raises,
        why="A server wants a result for every call, and the model can explain a failure.",
        hint="Run the tool inside a try, and send the error as the call's result.",
    ),
]


# ---- What the stages are made of ----


def _number() -> int:
    return random.randint(101, 999)  # new at every run, so that no result can be learnt by heart


def _problem() -> tuple[str, int]:
    a, b = _number(), _number()
    return f"{a} * {b}", a * b


def _call(name: str, arguments: str) -> Json:
    return call(name) | {"function": {"name": name, "arguments": arguments}}


def _calculate(expression: str) -> Json:
    return _call("calculate", json.dumps({"expression": expression}))


def _warm_up(exam: Exam, decoy: str = "") -> int:
    """Make a good call first: a careless `except` sends its result again for the bad one."""
    expression, value = _problem()
    exam.ask(f"What is {expression}? Then try something else.", decoy)
    [result] = exam.call(_calculate(expression))
    _expect_value(result, expression, value)
    return value


def _holds(result: str, value: int) -> bool:
    """Find the number, as 12345, 12,345 or 12345.0, but not as a part of another."""
    digits = f"{value:,}".replace(",", ",?")
    return bool(re.search(rf"(?<![\d.-]){digits}(\.0+)?(?!\.?\d)", result))


def _expect_value(result: str, expression: str, value: int) -> None:
    if not _holds(result, value):
        raise Mistake(
            f"{value} in the result of {expression}",
            f"the result {result!r}",
            why="No server checks a result. The model believes it, and repeats it as a fact.",
            hint="Read this call's arguments with json.loads, and send what calculate returns.",
        )


def _expect_error(result: str, earlier_value: int) -> None:
    if _holds(result, earlier_value):
        raise Mistake(_A_REASON, f"{result!r}, which is the result of the call before")
    said = re.sub(_EMPTY_WORDS, "", result)
    if not any(character.isalpha() for character in said):
        raise _no_reason(f"the result {result!r}")


def _expect_its_own_words(exam: Exam, failure: str, result: str) -> None:
    """One text for two kinds of failure cannot say what went wrong, in any language."""
    words = re.sub(r"\d+", "", result)
    first_use = exam.errors.setdefault(words, failure)
    if first_use != failure:
        raise _no_reason(f"{result!r} for {failure}, just as for {first_use}")


def _no_reason(came: str) -> Mistake:
    return Mistake(
        _A_REASON,
        came,
        why="The result is all that the model learns. With no reason, it can only guess, or "
        "make the same call again.",
        hint="Catch it with `except Exception as error`, and send repr(error).",
    )
