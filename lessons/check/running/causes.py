"""Failures whose cause has nothing to do with the stage, so that its own hint would mislead."""

import re
from pathlib import Path

from lessons.check.running.program import Program
from lessons.check.stages.rules import Mistake

VARIABLES = (
    "It is given three variables: OPENAI_BASE_URL, OPENAI_API_KEY and OPENAI_MODEL. Your own keys "
    "are withheld, and no .env file is loaded."
)

_AS_A_SCRIPT = (
    "Your file is started as a script, by its full path, and not with python -m.",
    "It can import what lies beside it, as in `import tools`. It cannot import a package that it "
    "is a part of, nor use `from . import`.",
)

# A pattern to look for in a failure, with the why and the hint that go with it.
_SIGNS = {
    r"\(Pdb\)": (
        "breakpoint() needs a keyboard, but the checker supplies your program's input.",
        'Use print here. To debug, be its model: python -m lessons.puppet --run my_agent.py "Hi"',
    ),
    r"ChatCompletionMessage\w*'? (is not JSON|object (is not subscr|has no .* 'get'))": (
        "The library's reply is an object, and neither json nor [...] can read one.",
        "Keep plain dicts in your list: messages.append(reply.to_dict())",
    ),
    r"""['"].*name \S+ is not defined""": (
        "That result is an error in your own code, which your `try` has caught.",
        "Import that name, or define it, or fix its spelling.",
    ),
    "attempted relative import": _AS_A_SCRIPT,
    "ModuleNotFoundError": (
        "Your program runs on the same Python as this check, and also finds what lies beside it.",
        "Check that name's spelling. If it is a library, install it with python -m pip install.",
    ),
    r"(?m)^(Syntax|Indentation|Tab)Error": (
        "Python could not read your file.",
        "Fix the code, and save the file as UTF-8.",
    ),
    r"(?m)^EOFError": (
        "Nobody is at the keyboard, so the input has ended.",
        "Catch EOFError at every input(). If there is an argument, sys.argv[1] is the question.",
    ),
    r"\b(?!OPENAI_)[A-Z]+_(API_KEY|BASE_URL|MODEL)\b": (
        "The checker's mock server is the provider here, and it sets OpenAI's variables.",
        VARIABLES,
    ),
}


def known(came: str, path: Path) -> tuple[str, str] | None:
    """Return a why and a hint, if what came shows one of the usual causes."""
    missing = re.search(r"No module named '(\w+)", came)
    if missing and any((folder / missing[1]).is_dir() for folder in path.absolute().parents[1:3]):
        return _AS_A_SCRIPT
    return next((cause for sign, cause in _SIGNS.items() if re.search(sign, came)), None)


def early_end(expected: str, program: Program, steps: int) -> Mistake:
    """Say only what is sure of a program that has ended too soon."""
    if program.crashed():
        why = "That is a crash: your program raised an exception that nothing caught."
        hint = f"Fix that error, at {program.place_of_error()[0]}."
    elif steps == 0:
        why = "It ended before it had sent a request."
        given = "no argument, for a chat" if program.is_chat else "the question as sys.argv[1]"
        hint = f"It is started with {given}. {VARIABLES}"
    elif program.is_chat:
        why = "It ended while its input had more lines."
        hint = (
            "See what it printed last. In a chat, each question has its own sum of tokens (5.7), "
            "and a failure ends only that question (5.10). "
            "An empty line does not end the chat (5.6)."
        )
    elif steps < 3:  # no cap may be so low
        why = "It ended by itself, while the model had more to say."
        hint = (
            "If it printed an error, start there. If not, go on until a reply has no tool_calls: "
            'text beside calls is a remark, not the answer, even if finish_reason is "stop".'
        )
    else:
        why = f"It stopped by itself after {steps} requests, as a program does at its cap."
        hint = f"If your cap is {steps}, make it 20 to 50. If not, start from what it printed."
    return Mistake(expected, program.describe_end(), why, hint)
