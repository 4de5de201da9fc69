"""A whole LLM agent on one page. With no API key, type the model's replies yourself:

    python -m lessons.puppet --run lessons/first.py "What is 6 * 7?"

A model can only write text. So we describe a function to it (a tool), it asks us to run that
function (a tool call), we send back the result, and we go around again until it answers.

For a real model, set the three variables that `run` reads: docs/first-run.md shows how.
This agent crashes on an unknown tool, broken JSON or a tool's error. agent.py survives them all.
"""

import json
import operator
import os
import re
import sys
from decimal import Decimal
from typing import Any

from openai import OpenAI


def calculate(expression: str) -> str:
    """An ordinary function: text in, text out."""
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
    client = OpenAI(base_url=os.environ["OPENAI_BASE_URL"], api_key=os.environ["OPENAI_API_KEY"])
    model = os.environ["OPENAI_MODEL"]
    messages: list[Any] = [{"role": "user", "content": question}]  # the only memory there is

    for _ in range(8):  # a cap, or a confused model could go on forever
        response = client.chat.completions.create(model=model, messages=messages, tools=[TOOL])
        reply: Any = response.choices[0].message  # there is just one choice
        finished = response.choices[0].finish_reason in ("stop", "tool_calls")  # not "length"
        is_empty = not reply.tool_calls and not (reply.content or "").strip()
        if is_empty or not finished:
            sys.exit("The reply was truncated or empty, so it is no answer.")
        messages.append(reply.to_dict())  # the model forgets, so we send the whole list each time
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


if __name__ == "__main__":
    question = " ".join(sys.argv[1:]) or "What is 6 * 7?"
    if len(question.encode()) > 2000:  # a model reads only so much at once: its context window
        sys.exit("Ask in 2,000 bytes or fewer: a small context window would lose the start.")
    for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY", "OPENAI_MODEL"):
        if not re.fullmatch(r"[!-~]+", os.getenv(name, "")):  # one word, in ASCII
            sys.exit(f"Set {name} in the shell (docs/first-run.md), or use lessons.puppet.")
    os.environ["no_proxy"] = f"localhost,127.0.0.1,{os.getenv('no_proxy', '')}"  # no local proxy
    run(question)
