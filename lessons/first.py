"""A whole agent on one page. Try: python lessons/first.py "What is 6 * 7?"

A model can only write text. So we describe a function to it (a tool), it asks us to run that
function (a call), we send back the result, and we go round again until it answers.

It needs a model's server, and usually a key, which is your password for that server. Put them in a
file called .env: .env.example shows how. With no key, type the model's replies yourself:

    python -m lessons.puppet --run lessons/first.py "What is 6 * 7?"

This one does not survive an unknown tool, broken JSON, a tool that raises or a server that fails.
agent.py mends all of that.
"""

import copy
import json
import operator
import os
import re
import sys
from decimal import Decimal
from pathlib import Path
from typing import Any  # only for the type checker

from dotenv import dotenv_values, load_dotenv
from openai import APIStatusError, OpenAI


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
    # The library reads the server's address from OPENAI_BASE_URL. A local server takes any key.
    client = OpenAI(api_key=os.getenv("OPENAI_API_KEY") or "none")
    model = os.getenv("OPENAI_MODEL") or "gpt-5.4-mini"
    messages: list[Any] = [{"role": "user", "content": question}]  # the only memory there is

    for _ in range(8):  # a cap, or a confused model could go on for ever
        response = client.chat.completions.create(model=model, messages=messages, tools=[TOOL])
        check_ollama(client, response, messages, [TOOL])  # matters only with Ollama; skip it
        if response.choices[0].finish_reason in ("length", "content_filter"):  # too long; blocked
            sys.exit("The reply was cut off, so it is no answer.")
        reply: Any = response.choices[0].message  # there is just one choice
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


# ---- You have seen the agent, and may stop here. The rest loads settings, and avoids traps. ----


def check_ollama(client: OpenAI, response: Any, messages: list[Any], tools: list[Any]) -> None:
    """Stop if the model could not read all of the messages.

    Ollama runs models on your own computer. If the list is more than a model can read at once, it
    drops the oldest messages, your question too, and answers all the same. Besides copying
    OpenAI's API, as most servers do, it has its own, where "truncate": False makes that an error.
    So we send the request again, there, only to see whether it fails.
    """
    if response.system_fingerprint != "fp_ollama":  # it is some other server
        return
    messages = copy.deepcopy(messages)
    for message in messages:
        for call in message.get("tool_calls") or []:  # that API wants a dict here, not text
            call["function"]["arguments"] = json.loads(call["function"]["arguments"])
    body = {"model": response.model, "messages": messages, "tools": tools, "truncate": False}
    body["options"] = {"num_predict": 1}  # the shortest reply: only an error matters to us
    address = str(client.base_url.join("../api/chat"))  # http://localhost:11434/api/chat
    try:
        client.post(address, body=body, cast_to=str)  # a plain HTTP POST
    except APIStatusError as error:
        if "context length" in error.response.text:
            sys.exit("Too long for Ollama. Start it with OLLAMA_CONTEXT_LENGTH=32768.")


def load_settings() -> None:
    """If the shell sets OPENAI_BASE_URL, use its settings. If not, .env may set that and the key.

    Never mix the two: a cloned project's .env could name its own server, and get your shell's key.
    """
    saved = {} if os.getenv("OPENAI_BASE_URL") else dotenv_values(".env")
    if saved.get("OPENAI_BASE_URL") or saved.get("OPENAI_API_KEY"):
        for name in ("BASE_URL", "API_KEY", "ORG_ID", "PROJECT_ID", "CUSTOM_HEADERS"):
            os.environ.pop(f"OPENAI_{name}", None)  # forget the shell's: load_dotenv would keep it
        load_dotenv(".env", interpolate=False)  # False: no ${NAME} in it can copy your secrets

    # With no address, the library talks to OpenAI. So after a slip such as OPENAI_URL=https://...,
    # another provider's key would go there. This finds such a line; you need not decode it.
    typo = r"(?im)^[^#\n]*(open.?ai\w*(url|base)|(?<!data)base.?url)[^#\n]*[^\w\n]\w"
    if not os.getenv("OPENAI_BASE_URL") and Path(".env").is_file():
        if re.search(typo, Path(".env").read_text("utf-8")):
            sys.exit("In .env, write the address as OPENAI_BASE_URL=https://...")

    # Some networks send all requests through a middleman, a proxy. A local server needs none.
    if re.search(r"//(localhost|127\.0\.0\.1)\b", os.getenv("OPENAI_BASE_URL", "")):
        os.environ["no_proxy"] = "localhost,127.0.0.1"


if __name__ == "__main__":
    try:
        load_settings()
    except UnicodeError:
        sys.exit("Save .env as UTF-8 text.")
    key = os.getenv("OPENAI_API_KEY", "")
    has_a_model = key or os.getenv("OPENAI_BASE_URL")
    if not has_a_model or not key.isascii():  # the second is a placeholder, such as 你的密钥
        sys.exit(
            "Set OPENAI_API_KEY in .env, with OPENAI_BASE_URL and OPENAI_MODEL if not OpenAI.\n"
            'With no key: python -m lessons.puppet --run lessons/first.py "What is 6 * 7?"'
        )
    run(" ".join(sys.argv[1:]) or "What is 6 * 7?")
