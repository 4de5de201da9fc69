"""Responses: the same loop over OpenAI's newer API, with an `ask` that translates.

Try: python -m lessons.responses.short        (no key)

Chat Completions is the format that agent.py speaks. Responses is OpenAI's newer one.

    Chat Completions                       Responses
    a list of messages                     a list of items, called the input
    a reply, with calls inside it          the output: an item for each thought, text and call
    "tool_calls", each with an "id"        "function_call" items, each with a "call_id"
    {"role": "tool", "tool_call_id": …}    {"type": "function_call_output", "call_id": …}
    a schema's fields inside "function"    the same fields, at its top level

A thought is a "reasoning" item: the model's notes to itself, which we cannot read. The server could
keep those for us. We ask it not to, so our list is still the only memory, and they must go back.

Left out: settings, errors, truncated replies, and chats that began over the other API.
"""

import json
import textwrap
from typing import Any

import openai

import agent
from agent import Json
from lessons import demo_of
from lessons._shared.mock.server import Raw, serve


def answer(question: str, client: Any, model: str) -> str:
    """Run the loop over the Responses API. `client` is an openai.OpenAI()."""

    def ask(messages: list[Json]) -> Json:
        response = client.responses.create(
            model=model,
            input=to_items(messages),
            tools=[{"type": "function", **schema["function"]} for schema in agent.TOOL_SCHEMAS],
            store=False,  # keep nothing on the server
        )
        reply = to_reply(response.to_dict()["output"])
        return {"choices": [{"message": reply}]}

    return agent.run_agent(question, ask=ask)


def to_items(messages: list[Json]) -> list[Json]:
    """On the way out."""
    items = []
    for message in messages:
        if message["role"] == "assistant":
            items += message["responses_items"]  # to_reply put them there
        elif message["role"] == "tool":
            result = {"call_id": message["tool_call_id"], "output": message["content"]}
            items.append({"type": "function_call_output", **result})
        else:
            items.append({"type": "message", **message})
    return items


def to_reply(output: list[Json]) -> Json:
    """On the way back."""
    text = ""
    calls = []
    for item in output:
        if item["type"] == "message":
            text += item["content"][0]["text"]
        elif item["type"] == "function_call":
            function = {"name": item["name"], "arguments": item["arguments"]}
            calls.append({"id": item["call_id"], "type": "function", "function": function})

    # The loop keeps the whole reply, so a key of our own carries the items to the next step.
    return {"role": "assistant", "content": text, "tool_calls": calls, "responses_items": output}


# ---- The demo, with a scripted server ----

NOTICE = """
The loop did not change, and saw only its usual messages. Our `ask` turned them into items on the
way out, and the server's items into a reply on the way back.

The reasoning item is the model's notes to itself, which we cannot read. The server keeps nothing,
so the second request carries it back, unchanged.
"""

_THOUGHT = {"type": "reasoning", "id": "rs_1", "encrypted_content": "gAAAAB"}
_CALL = {
    "type": "function_call",
    "call_id": "call_1",
    "name": "calculate",
    "arguments": '{"expression": "6 * 7"}',
}


def play() -> None:
    with serve(_scripted_server) as url:
        no_proxy = openai.DefaultHttpxClient(trust_env=False)
        client = openai.OpenAI(base_url=url, api_key="none", http_client=no_proxy)
        print("\nThe loop returns:", answer("What is 6 * 7?", client, "scripted"))


def _scripted_server(handler: object, body: bytes) -> Raw:
    items = json.loads(body)["input"]
    output: list[Json] = [_THOUGHT, _CALL]
    if items[-1]["type"] == "function_call_output":
        result = json.loads(items[-1]["output"])["result"]
        text = {"type": "output_text", "text": f"It is {result}."}
        output = [{"type": "message", "role": "assistant", "content": [text]}]

    _show("Out: to_items made this input from the loop's messages", items)
    _show("Back: the server's output, which to_reply makes into one reply", output)
    return Raw(json.dumps({"output": output}).encode())


def _show(title: str, items: list[Json]) -> None:
    print(f"\n{title}")
    for item in items:
        line = json.dumps({"type": item["type"], **item})  # the type first
        print(textwrap.fill(line, 99, initial_indent="  ", subsequent_indent="      "))


if __name__ == "__main__":
    demo_of("responses")()
