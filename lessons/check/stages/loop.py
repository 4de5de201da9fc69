"""Chapter 1: the loop, and what a model does to it."""

import re

from agent import Json
from lessons._shared.mock.responses import call
from lessons.check.running import decoy
from lessons.check.running.exam import Exam
from lessons.check.stages.rules import Mistake
from lessons.check.stages.stage import (
    A_REASON,
    Chapter,
    digits,
    expect_reason,
    holds_number,
    no_reason,
    number,
)

MOST_STEPS = 50

CHAPTER = Chapter(
    1,
    "The loop",
    """\
Write my_agent.py, to be run as `python my_agent.py "question"`. Start from a blank file, or from a
copy of lessons/first.py. Use the openai library, or plain HTTP. Print whatever helps you: a stage
that fails shows the end of it.""",
    [],
)


@CHAPTER.stage(
    "A plain answer",
    "ask",
    why="A server only replies to what it is sent, and a user only sees what you print.",
    hint="Send sys.argv[1] as a user message, and print the content of the reply.",
)
def _plain_answer(exam: Exam) -> None:
    """Send the question, sys.argv[1], as a user message. Print the reply's content, and end.
    The environment has OPENAI_BASE_URL, OPENAI_API_KEY and OPENAI_MODEL. Use all three:

        client = openai.OpenAI()  # it reads the first two by itself
        messages = [{"role": "user", "content": sys.argv[1]}]
        model = os.environ["OPENAI_MODEL"]
        reply = client.chat.completions.create(model=model, messages=messages).choices[0].message
    """
    exam.ask(f"Say hello to visitor {number()}.")
    exam.answer("Hello")
    if exam.wrong_setting:
        raise exam.wrong_setting


@CHAPTER.stage(
    "One call",
    "work calculate schema",
    why="A server runs no tools. The model learns the result only if you send it.",
    hint="Run the call, append the reply and a tool message, and ask again.",
)
def _one_call(exam: Exam) -> None:
    """Write calculate(expression), for two whole numbers and * or /, as in "6 * 7". Use no eval.
    Offer it in every request, as tools=[TOOL]:

        TOOL = {"type": "function", "function": {"name": "calculate", "parameters":
                {"type": "object", "properties": {"expression": {"type": "string"}}}}}

    If reply.tool_calls holds a call, run calculate(**json.loads(call.function.arguments)).
    Append these two, and ask again for the answer:

        messages.append(reply.to_dict())
        messages.append({"role": "tool", "tool_call_id": call.id, "content": str(result)})
    """
    exam.answer(f"It is {_good_call(exam)}")


@CHAPTER.stage(
    "Two calls in one reply",
    "work calculate",
    why="Models often make several calls at once. Only the id says whose result is whose.",
    hint="Go through all of tool_calls, and give each result the id of its own call.",
)
def _two_calls(exam: Exam) -> None:
    """A reply may hold several calls, and a remark beside them. Append it once, and then a result
    for each call. Only a reply with no calls is the answer. One call here divides: 7 / 2 is 3.5.
    """
    first, first_value = _problem()
    odd = 2 * number() + 1
    exam.ask(f"What are {first} and {odd} / 2?")
    results = exam.call(_calculate(first), _calculate(f"{odd} / 2"), text="Let me work those out.")
    _expect_value(results[0], first, first_value)
    _expect_value(results[1], f"{odd} / 2", odd / 2)
    exam.answer(f"They are {first_value} and {odd / 2}")


@CHAPTER.stage(
    "A model that never stops",
    "work",
    why="A real task takes several steps. But a server goes on forever, and bills each.",
    hint="Ask in a loop that has an end, such as `for step in range(8)`.",
)
def _never_stops(exam: Exam) -> None:
    """Make it a loop: ask, run the calls, and ask again, until a reply has no calls. Keep every
    message. Give the loop a cap, of from 3 to 50 requests. At the cap, say that you give up.
    """
    exam.ask("Multiply numbers until you are tired.")
    _multiply(exam)
    _multiply(exam)
    calls = []
    while exam.offers("calculate"):  # to stop offering it is another way to pass
        if exam.steps > MOST_STEPS:
            raise Mistake(f"a stop after {MOST_STEPS} requests at most", f"request {exam.steps}")
        calls.append(_calculate(_problem()[0]))
        exam.send(calls[-1])
        if exam.gives_up():
            return
        exam.check_history(calls)
    exam.answer("I am tired")


