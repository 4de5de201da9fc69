"""The scripted model, served over HTTP, with what only tests need: replies, streams and a log."""

import json
import re

from lessons._shared.mock.server import Raw, failure, serve
from lessons._shared.wire import pairing
from lessons._shared.wire.shapes import well_formed
from lessons.scripted import ScriptedModel

__all__ = ["Raw", "failure", "serve"]


def call(name="calculate", arguments='{"expression": "6*7"}', id="c1", **extra):
    function = {"name": name, "arguments": arguments}
    return {"id": id, "type": "function", "function": function, **extra}


def reply(content=None, finish="stop", **fields):
    message = {"role": "assistant", "content": content, **fields}
    usage = {"prompt_tokens": 11, "completion_tokens": 7}
    return {"choices": [{"message": message, "finish_reason": finish}], "usage": usage}


def calling(*calls, **fields):
    return reply(finish="tool_calls", tool_calls=list(calls or [call()]), **fields)


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def event(data):
    return data if isinstance(data, bytes) else f"data: {json.dumps(data)}\n\n".encode()


def stream(*chunks, finish="stop"):
    ending = [chunk(finish), b"data: [DONE]\n\n"] if finish else []
    return Raw([event(c) for c in [*chunks, *ending]], content_type="text/event-stream")


def asks(*calls):
    """A streamed reply with these calls, each a name and its arguments."""
    fragments = [call(name, json.dumps(arguments), name) for name, arguments in calls]
    return stream(chunk(tool_calls=[{"index": i, **f} for i, f in enumerate(fragments)]))


def says(text):
    return stream(*(chunk(content=letter) for letter in text))


def settings_of(connection):
    """Return the address, the key, the model and the extra body. Nothing is sent."""
    client, model = connection.args
    return (
        str(client.base_url).rstrip("/"),
        client.api_key,
        model,
        connection.keywords["extra_body"],
    )


def check_history(messages):
    """Raise AssertionError for anything that some real provider refuses.

    Our own agent is held to this. A learner's is held to less: see lessons/check/stages/rules.py.
    """
    try:
        pairing.check(well_formed(messages))
    except pairing.BadHistory as fault:
        raise AssertionError(str(fault)) from None

    for message in messages:
        assert message["role"] in ("system", "user", "assistant", "tool"), "unknown role"
        assert isinstance(message.get("content"), str), "content must be a string"
        assert None not in message.values(), "a field is null"
        assert message.get("tool_calls") != [], "tool_calls is empty"

    calls = [each for message in messages for each in message.get("tool_calls", [])]
    for each in calls:
        assert each["type"] == "function" and None not in each.values(), "bad call"
        assert re.fullmatch(r"[A-Za-z0-9_-]{1,64}", each["function"]["name"]), "bad name"
        arguments = json.loads(each["function"]["arguments"], parse_constant=_refuse)
        assert isinstance(arguments, dict), "arguments must be an object"

    ids = [each["id"] for each in calls]
    assert len(set(ids)) == len(ids), "an id is used twice"
    answered = [message["tool_call_id"] for message in messages if message["role"] == "tool"]
    assert answered == ids, "the results are not in the order of their calls"


def _refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


def check_alternation(messages):
    """What Mistral's servers ask for: leaving aside calls, user and assistant take turns."""
    roles = [m["role"] for m in messages if m["role"] != "system" and not m.get("tool_calls")]
    spoken = [role for role in roles if role != "tool"]
    assert spoken == (["user", "assistant"] * len(spoken))[: len(spoken)], "roles must alternate"


class Model(ScriptedModel):
    """A server that repeats its script's last entry. A function there gets the whole request."""

    def __init__(self):
        self.refused = []
        self.play(reply("done"))

    def play(self, *script):
        def given_the_request(function):
            return lambda _: function(self.requests[-1])

        super().__init__(*[given_the_request(e) if callable(e) else e for e in script], repeat=True)
        self.handlers = []

    def __call__(self, handler, body):
        if handler.command == "GET":
            return failure(404, "this is not Ollama")
        request = json.loads(body)
        self.handlers.append(handler)
        try:
            check_history(request["messages"])
        except Exception as error:
            self.refused.append(repr(error))
            return failure(400, f"malformed history: {error!r}")
        response = super().__call__(**request)
        return response if isinstance(response, Raw) else Raw(json.dumps(response).encode())
