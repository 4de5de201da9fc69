"""Run the same loop over OpenAI's Responses API.

Problem: agent.py speaks a format called Chat Completions. Some of OpenAI's models take tools
         only in a newer one, Responses, where everything has another name.
Idea:    it is the same loop. So write one more `ask`, which translates on the way out and back.
Try:     python -m lessons.responses "What is 1234 * 5678?"
Watch:   "As Responses input" in the trace, below the messages that it was made from.

    Chat Completions                       Responses
    a list of messages                     a list of items, called the input
    a reply, with calls inside it          the output: an item for each thought, text and call
    "tool_calls", each with an "id"        "function_call" items, each with a "call_id"
    {"role": "tool", "tool_call_id": …}    {"type": "function_call_output", "call_id": …}
    a schema's fields inside "function"    the same fields, at its top level

Here is one run. Each request's "input" is all the items so far, and its "output" is the next few.

    we      {"type": "message", "role": "user", "content": "What is 6 * 7?"}
    output  {"type": "reasoning", "id": "rs_1", "encrypted_content": "gAAAAB…"}
            {"type": "function_call", "call_id": "call_1",
             "name": "calculate", "arguments": '{"expression": "6 * 7"}'}
    we      {"type": "function_call_output", "call_id": "call_1", "output": "42"}
    output  {"type": "message", "role": "assistant",
             "content": [{"type": "output_text", "text": "It is 42."}]}

Reasoning is the model's notes to itself. The server could keep those for us, but we ask it not
to (store=False), so our list is still the only memory and they must go back whole.

In short, with an openai `client`:

    def ask(messages):
        items = []
        for message in messages:
            if message["role"] == "assistant":
                items += message["responses_items"]  # we saved them, further down
            elif message["role"] == "tool":
                result = {"call_id": message["tool_call_id"], "output": message["content"]}
                items.append({"type": "function_call_output", **result})
            else:
                items.append({"type": "message", **message})

        tools = [{"type": "function", **schema["function"]} for schema in agent.TOOL_SCHEMAS]
        response = client.responses.create(model=model, input=items, tools=tools, store=False)

        reply = {"role": "assistant", "content": response.output_text, "tool_calls": []}
        reply["responses_items"] = response.to_dict()["output"]  # a key of our own
        for item in response.output:
            if item.type == "function_call":
                function = {"name": item.name, "arguments": item.arguments}
                call = {"id": item.call_id, "type": "function", "function": function}
                reply["tool_calls"].append(call)
        return {"choices": [{"message": reply}]}

    agent.run_agent("What is 6 * 7?", ask=ask)

You may stop here. The code below adds agent.py's settings and errors, replies that were cut short,
and chats that began over Chat Completions. In it, ITEMS is the string "responses_items".
"""

import argparse
import sys
from collections.abc import Callable
from typing import Any

import agent
from agent import Json
from lessons._shared.watch import ITEMS


def connect(model: str | None = None) -> Callable[..., Any]:
    """Do what `agent.connect` does, but return an `ask` that uses the Responses API."""
    return _translating(agent.connect(model))


class _Responses(agent.Connection):
    """The client, the settings and the advice are inherited. Only the request is new."""

    def send(self, request: Json) -> Json:
        """Translate, make the request, and translate back."""
        response = self.client.responses.create(
            model=request["model"],
            input=_to_items(request["messages"]),
            tools=[_flat(schema) for schema in request["tools"]],
            store=False,
            stream=False,  # even for the streaming lesson, which takes a whole reply too
            extra_body=request["extra_body"],
        )
        fields = response.to_dict(warnings=False)
        try:
            return _from_response(fields, self.extra_body.get("max_output_tokens"))
        except (LookupError, TypeError, AttributeError):
            raise agent.explain("Not a chat reply", fields) from None


# ---- On the way out ----


def _flat(schema: Json) -> Json:
    # "strict" would make every optional argument a required one.
    return {"type": "function", "strict": False, **schema["function"]}


def _to_items(messages: list[Json]) -> list[Json]:
    items = []
    for message in messages:
        if message["role"] == "tool":
            result = {"call_id": message["tool_call_id"], "output": message["content"]}
            items.append({"type": "function_call_output", **result})
        else:
            items += _items_of(message)
    agent.trace("As Responses input", items)
    return items


def _items_of(message: Json) -> list[Json]:
    calls = []
    for call in message.get("tool_calls", []):
        name = call["function"]["name"]
        arguments = call["function"]["arguments"]
        calls.append(dict(type="function_call", call_id=call["id"], name=name, arguments=arguments))

    if ITEMS not in message:  # we wrote it, or it came over Chat Completions
        text = {"type": "message", "role": message["role"], "content": message["content"]}
        return [text, *calls] if message["content"] else calls

    # Send back what came, in order. But agent.safe_copy may have mended a call's broken JSON.
    items = []
    for item in message[ITEMS]:
        if item["type"] == "function_call":
            item = {**item, **calls.pop(0)}  # so our fields win
        items.append(item)
    return items


# ---- On the way back ----


def _from_response(response: Json, token_limit: int | None) -> Json:
    if response.get("error"):
        raise agent.explain("The response failed", response["error"])

    items = [agent._without_nulls(item) for item in response["output"]]
    reply: Json = {"role": "assistant", "content": "", "tool_calls": [], ITEMS: items}
    for item in items:
        if item["type"] == "function_call":
            function = {"name": item.get("name"), "arguments": item.get("arguments")}
            reply["tool_calls"].append({"id": item.get("call_id"), "function": function})
        elif item["type"] == "message" and item.get("phase") != "commentary":
            # Commentary is a remark on the way, such as "Let me check". It is not the answer.
            for part in item["content"]:
                reply["content"] += part.get("text", "")
                if part["type"] == "refusal":
                    reply["refusal"] = part["refusal"]

    usage = response.get("usage") or {}
    tokens = {
        "prompt_tokens": usage.get("input_tokens"),
        "completion_tokens": usage.get("output_tokens"),
    }
    reason = _finish_reason(response, tokens["completion_tokens"], token_limit)
    choice = {"message": reply, "finish_reason": reason}
    return {"model": response.get("model"), "choices": [choice], "usage": tokens}


def _finish_reason(response: Json, written: int | None, token_limit: int | None) -> str:
    """Say why it ended, in words that agent._read_reply knows. That refuses half a reply."""
    if written and token_limit and written >= token_limit:  # local servers call this "completed"
        return "length"
    for part in [response, *response["output"]]:
        status = part.get("status") or "completed"
        if status != "completed":
            details = response.get("incomplete_details") or {}
            return f"incomplete: {details.get('reason') or status}"
    return "stop"


# ---- The command line ----


def _translating(ask: Callable[..., Any]) -> Callable[..., Any]:
    if isinstance(ask, agent.Connection):
        return _Responses(ask.settings)

    def ask_the_demo(messages: list[Json], **options: Any) -> Any:
        _to_items(messages)  # only for the trace: the scripted model reads messages
        return ask(messages, **options)

    return ask_the_demo


def _run(question: str, ask: Callable[..., Any], args: argparse.Namespace) -> None:
    agent.show_answer(agent.run_agent(question, ask=_translating(ask), max_steps=args.max_steps))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Answer a question over the Responses API.")
    sys.exit(agent.main(run=_run, parser=parser))
