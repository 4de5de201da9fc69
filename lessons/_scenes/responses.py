"""Responses: the same loop, over OpenAI's newer API, which some of its models require."""

import json

import agent
from agent import Json
from lessons._scenes import heading, say
from lessons.responses.incoming import from_response
from lessons.responses.outgoing import to_items
from lessons.scripted import ScriptedModel, call

NOTICE = """
The loop did not change, and saw only its usual messages. The function that asks the model turned
them into items on the way out, and the server's items into a reply on the way back.

The reasoning item is the model's notes to itself, which we cannot read. The server keeps nothing,
so we send it back with the next request.
"""

_THOUGHT = {"type": "reasoning", "id": "rs_1", "encrypted_content": "gAAAAB"}
_FUNCTION = call("calculate", expression="6 * 7")["function"]
_CALL = {"type": "function_call", "call_id": "call_1", **_FUNCTION}


def play() -> None:
    server = ScriptedModel({"output": [_THOUGHT, _CALL]}, _repeat_the_result)

    def ask(messages: list[Json]) -> Json:
        step = len(server.requests) + 1
        items = to_items(messages)
        heading(f"Step {step}, out: the loop's messages become the API's items")
        _show("messages", [_as_the_loop_reads(message) for message in messages])
        _show("items", items)

        output = server(items)
        response = from_response(output)
        heading(f"Step {step}, back: the API's items become one reply")
        _show("items", output["output"])
        _show("reply", [_as_the_loop_reads(response["choices"][0]["message"])])
        if _THOUGHT in output["output"]:
            say("", "(We keep the reasoning item in this reply too, under a key of our own.)")
        return response

    messages: list[Json] = [{"role": "system", "content": "Use the tools."}]
    answer = agent.run_agent("What is 6 * 7?", ask=ask, messages=messages)
    print()
    say("answer", answer)
    went_back = _THOUGHT in server.messages
    say("reasoning", "went back unchanged in step 2" if went_back else "was lost")


def _repeat_the_result(items: list[Json]) -> Json:
    result = json.loads(items[-1]["output"])["result"]
    text = {"type": "output_text", "text": f"It is {result}."}
    return {"output": [{"type": "message", "role": "assistant", "content": [text]}]}


def _as_the_loop_reads(message: Json) -> Json:
    keys = ["role", "tool_call_id", "content", "tool_calls"]
    return {key: message[key] for key in keys if message.get(key)}


def _show(label: str, values: list[Json]) -> None:
    say(label, "\n".join(map(agent.as_text, values)))
