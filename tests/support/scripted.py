"""The scripted model, served over HTTP, with what only tests need: streams and a log."""

import json

from lessons._shared.server import Raw, call, calling, check_history, failure, reply, serve
from lessons.scripted import ScriptedModel

__all__ = ["Raw", "call", "calling", "check_history", "failure", "reply", "serve"]


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def event(data):
    return data if isinstance(data, bytes) else f"data: {json.dumps(data)}\n\n".encode()


def stream(*chunks, finish="stop"):
    ending = [chunk(finish), b"data: [DONE]\n\n"] if finish else []
    return Raw([event(c) for c in [*chunks, *ending]], content_type="text/event-stream")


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
        request = json.loads(body)
        self.handlers.append(handler)
        try:
            check_history(request["messages"])
        except Exception as error:
            self.refused.append(repr(error))
            return failure(400, f"malformed history: {error!r}")
        response = super().__call__(**request)
        return response if isinstance(response, Raw) else Raw(json.dumps(response).encode())
