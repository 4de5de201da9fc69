"""Streaming in short: an `ask` that prints each piece, and then returns the whole reply.

Try: python -m lessons.streaming.short        (no key)

With stream=True, the server sends many small chunks. Each holds a "delta": the next bit of the
reply. _CALL and _ANSWER, below, show what those look like.

Left out: servers that break the rules, reasoning, and noticing that a stream was cut.
"""

import json
import time
from collections.abc import Iterator
from typing import Any

import agent
from agent import Json
from lessons._shared.server import Raw, serve


def answer(question: str, client: Any, model: str) -> str:
    """Run the loop, and print the text as it comes. `client` is an openai.OpenAI()."""

    def ask(messages: list[Json]) -> Json:
        chunks = client.chat.completions.create(
            model=model, messages=messages, tools=agent.TOOL_SCHEMAS, stream=True
        )
        text = ""
        calls: dict[int, Json] = {}  # by index, since a reply can hold several
        for chunk in chunks:
            delta = chunk.choices[0].delta
            if delta.content:
                print(agent.printable_answer(delta.content), end="", flush=True)
                text += delta.content
            for fragment in delta.tool_calls or []:
                add_fragment(calls, fragment)

        # The loop gets an ordinary response, and never learns that it came in pieces.
        reply = {"role": "assistant", "content": text, "tool_calls": list(calls.values())}
        return {"choices": [{"message": reply}]}

    return agent.run_agent(question, ask=ask)


def add_fragment(calls: dict[int, Json], fragment: Any) -> None:
    """A call's first fragment has its id and its name. The others add to its arguments."""
    if fragment.index not in calls:
        function = {"name": fragment.function.name, "arguments": ""}
        calls[fragment.index] = {"id": fragment.id, "type": "function", "function": function}
    calls[fragment.index]["function"]["arguments"] += fragment.function.arguments or ""


# ---- A scripted server, so that this runs with no key. You may skip its functions. ----

_CALL: list[Json] = [
    {"tool_calls": [{"index": 0, "id": "c1", "function": {"name": "calculate", "arguments": ""}}]},
    {"tool_calls": [{"index": 0, "function": {"arguments": '{"expression": '}}]},
    {"tool_calls": [{"index": 0, "function": {"arguments": '"6 * 7"}'}}]},
]
_ANSWER: list[Json] = [
    {"content": "The calculator"},
    {"content": " sent"},
    {"content": " me"},
    {"content": " RESULT"},
]


def _scripted_server(handler: object, body: bytes) -> Raw:
    last = json.loads(body)["messages"][-1]
    deltas = _CALL
    if last["role"] == "tool":
        deltas = [{"content": d["content"].replace("RESULT", last["content"])} for d in _ANSWER]
    return Raw(_slowly(deltas), content_type="text/event-stream")


def _slowly(deltas: list[Json]) -> Iterator[bytes]:
    for delta in deltas:
        time.sleep(0.2)
        chunk = {"choices": [{"delta": delta}]}
        yield f"data: {json.dumps(chunk)}\n\n".encode()  # this is a stream, on the wire
    yield b"data: [DONE]\n\n"


if __name__ == "__main__":
    import openai

    print("The server is scripted. It streams a call, and then its answer, piece by piece.\n")
    with serve(_scripted_server) as url:
        no_proxy = openai.DefaultHttpxClient(trust_env=False)
        client = openai.OpenAI(base_url=url, api_key="none", http_client=no_proxy)
        answer("What is 6 * 7?", client, "scripted")
    print()
