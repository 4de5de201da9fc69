"""The chat template: a model reads one string, and continues it"""

import json

import agent
from agent import Json
from lessons._demos import heading, say
from lessons.template import parse, render

NOTICE = """
The model has no messages, no roles and no tool feature. The server's template wrote the schema and
the messages out as one string. The model continued it, and the server found a call in that text.
<|im_start|> and <|im_end|> are markers that it was trained on. The call's id was added later.

Nobody programmed it to call tools. It was trained on very many finished strings like this one, and
corrected only on the assistant's parts: so it learned to write a call, and stop before the result.

The second string starts with the whole of the first, so a server can reuse its work on that part.
`python -m lessons.cache --demo` shows how this prompt caching lowers the bill.
"""

_CONTINUATIONS = [
    '<tool_call>{"name": "calculate", "arguments": {"expression": "6*7"}}</tool_call><|im_end|>',
    "It is 42.<|im_end|>",
]


def play() -> None:
    script = iter(_CONTINUATIONS)
    shown = ""

    def ask(messages: list[Json], tools: list[Json]) -> Json:
        nonlocal shown
        heading("We send JSON, and the server's template makes one string of it")
        say("newest", json.dumps(messages[-1]))
        prompt = render(messages, tools)
        say("it adds" if shown else "string", prompt.removeprefix(shown))
        shown = prompt

        heading("The model continues the string, and the server parses that into JSON")
        text = next(script)
        reply = parse(text)
        say("text", text)
        say("reply", json.dumps(reply))
        return {"choices": [{"message": reply}]}

    messages = [{"role": "system", "content": "Be brief."}]
    agent.run_agent("What is 6 * 7?", ask=ask, tools=["calculate"], messages=messages)

    heading("How it learned this: a training example is that same string. Here is its end")
    for block in render(messages, []).split("<|im_start|>")[3:-1]:
        role, text = block.split("\n", 1)
        say("to write" if role == "assistant" else "to read", text)
