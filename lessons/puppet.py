"""Be the model yourself.

Problem: it is hard to believe how little a model is told, and that all it does is write text.
Idea:    the loop takes any function as its `ask`. This one shows you the request, and reads the
         reply from your keyboard. The loop and the tools are the real ones.
Try:     python -m lessons.puppet "What is 1234 * 5678?"        (no key)
Watch:   every request holds everything again. Then misbehave: leave out the last brace, make up a
         tool, or give an answer that the result does not support. Which does the loop notice?

The idea is in ask_person and _play. The rest reads your typing, and can be skipped.
"""

import argparse
import contextlib
import re
import sys

import agent
from agent import Json
from lessons._shared import own_tools

_HOW = """\
You are the model. Reply to each request with one of these:
  a call           calculate {"expression": "6 * 7"}
  several calls    one to a line, with & at the end of all but the last
  the answer       anything else"""


def ask_person(messages: list[Json], tools: list[Json] = agent.TOOL_SCHEMAS) -> Json:
    """An `ask` with you in place of the server."""
    print("\n==== A request. This is all that you know. ====")
    _show("Tools", tools)
    _show("Messages", messages)
    print()
    return {"choices": [{"message": _read_reply()}]}


def _show(title: str, items: list[Json]) -> None:
    print(f"\n{title}:")
    for item in items:
        print(" ", agent.printable_answer(agent.as_text(item)))


def _read_reply() -> Json:
    calls: list[Json] = []
    while True:
        line = _read_line()
        function = _as_call(line.removesuffix("&").strip())
        if function is None:  # the answer, unless lines that ended in & have brought calls
            return {"content": line, "tool_calls": calls}
        calls.append({"function": function})  # agent._mend_calls adds the missing id
        if not line.endswith("&"):
            return {"tool_calls": calls}


def _as_call(line: str) -> Json | None:
    """A call is a name and then a {. Finding the faults in it is the loop's job."""
    found = re.fullmatch(r"([A-Za-z0-9_.-]+)\s*([{｛].*)", line)  # ｛ is from a Chinese keyboard
    if not found:
        return None
    name, arguments = found.groups()
    looks_like_json = re.match(r"""\{\s*["'}]""", arguments)  # unlike "Both {1, 2} and {3}"
    if name in agent.TOOL_FUNCTIONS or looks_like_json:
        return {"name": name, "arguments": arguments}
    return None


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
            print(agent.printable_answer(line))
    return line


def _play(question: str, args: argparse.Namespace) -> None:
    prompt, tools = own_tools.load(args)
    messages = [{"role": "system", "content": prompt}]
    print(_HOW)
    answer = agent.run_agent(
        question, ask=ask_person, messages=messages, tools=tools, max_steps=args.max_steps
    )
    print("\nThat reply has no call, so the loop ends. The user sees only this:")
    agent.show_answer(answer)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Play the model, with the real loop and tools.")
    parser.add_argument("question", nargs="+", help="what the user asks you")
    parser.add_argument("--max-steps", metavar="N", type=int, default=8, help="most requests (8)")
    parser.add_argument("--trace", action="store_true", help="also show what the loop does")
    own_tools.add_flags(parser)
    args = parser.parse_args()
    if args.max_steps < 1:
        parser.error("--max-steps must be 1 or more")

    with contextlib.suppress(ImportError):  # Windows has none, and needs none
        import readline  # noqa: F401 (importing it gives input() the arrow keys)
    question = " ".join(args.question)
    sys.exit(agent.run_program(lambda: _play(question, args), quiet=not args.trace))