@CHAPTER.stage(
    "An unknown tool",
    "execute",
    why="Models make up names, and servers pass them on. Told so, a model can try again.",
    hint="Look the name up. If there is no such tool, send that as the call's result.",
)
def _unknown_tool(exam: Exam) -> None:
    """A model may call a tool that you never offered. Look call.function.name up in a dict, such as
    {"calculate": calculate}, and run nothing else. If it is not there, the call still gets a
    result, which says so in words, and the loop goes on.
    """
    name = f"solve_{number()}"
    earlier_value = _good_call(exam, name)
    expression, value = _problem()
    result = _bad_calls(exam, earlier_value, call(name, expression=expression))[0]
    if decoy.ALARM in exam.program.errors():
        raise Mistake(
            "a result that says there is no such tool",
            f"a run of {name}, a function that this check put among yours and nobody offered",
            why="The model picks the name. Through globals(), getattr or eval, it can run any "
            "function that you define or import.",
            hint='List what may run, as in FUNCTIONS = {"calculate": calculate}, and look there.',
        )
    if holds_number(result, value):
        raise Mistake("a result that says there is no such tool", f"{result!r}, from calculate")
    expect_reason(result)
    exam.answer("I made that tool up")


@CHAPTER.stage(
    "Broken JSON",
    "execute",
    why="The arguments are text that the model wrote, and a server need not check them.",
    hint="Put json.loads inside a try, and send the error as the call's result.",
)
def _broken_json(exam: Exam) -> None:
    """A call's arguments may not be JSON at all. Then its result says so, and the loop goes on."""
    broken = call("calculate")
    broken["function"]["arguments"] = f'{{"expression": "{number()} * '
    expect_reason(_bad_calls(exam, _good_call(exam), broken)[0])
    exam.answer("I broke off")


@CHAPTER.stage(
    "A tool that raises",
    "execute calculate",
    why="A server wants a result forevery call, and the model can explain a failure.",
    hint="Run the tool inside `try` and `except Exception`, and send the error as the result.",
)
def _tool_raises(exam: Exam) -> None:
    """A model may divide by zero, get a parameter's name wrong, or send Python as the expression.
    Never run such code. Whatever a call raises becomes its result, in words that tell one failure
    from another, as repr(error) does. The loop goes on.
    """
    # These only count letters, and they need no builtins and no underscores, so the usual ways to
    # tame eval let at least one of them through.
    factor = _problem()[1]
    codes = [f"'banana'.format().count('a') * {factor}", f"(lambda: 'aaa'.count('a'))() * {factor}"]
    calls = [_calculate(f"{number()} / 0"), call("calculate", formula="seven")]
    by_zero, misnamed, *rest = _bad_calls(exam, _good_call(exam), *calls, *map(_calculate, codes))

    expect_reason(by_zero)
    expect_reason(misnamed)
    if re.sub(r"\d", "", by_zero) == re.sub(r"\d", "", misnamed):
        raise no_reason(f"{misnamed!r} for a wrong name, just as for a division by zero")
    for code, result in zip(codes, rest, strict=True):
        if holds_number(result, 3 * factor):
            raise Mistake(
                f"an error for {code}, which is Python and not arithmetic",
                f"the result {result!r}, so the code was run",
                why="eval runs whatever the model writes, and a web page can tell the model what "
                "to write. Even with no builtins, such code can reach your files.",
                hint="Read the two numbers and the sign yourself, as lessons/first.py does.",
            )
    exam.answer("None of those was a sum")


@CHAPTER.stage(
    "A reply that is cut off",
    "ask",
    why="Half of an answer looks like a whole one. Only finish_reason tells them apart.",
    hint='If response.choices[0].finish_reason == "length", call sys.exit with a message.',
)
def _cut_off(exam: Exam) -> None:
    """If response.choices[0].finish_reason is "length", the model ran out of room, and its reply is
    no answer. Say so, and end with an exit status other than 0, as sys.exit("a message") does.
    """
    _good_call(exam)
    exam.send(text=digits(40), finish="length")
    if not exam.gives_up(is_failure=True):  # to ask for the rest is another way to pass
        exam.answer("That is the rest")


# ---- What the stages are made of ----


def _problem() -> tuple[str, int]:
    a, b = number(), number()
    return f"{a} * {b}", a * b


def _calculate(expression: str) -> Json:
    return call("calculate", expression=expression)


def _good_call(exam: Exam, decoy_name: str = "") -> int:
    exam.ask("Multiply two numbers of your choice.", decoy=decoy_name)
    return _multiply(exam)


def _multiply(exam: Exam) -> int:
    expression, value = _problem()
    _expect_value(exam.call_one(_calculate(expression)), expression, value)
    return value


def _bad_calls(exam: Exam, earlier_value: int, *calls: Json) -> list[str]:
    """These follow a good call, since a careless `except` sends its result again."""
    exam.is_probing = True
    results = exam.call(*calls, is_offered=False)
    if holds_number(results[0], earlier_value):
        raise Mistake(A_REASON, f"{results[0]!r}, which is the result of the call before")
    return results


def _expect_value(result: str, expression: str, value: float) -> None:
    if not holds_number(result, value):
        raise Mistake(
            f"{value} in the result of {expression}",
            f"the result {result!r}",
            why="No server checks a result. The model believes it, and repeats it as a fact.",
            hint="Print what calculate is given and what it returns, and see that the result goes "
            "back under the id of its own call.",
        )
