"""Be the model yourself.

Problem: it is hard to believe how little a model is told, and that all it does is write text.
Idea:    the loop takes any function as its `ask`. This one shows you the request, and reads the
         reply from your keyboard. The loop and the tools are the real ones.
Try:     python -m lessons.puppet "What is 1234 * 5678?"        (no key; or watch with --demo)
         python -m lessons.puppet --run lessons/first.py "What is 6 * 7?"
         python -m lessons.puppet --run lessons/plan.py "Plan a picnic"     (or memory, subagent)
Watch:   every request holds everything again. Then misbehave: leave out the last brace, make up a
         tool, or give an answer that the result does not support. Which does the loop notice?

The idea is in ask_person and _play. The rest reads your typing.
"""

import argparse
import contextlib
import re
import sys
from pathlib import Path

import agent
from agent import Json
from lessons import demo_of
from lessons._shared import own_tools
from lessons._shared.mock import runner
from lessons._shared.mock.responses import call, response
from lessons._shared.terminal import run_program, show_answer

_HOW = """\
You are the model. Reply to each request with one of these:
  a call           calculate {"expression": "6 * 7"}
  several calls    one to a line, with & at the end of all but the last
  the answer       anything else"""
_AS_JSON = 'Nothing was sent. Give the arguments as JSON: calculate {"expression": "6 * 7"}'

# Patterns for what you type. The wide ｛ and （ are from a Chinese keyboard.
_NAME = r"([A-Za-z0-9_.-]+)"
_FROM_A_BRACE = r"\s*([{｛].*)"
_START_OF_JSON = r"""\{\s*["'}]"""  # unlike the { in "Both {1, 2} and {3}"
_IN_PARENTHESES = r"\s*[(（].*[)）]"
_A_BARE_VALUE = r"""\s+["'\d].*"""


def ask_person(messages: list[Json], tools: list[Json] = agent.TOOL_SCHEMAS) -> Json:
    """An `ask` with you in place of the server."""
    print("\n==== A request. This is all that you know. ====")
    _show("Tools", tools)
    _show("Messages", messages)
    print()
    names = [tool["function"]["name"] for tool in tools]
    return _read_response(names)


def _show(title: str, items: list[Json]) -> None:
    print(f"\n{title}:")
    for item in items:
        print(" ", agent.printable(agent.as_text(item)))


def _read_response(names: list[str]) -> Json:
    calls: list[Json] = []
    while True:
        line = _read_line()
        text = line.removesuffix("&").strip()
        if _is_miswritten(text, names):
            print(_AS_JSON)
            continue
        tool_call = _as_call(text, names)
        if tool_call is None:  # the answer, unless lines that ended in & have brought calls
            return response(line, calls)
        calls.append(tool_call)
        if not line.endswith("&"):
            return response("", calls)


def _as_call(line: str, names: list[str]) -> Json | None:
    """A call is a name and then a {. Finding the faults in it is the loop's job."""
    found = re.fullmatch(_NAME + _FROM_A_BRACE, line)
    if not found:
        return None
    name, arguments = found.groups()
    looks_like_json = re.match(_START_OF_JSON, arguments)
    if name in names or looks_like_json:
        return call(name, arguments)
    return None


def _is_miswritten(line: str, names: list[str]) -> bool:
    """Whoever types calculate("6*7") or calculate 6*7 means a call, and not an answer."""
    found = re.fullmatch(f"{_NAME}({_IN_PARENTHESES}|{_A_BARE_VALUE})", line)
    return found is not None and found[1] in names


def _read_line() -> str:
    line = ""
    while not line:
        try:
            line = input("model> ").removeprefix("\ufeff").strip()  # PowerShell may pipe a BOM
        except EOFError:
            print()
            raise agent.AgentError("The input ended before you gave an answer.") from None
        except KeyboardInterrupt:
            print()
            raise
        except UnicodeDecodeError:
            raise agent.AgentError(f"Send the input as {sys.stdin.encoding} text.", 2) from None
        if not sys.stdin.isatty():  # a terminal has shown it already
            print(agent.printable(line))
    return line


def _play(args: argparse.Namespace) -> int:
    question = " ".join(args.question)
    prompt, tools = own_tools.load(args)  # agent.py's, unless --load or --tools changes them
    print(_HOW)
    if args.run:
        return runner.run_against(ask_person, args.run, question)

    messages = [{"role": "system", "content": prompt}]
    answer = agent.run_agent(
        question, ask=ask_person, messages=messages, tools=tools, max_steps=args.max_steps or 8
    )
    print("\nThat reply has no call, so the loop ends. The user sees only this:")
    show_answer(answer)
    return 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Play the model, with the real loop and tools.")
    add = parser.add_argument
    add("question", nargs="*", help="what the user asks you")
    add("--run", metavar="PROGRAM", type=Path, help="be the model of this program instead")
    add("--max-steps", metavar="N", type=int, help="most requests (8)")
    add("--trace", action="store_true", help="also show what the loop does")
    add("--demo", action="store_true", help="a script types for you")
    own_tools.add_flags(parser)
    args = parser.parse_args()
    if args.max_steps is not None and args.max_steps < 1:
        parser.error("--max-steps must be 1 or more")
    if not args.question and not args.demo:
        parser.error("give a question, or --demo")
    if args.run and any([args.max_steps, args.trace, args.load, args.tools]):
        parser.error("--run takes no other flag: the program has its own loop and tools")

    with contextlib.suppress(ImportError):  # Windows has none, and needs none
        import readline  # noqa: F401 (importing it gives input() the arrow keys)
    start = demo_of("puppet") if args.demo else lambda: _play(args)
    sys.exit(run_program(start, quiet=not args.trace))
