"""A script in place of a model, so that there is something to measure with no key."""

import json
import re

from agent import Json


def scripted_model(messages: list[Json], **_: object) -> Json:
    """It can copy a sum that is written in symbols, and nothing else. It ignores the prompt."""
    last = messages[-1]
    found = re.search(r"\(?\d+ [-+*/] [-+*/()\d ]+", last["content"])
    reply: Json
    if last["role"] == "tool":
        reply = {"content": f"The calculator says {last['content']}"}
    elif found:
        function = {"name": "calculate", "arguments": json.dumps({"expression": found[0]})}
        reply = {"tool_calls": [{"function": function}]}
    else:
        reply = {"content": "I do not know."}
    return {"choices": [{"message": reply}]}
