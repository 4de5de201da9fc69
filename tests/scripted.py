"""The scripted server that the check lesson uses, with what only tests need: streams and a log."""

import json

from lessons._shared.scripted import Raw, call, calling, check_history, failure, reply, serve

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


class Model:
    """Plays its script in order, and repeats the last entry. An entry may be a function."""

    def __init__(self):
        self.refused = []
        self.play(reply("done"))

    def play(self, *script):
        self.script, self.requests, self.handlers = list(script), [], []

    def __call__(self, handler, body):
        request = json.loads(body)
        self.requests.append(request)
        self.handlers.append(handler)
        try:
            check_history(request["messages"])
        except Exception as error:
            self.refused.append(repr(error))
            return failure(400, f"malformed history: {error!r}")
        entry = self.script.pop(0) if len(self.script) > 1 else self.script[0]
        entry = entry(request) if callable(entry) else entry
        return entry if isinstance(entry, Raw) else Raw(json.dumps(entry).encode())

    @property
    def messages(self):
        return self.requests[-1]["messages"]

    @property
    def results(self):
        return [json.loads(m["content"]) for m in self.messages if m["role"] == "tool"]
