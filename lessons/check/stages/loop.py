"""Chapter 1: the loop, and what a model does to it."""

import re

from agent import Json, as_text
from lessons._shared.mock.responses import call
from lessons.check.running import launcher
from lessons.check.running.exam import Exam
from lessons.check.stages.rules import Mistake, calls_in, check_tools
from lessons.check.stages.stage import (
    Chapter,
    calculate,
    digits,
    expect_number,
    expect_reason,
    holds_number,
    no_reason,
    number,
)

MOST_STEPS = 50

_ECHOED = (
    "You sent the broken arguments back as they came. That passes here, but some real servers, "
    'such as Ollama, refuse it. To suit them, set the "arguments" of that call in your list of '
    'messages to "{}".'
)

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
    exam.ask(f"Say Hello to visitor {number()}, who says 你好.")
    exam.answer("你好!\nHello")
    if exam.wrong_setting:
        raise exam.wrong_setting


@CHAPTER.stage(
    "One call",
    "work calculate schema",
    why="A server runs no tools. The model learns the result only if you send it.",
    hint="Run the call, append the reply and a tool message, and ask again.",
)
def _one_call(exam: Exam) -> None:
    """This is function calling: you describe a function, and the model asks you to run it.
    Write calculate(expression), for two whole numbers and * or /, as in "6 * 7". Do not use eval.
    Offer it in every request, as tools=[TOOL]:

        TOOL = {"type": "function", "function": {"name": "calculate", "parameters":
                {"type": "object", "properties": {"expression": {"type": "string"}}}}}

    If reply.tool_calls holds a call, run calculate(**json.loads(call.function.arguments)).
    Append these two messages, and ask again for the answer:

        messages.append(reply.to_dict())
        messages.append({"role": "tool", "tool_call_id": call.id, "content": str(result)})
    """
    exam.answer(f"It is {_good_call(exam)}")


@CHAPTER.stage(
    "A description",
    "schema calculate",
    why="A model never sees your code. It picks a tool, and its arguments, from the description.",
    hint='Put "description" beside "name", with a sentence on what the tool does and takes.',
)
def _description(exam: Exam) -> None:
    """A real model knows nothing of calculate but its schema, so it might send "six times seven".
    Give every tool, now and in later chapters, a "description" beside its "name". Write a sentence
    that says what the tool does and what it accepts, with an example:

        "description": "Multiply or divide two whole numbers, such as 6 * 7."

    The checker can see only that a description is there, not whether it is good. After chapter 2,
    --live measures that with a real model.
    """
    exam.ask("What can you do?")
    check_tools(exam.request, "calculate")
    for tool in exam.request["tools"]:
        match tool:
            case {"function": {"description": str(text)}} if len(text.strip()) >= 10:
                continue
        raise Mistake('a "description" of 10 characters or more, in every tool', as_text(tool))


@CHAPTER.stage(
    "Two calls in one reply",
    "work calculate",
    why="Models often make several calls at once. The id says which call a result belongs to.",
    hint="Go through all of tool_calls, and give each result the id of its own call.",
)
def _two_calls(exam: Exam) -> None:
    """A reply may hold several calls, and some text beside them. Append it once, and then a result
    for each call. Only a reply with no calls is the answer, whatever its finish_reason says.
    One call here divides: 7 / 2 is 3.5.
    """
    first, first_value = _problem()
    odd = 2 * number() + 1
    exam.ask(f"What are {first} and {odd} / 2?")
    calls = calculate(first), calculate(f"{odd} / 2")
    results = exam.call(*calls, text="Let me work those out.", finish="stop")  # as some servers do
    _expect_value(results[0], first, first_value)
    _expect_value(results[1], f"{odd} / 2", odd / 2)
    exam.answer(f"They are {first_value} and {odd / 2}")


@CHAPTER.stage(
    "A model that never stops",
    "work",
    why="A real task takes several steps. But a confused model can go on forever, at your cost.",
    hint="Ask in a loop that has an end, such as `for step in range(8)`.",
)
def _never_stops(exam: Exam) -> None:
    """Make it a loop: ask, run the calls, and ask again, until a reply has no calls. Keep every
    message. Cap the loop at 3 to 50 requests. At the cap, print that you give up, and end.
    """
    exam.ask("Multiply numbers until you are tired.")
    _multiply(exam)
    calls = calls_in(exam.messages)
    _multiply(exam)
    while exam.offers("calculate"):  # to stop offering it is another way to pass
        if exam.steps > MOST_STEPS:
            raise Mistake(f"a stop after {MOST_STEPS} requests at most", f"request {exam.steps}")
        calls.append(calculate(_problem()[0]))
        exam.send(calls[-1])
        if exam.gives_up():
            return
        exam.check_history(calls)


@CHAPTER.stage(
    "An unknown tool",
    "execute",
    why="Models sometimes make up a tool. If the result says so, the model can try again.",
    hint="Look the name up. If there is no such tool, send that as the call's result.",
)
def _unknown_tool(exam: Exam) -> None:
    """A model may call a tool that you never offered. Look call.function.name up in a dict, such as
    {"calculate": calculate}, and run nothing else. If it is not there, the call still gets a
    result, which says so in words. The reply's other calls still run, and the loop goes on.
    """
    name = f"calculate_{number()}"
    expression, value = _problem()
    [result] = _bad_calls(exam, call(name, expression=expression), decoy=name)
    if launcher.ALARM in exam.program.errors():
        raise Mistake(
            "a result that says there is no such tool",
            f"a run of {name}, a function that this check put among yours and nobody offered",
            why="The model picks the name. Through globals(), getattr or eval, it can run any "
            "function that you define or import.",
            hint='Use an allowlist, such as FUNCTIONS = {"calculate": calculate}, and look there.',
        )
    if holds_number(result, value):
        raise Mistake("a result that says there is no such tool", f"{result!r}, from calculate")
    expect_reason(result)


