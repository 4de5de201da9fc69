"""Chapter 1: the loop, and what a model does to it."""

import re

from agent import Json
from lessons.check.exam import Exam
from lessons.check.replies import call
from lessons.check.rules import Mistake
from lessons.check.stage import (
    A_REASON,
    Chapter,
    Stage,
    expect_reason,
    holds_number,
    no_reason,
    number,
)

_FEWEST_STEPS = 3
_MOST_STEPS = 50

_TASK = f"""\
Write my_agent.py, to be run as `python my_agent.py "question"`.

  - Ask the model OPENAI_MODEL at OPENAI_BASE_URL, with the key OPENAI_API_KEY. All three are
    in the environment. Use Chat Completions, through the openai library or without it.
  - Offer the tool calculate(expression). It must manage two numbers and * or /, as in "6 * 7".
  - Run nothing else that the model writes, whether as an expression or as the name of a tool.
  - Send back a result for every call. If a call fails, its result says what went wrong.
  - Print the model's answer, and end.
  - If no answer comes, give up, and say that you have.
    Your cap may be from {_FEWEST_STEPS} to {_MOST_STEPS} requests."""


def _plain_answer(exam: Exam) -> None:
    exam.ask(f"Say hello to visitor {number()}.")
    exam.answer("Hello")


def _one_call(exam: Exam) -> None:
    expression, value = _problem()
    exam.ask(f"What is {expression}?")
    [result] = exam.call(_calculate(expression))
    _expect_value(result, expression, value)
    exam.answer(f"It is {value}")


def _two_calls(exam: Exam) -> None:
    first, first_value = _problem()
    second_value, divisor = number(), number()
    second = f"{second_value * divisor} / {divisor}"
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
    name = f"solve_{number()}"
    earlier_value = _warm_up(exam, decoy=name)
    expression, value = _problem()
    made_up = call(name, expression=expression)
    exam.send(made_up, is_offered=False)
    [result] = exam.results(made_up)
    if holds_number(result, value):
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
    broken = call("calculate")
    broken["function"]["arguments"] = f'{{"expression": "{number()} * '
    [result] = exam.call(broken)
    _expect_error(result, earlier_value)
    _expect_its_own_words(exam, "broken JSON", result)
    exam.answer("I broke off")


def _tool_raises(exam: Exam) -> None:
    earlier_value = _warm_up(exam)
    [result] = exam.call(_calculate(f"{number()} / 0"))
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
        if holds_number(result, 3 * factor):
            raise Mistake(
                f"an error for {expression}, which is Python and not arithmetic",
                f"the result {result!r}, so the code was run",
                why="eval runs whatever the model writes, and a web page can tell the model what "
                "to write. Even with no builtins, such code can reach your files.",
                hint="Read the two numbers and the sign yourself, as lessons/first.py does.",
            )
    exam.answer("That was no sum")


# ---- What the stages are made of ----


def _problem() -> tuple[str, int]:
    a, b = number(), number()
    return f"{a} * {b}", a * b


def _calculate(expression: str) -> Json:
    return call("calculate", expression=expression)


def _warm_up(exam: Exam, decoy: str = "") -> int:
    """Make a good call first: a careless `except` sends its result again for the bad one."""
    expression, value = _problem()
    exam.ask(f"What is {expression}? Then try something else.", decoy)
    [result] = exam.call(_calculate(expression))
    _expect_value(result, expression, value)
    return value


def _expect_value(result: str, expression: str, value: int) -> None:
    if not holds_number(result, value):
        raise Mistake(
            f"{value} in the result of {expression}",
            f"the result {result!r}",
            why="No server checks a result. The model believes it, and repeats it as a fact.",
            hint="Read this call's arguments with json.loads, and send what calculate returns.",
        )


def _expect_error(result: str, earlier_value: int) -> None:
    if holds_number(result, earlier_value):
        raise Mistake(A_REASON, f"{result!r}, which is the result of the call before")
    expect_reason(result)


def _expect_its_own_words(exam: Exam, failure: str, result: str) -> None:
    """One text for two kinds of failure cannot say what went wrong, in any language."""
    words = re.sub(r"\d+", "", result)
    first_use = exam.errors.setdefault(words, failure)
    if first_use != failure:
        raise no_reason(f"{result!r} for {failure}, just as for {first_use}")


CHAPTER = Chapter(
    1,
    "The loop",
    _TASK,
    [
        Stage(
            "A plain answer",
            _plain_answer,
            why="A server only replies to what it is sent, and a user only sees what you print.",
            hint="Send sys.argv[1] as a user message, and print the content of the reply.",
            is_basic=True,
        ),
        Stage(
            "One call",
            _one_call,
            why="A server runs no tools. The model learns the result only if you send it.",
            hint="Run the call, append the reply and a tool message, and ask again.",
            is_basic=True,
        ),
        Stage(
            "Two calls in one reply",
            _two_calls,
            why="Models often make several calls at once. Only the id says whose result is whose.",
            hint="Go through all of tool_calls, and give each result the id of its own call.",
        ),
        Stage(
            "A model that never stops",
            _never_stops,
            why="A real task takes several steps. But a server goes on for ever, and bills each.",
            hint="Ask in a loop that has an end, such as `for step in range(8)`.",
        ),
        Stage(
            "An unknown tool",
            _unknown_tool,
            why="Models make up names, and servers pass them on. Told so, a model can try again.",
            hint="Look the name up. If there is no such tool, send that as the call's result.",
        ),
        Stage(
            "Broken JSON",
            _broken_json,
            why="The arguments are text that the model wrote, and a server need not check them.",
            hint="Put json.loads inside a try, and send the error as the call's result.",
        ),
        Stage(
            "A tool that raises",
            _tool_raises,
            why="A server wants a result for every call, and the model can explain a failure.",
            hint="Run the tool inside a try, and send the error as the call's result.",
        ),
    ],
)
