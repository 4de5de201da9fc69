"""See what the model really reads, and what it really writes.

Problem: the API speaks of messages, roles and tool calls. But a model can only continue a text.
Idea:    the server turns the schemas and the messages into one string, with a chat template. The
         model continues that string. If the continuation looks like a call, the server parses it
         into `tool_calls`. That is all there is to function calling. Below, we play the server.
Try:     python -m lessons.template --demo                               (no key)
         python -m lessons.template --quiet "What is 1234 * 5678?"       (llama.cpp or Ollama)
Watch:   the schemas become plain text, and so do a call and its result.

Each model was trained on a template of its own, and with another it does worse, with no error.
If a local model is bad at tools, look at its string first.

Left out: tokens. Markers such as <|im_end|> are single tokens, which a careful server does not
let a message forge; here any text can. Some servers also force a call to fit its schema.
"""

import argparse
import contextlib
import json
import re
import sys
from collections.abc import Callable
from typing import Any

import agent
from agent import Ask, Json
from lessons import demo_of
from lessons._shared.terminal import show_answer
from lessons._shared.wire.connection import sending_with

_HOW_TO_CALL = 'To use one, write <tool_call>{"name": ..., "arguments": {...}}</tool_call>'


def render(messages: list[Json], tools: list[Json]) -> str:
    """Our template: turn the schemas and the messages into one string."""
    schemas = [agent.as_text(tool["function"]) for tool in tools]
    text = _block("system", "\n".join(["You have these tools:", *schemas, _HOW_TO_CALL]))

    for message in messages:
        content = message["content"]
        for call in message.get("tool_calls", []):
            name = call["function"]["name"]
            arguments = call["function"]["arguments"]
            content += f'<tool_call>{{"name": "{name}", "arguments": {arguments}}}</tool_call>'
        text += _block(message["role"], content)

    # Leave a block open. The likeliest way for this text to go on is with a reply.
    return text + "<|im_start|>assistant\n"


def _block(role: str, content: str) -> str:
    return f"<|im_start|>{role}\n{content}<|im_end|>\n"


def parse(continuation: str) -> Json:
    """Turn what the model wrote into a reply."""
    # A model would go on, and write the result and the next question too. The server stops it.
    text = continuation.split("<|im_end|>")[0]

    calls = []
    for found in re.finditer(r"(?s)<tool_call>(.*?)</tool_call>", text):
        with contextlib.suppress(ValueError, LookupError, TypeError):  # a broken call stays text
            written = json.loads(found[1])
            function = {"name": written["name"], "arguments": agent.as_text(written["arguments"])}
            calls.append({"type": "function", "function": function})  # the loop adds an id
            text = text.replace(found[0], "")

    reply: Json = {"role": "assistant", "content": text}
    if calls:
        reply["tool_calls"] = calls
    return reply


def as_server(complete: Callable[[str], str]) -> Ask:
    """Make an `ask` out of a bare model: a function from a text to its continuation."""

    def ask(messages: list[Json], tools: list[Json] = agent.TOOL_SCHEMAS) -> Json:
        prompt = render(messages, tools)
        continuation = complete(prompt)
        return {"choices": [{"message": parse(continuation)}]}

    return ask


# ---- Asking a real server for its string ----


def real_string(connection: Ask, messages: list[Json]) -> str:
    """Ask a server on this computer for the string that its own template makes."""
    return str(sending_with(connection, _ask_for_the_string)(messages)["prompt"])


def _ask_for_the_string(client: Any, request: Json) -> Json:
    import openai

    extras = request.pop("extra_body")
    if agent.is_loopback(str(client.base_url)):
        # llama.cpp has an endpoint for this. Other servers answer that with an error.
        with contextlib.suppress(openai.APIError, ValueError):
            url = str(client.base_url.join("../apply-template"))
            match client.post(url, body=request | extras, cast_to=object):
                case {"prompt": str(prompt)}:
                    return {"prompt": prompt}

        # Ollama has a switch for debugging.
        body = request | extras | {"_debug_render_only": True}
        match client.post("chat/completions", body=body, cast_to=object):
            case {"_debug_info": {"rendered_template": str(prompt)}}:
                return {"prompt": prompt}

    advice = "llama.cpp and Ollama do, on this computer. Or try --demo."
    raise agent.AgentError(f"This server does not show its string. {advice}")


def _run(question: str, connection: Ask, args: argparse.Namespace) -> None:
    shown = ""

    def ask_and_show(messages: list[Json]) -> Any:
        nonlocal shown
        prompt = real_string(connection, messages)
        if shown and prompt.startswith(shown):
            print("---- The model reads all of that again, and then ----")
        else:
            print("---- The model reads ----")
        print(agent.printable(prompt.removeprefix(shown)))
        shown = prompt
        return connection(messages)

    answer = agent.run_agent(question, ask=ask_and_show, max_steps=args.max_steps)
    print("---- The model answers ----")
    show_answer(answer)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Show the one string that a local model reads.")
    sys.exit(agent.main(run=_run, parser=parser, demo=demo_of("template")))
