"""A whole agent on one page. Try: python lessons/first.py "What is 6 * 7?"

A model can only write text. So we describe a function to it (a tool), it asks us to run that
function (a call), we send back the result, and we go round again until it answers.

It needs a model. Name one in a file called .env: .env.example shows how. With no key, be the
model yourself: python -m lessons.puppet --run lessons/first.py "What is 6 * 7?"

This one does not survive an unknown tool, broken JSON, a tool that raises or a server that fails.
agent.py mends all of that.
"""

import json
import operator
import os
import re
import sys
from decimal import Decimal
from typing import Any  # only for the type checker

from dotenv import dotenv_values, load_dotenv
from openai import OpenAI


def calculate(expression: str) -> str:
    """An ordinary function: text in, text out. How it works does not matter."""
    found = re.fullmatch(r"(-?[\d.]+) *([-+*/]) *(-?[\d.]+)", expression.strip())
    if not found:
        raise ValueError("give two numbers with one of + - * / between them")
    a, sign, b = found.groups()
    signs = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
    return str(signs[sign](Decimal(a), Decimal(b)))


FUNCTIONS = {"calculate": calculate}

# The model never sees the function. It sees this description of it, in JSON Schema.
TOOL: Any = {
    "type": "function",
    "function": {
        "name": "calculate",
        "description": "Add, subtract, multiply or divide two numbers, such as 6 * 7.",
        "parameters": {
            "type": "object",
            "properties": {"expression": {"type": "string"}},
            "required": ["expression"],
        },
    },
}


def run(question: str) -> None:
    client = OpenAI(api_key=os.getenv("OPENAI_API_KEY") or "none")  # it reads OPENAI_BASE_URL too
    model = os.getenv("OPENAI_MODEL") or "gpt-5.4-mini"
    messages: list[Any] = [{"role": "user", "content": question}]  # the only memory there is

    for _ in range(8):  # a cap, or a confused model could go on for ever
        response = client.chat.completions.create(model=model, messages=messages, tools=[TOOL])
        if response.choices[0].finish_reason in ("length", "content_filter"):
            sys.exit("The reply was cut off, so it is no answer.")
        reply: Any = response.choices[0].message  # there is just one choice
        messages.append(reply.to_dict())  # the model forgets, so it all goes again next time
        if not reply.tool_calls:  # no calls: this is the answer
            print(reply.content)
            return

        for call in reply.tool_calls:  # the model has only asked; we do the running
            arguments = json.loads(call.function.arguments)  # from '{"expression": "6 * 7"}'
            result = FUNCTIONS[call.function.name](**arguments)  # calculate(expression="6 * 7")
            print(f"{call.function.name} {arguments} -> {result}")
            # The content must be text, and the id says which call it answers.
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    sys.exit("No answer after 8 steps.")


# ---- Setting up. You have seen the agent, and may stop here. ----


def load_settings() -> None:
    """Use the shell's settings if it has an address. If not, use a .env that has one, or a key.

    Never mix the two: a cloned project's .env could name its own server, and get your shell's key.
    """
    saved = {} if os.getenv("OPENAI_BASE_URL") else dotenv_values(".env")
    if saved.get("OPENAI_BASE_URL") or saved.get("OPENAI_API_KEY"):
        for name in ("BASE_URL", "API_KEY", "ORG_ID", "PROJECT_ID", "CUSTOM_HEADERS"):
            os.environ.pop(f"OPENAI_{name}", None)  # forget the shell's
        load_dotenv(".env", interpolate=False)  # so that ${NAME} in it fetches nothing of yours
    if re.search(r"//(localhost|127\.0\.0\.1)\b", os.getenv("OPENAI_BASE_URL", "")):
        os.environ["no_proxy"] = "localhost,127.0.0.1"  # a proxy has no business with this computer


if __name__ == "__main__":
    load_settings()
    key = os.getenv("OPENAI_API_KEY", "")
    has_a_model = key or os.getenv("OPENAI_BASE_URL")
    if not has_a_model or not key.isascii():
        sys.exit(
            "Set OPENAI_API_KEY in .env, with OPENAI_BASE_URL and OPENAI_MODEL if not OpenAI.\n"
            'With no key: python -m lessons.puppet --run lessons/first.py "What is 6 * 7?"'
        )
    run(" ".join(sys.argv[1:]) or "What is 6 * 7?")
