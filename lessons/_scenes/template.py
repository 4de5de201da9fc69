"""The template: a model reads one string, and continues it"""

import json

import agent
from agent import Json
from lessons._scenes import heading, say
from lessons.scripted import ScriptedModel
from lessons.template import as_server

NOTICE = """
The model has no messages, no roles and no tool feature. The server's template wrote the schema and
the messages out as one string. The model continued it, and the server found a call in that text.
<|im_start|> and <|im_end|> are marks that it was trained on. The call's id was added afterwards.

The second string starts with the whole of the first, so a server can reuse its work on that part.
`python -m lessons.cache --demo` shows what that does to the bill.
"""

_CALL = '<tool_call>{"name": "calculate", "arguments": {"expression": "6 * 7"}}</tool_call>'


def play() -> None:
    model = ScriptedModel(f"{_CALL}<|im_end|>", "It is 42.<|im_end|>")
    shown = ""

    def complete(prompt: str) -> str:
        nonlocal shown
        if shown and prompt.startswith(shown):
            heading("The template makes one string again: all of the first, and then")
        else:
            heading("The server's template makes one string of that")
        say("string", prompt.removeprefix(shown))
        shown = prompt

        response = model([{"role": "user", "content": prompt}])
        continuation = str(response["choices"][0]["message"]["content"])
        heading("The model continues the string")
        say("text", continuation)
        return continuation

    def ask(messages: list[Json], tools: list[Json]) -> Json:
        if shown:
            heading("We run the call, and send everything again, with one more message")
            say("message", json.dumps(messages[-1]))
        else:
            heading(f"We send JSON: the schema of {tools[0]['function']['name']}, and the messages")
            for message in messages:
                say("message", json.dumps(message))

        response = as_server(complete)(messages, tools)
        heading("The server parses that text, and sends us JSON")
        say("reply", json.dumps(response["choices"][0]["message"]))
        return response

    system = {"role": "system", "content": "Be brief."}
    agent.run_agent("What is 6 * 7?", ask=ask, tools=["calculate"], messages=[system])