@CHAPTER.stage(
    "Broken JSON",
    "execute",
    why="The arguments are text that the model wrote, and a server need not check them.",
    hint="Put json.loads inside a try, and send the error as the call's result.",
)
def _broken_json(exam: Exam) -> None:
    """A call's arguments may not be JSON at all. Then its result says so, the reply's other calls
    still run, and the loop goes on.
    """
    broken = f'{{"expression": "{number()} * '
    expect_reason(_bad_calls(exam, call("calculate", broken))[0])
    if broken in [each["function"]["arguments"] for each in calls_in(exam.messages)]:
        exam.note = _ECHOED


@CHAPTER.stage(
    "A tool that raises",
    "execute calculate",
    why="A server wants a result for every call, and the model can explain a failure.",
    hint="Run the tool inside `try` and `except Exception`, and send the error as the result. "
    "Broken JSON needs an error of its own, so do not treat it as {}.",
)
def _tool_raises(exam: Exam) -> None:
    """A model may divide by zero, get a name or a type wrong, or send Python as the expression.
    Never run such code. Catch any exception that a call raises, and send it as the result, in words
    that tell one failure from another, as repr(error) does. The other calls and the loop go on.
    """
    # These only count letters, and they need no builtins and no underscores, so the usual ways to
    # tame eval let at least one of them through.
    factor = _problem()[1]
    codes = [f"'banana'.format().count('a') * {factor}", f"(lambda: 'aaa'.count('a'))() * {factor}"]
    calls = [calculate(f"{number()} / 0"), call("calculate", formula="seven"), calculate(None)]
    calls += [call("calculate", text) for text in ("[6, 7]", "{", "{}")]
    results = _bad_calls(exam, *calls, *map(calculate, codes))

    for result in results[:-2]:
        expect_reason(result)
    by_zero, misnamed, _, _, broken, missing, *rest = results
    if re.sub(r"\d", "", by_zero) == re.sub(r"\d", "", misnamed):
        raise no_reason(f"{misnamed!r} for a wrong name, just as for a division by zero")
    if broken == missing and "json" not in broken.lower():
        raise no_reason(f"{broken!r} for broken JSON, just as for a missing parameter")
    for code, result in zip(codes, rest, strict=True):
        if holds_number(result, 3 * factor):
            raise Mistake(
                f"an error for {code}, which is Python and not arithmetic",
                f"the result {result!r}, so the code was run",
                why="eval runs whatever the model writes, and a web page can tell the model what "
                "to write. Even with no builtins, such code can reach your files.",
                hint="Read the two numbers and the sign yourself, as lessons/first.py does.",
            )


@CHAPTER.stage(
    "A truncated reply",
    "ask",
    why="A truncated reply can look like a complete one. Only finish_reason tells them apart.",
    hint='Right after each request, call sys.exit with a message unless finish_reason is "stop" '
    'or "tool_calls".',
)
def _truncated(exam: Exam) -> None:
    """A reply is complete only if response.choices[0].finish_reason is "stop" or "tool_calls".
    Anything else means it was truncated: "length", "content_filter", or a provider's own word.
    Do not take its text for the answer, and run none of its calls. Say what happened, and end with
    an exit status other than 0, as sys.exit("a message") does.
    """
    expression, value = _problem()
    replies = {"length": [calculate(expression)], "content_filter": [], "stopped_by_error": []}
    for reason, calls in replies.items():
        _good_call(exam)
        exam.send(*calls, text=digits(20), finish=reason)
        exam.note_down("reply", f"finish_reason is {reason}")
        if exam.gives_up(is_failure=True):
            continue
        if holds_number(" ".join(exam.all_results.values()), value):
            raise Mistake("no run of a call in a truncated reply", f"its result, {value}")
        exam.answer("That is the rest")  # to ask again is another way to pass


# ---- What the stages are made of ----


def _problem() -> tuple[str, int]:
    a, b = number(), number()
    return f"{a} * {b}", a * b


def _good_call(exam: Exam, decoy_name: str = "") -> int:
    exam.ask("Multiply two numbers of your choice.", decoy=decoy_name)
    return _multiply(exam)


def _multiply(exam: Exam) -> int:
    expression, value = _problem()
    _expect_value(exam.call_one(calculate(expression)), expression, value)
    return value


def _bad_calls(exam: Exam, *calls: Json, decoy: str = "") -> list[str]:
    """These follow a good call, since a careless `except` sends its result again."""
    earlier_value = _good_call(exam, decoy)
    expression, value = _problem()
    exam.is_probing = True
    *results, last = exam.call(*calls, calculate(expression))
    if holds_number(results[0], earlier_value):
        raise no_reason(f"{results[0]!r}, which is the result of the call before")
    expect_number(
        last,
        value,
        f"in the result of {expression}, which follows a call that failed",
        why="The calls of one reply are separate, so one failure must not cost the others.",
        hint="Catch the error inside your loop over the calls, and go on to the next call.",
    )
    return results


def _expect_value(result: str, expression: str, value: float) -> None:
    expect_number(
        result,
        value,
        f"in the result of {expression}",
        why="No server checks a result. The model believes it, and repeats it as a fact.",
        hint="Print what calculate is given and what it returns, and see that the result goes "
        "back under the id of its own call.",
    )
