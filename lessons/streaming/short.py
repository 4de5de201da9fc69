"""Streaming: an `ask` that shows each piece as it comes, and then returns the whole reply.

Try: python -m lessons.streaming.short        (no key)

With stream=True, the server sends many small chunks. Each holds a "delta": the next bit of the
reply. _CALL, below, shows what those look like.

Left out: servers that break the rules, reasoning, and noticing a truncated stream.
"""

import json
import time
from collections.abc import Iterator
from typing import Any

import agent
from agent import Json
from lessons import demo_of
from lessons._shared.mock.server import Raw, serve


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
                print(agent.printable(delta.content), end="", flush=True)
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


# ---- The demo, with a scripted server ----

NOTICE = """
Text can be shown the moment that it comes, so you read while the model is still writing. A call
cannot run until its last fragment: half of its arguments are not even JSON.

The loop never saw a piece. It was handed two whole replies, as it would be with no streaming.
"""

_CALL: list[Json] = [
    {"tool_calls": [{"index": 0, "id": "c1", "function": {"name": "calculate"}}]},
    {"tool_calls": [{"index": 0, "function": {"arguments": '{"expre'}}]},
    {"tool_calls": [{"index": 0, "function": {"arguments": 'ssion": "1234 *'}}]},
    {"tool_calls": [{"index": 0, "function": {"arguments": ' 5678"}'}}]},
]


def play() -> None:
    import openai

    question = "What is 1234 * 5678?"
    print("\nyou>", question)
    with serve(_scripted_server) as url:
        no_proxy = openai.DefaultHttpxClient(trust_env=False)
        client = openai.OpenAI(base_url=url, api_key="none", http_client=no_proxy)
        answer(question, client, "scripted")
    print()


def _scripted_server(handler: object, body: bytes) -> Raw:
    *_, reply, last = json.loads(body)["messages"]
    if last["role"] == "user":
        print("\nThe first reply is a call. The server sends it in these deltas:")
        return Raw(_slowly(_CALL), content_type="text/event-stream")

    function = reply["tool_calls"][0]["function"]
    print(f"\nWe joined them, and ran it:\n  {function['name']} {function['arguments']}")
    product = json.loads(last["content"])["result"]
    pieces = ["1234", " times", " 5678", " is", f" {product}", "."]
    print(f"\nThe second reply is text, in these pieces:\n  {pieces}")
    print("\nWe print each as it comes:\n  ", end="")
    return Raw(_slowly([{"content": piece} for piece in pieces]), content_type="text/event-stream")


def _slowly(deltas: list[Json]) -> Iterator[bytes]:
    for delta in deltas:
        time.sleep(0.2)
        if "tool_calls" in delta:
            print(" ", delta)
        chunk = {"choices": [{"delta": delta}]}
        yield f"data: {json.dumps(chunk)}\n\n".encode()  # this is a stream, on the wire
    yield b"data: [DONE]\n\n"


if __name__ == "__main__":
    demo_of("streaming")()
