"""A scripted server that takes both APIs, and the items to put in its script."""

import json
import os

import pytest
from scripted import Model, Raw, serve

THOUGHT = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}


def function_call(call_id="c1", arguments='{"expression": "6*7"}', name="calculate"):
    return dict(type="function_call", id="fc_1", call_id=call_id, name=name, arguments=arguments)


def text(words, **fields):
    content = [{"type": "output_text", "text": words, "annotations": []}]
    return {"type": "message", "role": "assistant", "content": content, **fields}


def output(*items, status="completed", **fields):
    usage = {"input_tokens": 11, "output_tokens": 7}
    return {"status": status, "output": items, "usage": usage, "error": None, **fields}


class Server:
    def __init__(self):
        self.chat, self.script, self.requests = Model(), [], []

    def __call__(self, handler, body):
        if handler.command == "GET":
            return Raw(status=404)  # this is not Ollama
        if handler.path == "/chat/completions":
            return self.chat(handler, body)
        assert handler.path == "/responses"
        self.requests.append(json.loads(body))
        entry = self.script.pop(0) if len(self.script) > 1 else self.script[0]
        if callable(entry):
            entry = entry(self.input)
        return entry if isinstance(entry, Raw) else Raw(json.dumps(entry).encode())

    @property
    def input(self):
        return self.requests[-1]["input"]


@pytest.fixture(name="server")
def server_fixture():
    server = Server()
    with serve(server) as url:
        os.environ["OPENAI_BASE_URL"] = url
        yield server
    assert server.chat.refused == []
