"""Run the same loop over OpenAI's Responses API.

Problem: agent.py speaks a format called Chat Completions. Some of OpenAI's models take tools
         only in a newer one, Responses, where everything has another name.
Idea:    it is the same loop. So write one more `ask`, which translates on the way out and back.
Try:     python -m lessons.responses --demo        (no key)
         python -m lessons.responses "What is 1234 * 5678?"
Watch:   "As Responses input" in the trace, below the messages that it was made from.

Read short.py, which holds the whole idea. The rest is for real use: outgoing.py and incoming.py
translate, and refused.py lets a saved chat go on after a change of model or key.
"""

from functools import partial
from typing import Any

import agent
from agent import Ask, Json
from lessons._shared.wire.connection import check_fits, is_connection, is_ollama, sending_with
from lessons.responses import incoming, outgoing
from lessons.responses.refused import Refused


def connect(model: str | None = None) -> Ask:
    """Do what `agent.connect` does, but return an `ask` that uses the Responses API."""
    return translating(agent.connect(model))


def translating(ask: Ask) -> Ask:
    """Switch what `agent.connect` returned to the Responses API. Do this before you wrap it.

    Any other `ask`, such as a scripted model, has no request to translate, and is left as it is.
    """
    return sending_with(ask, partial(_send, Refused())) if is_connection(ask) else ask


def _send(refused: Refused, client: Any, request: Json) -> Any:
    import openai

    if is_ollama(client):
        check_fits(client, request)
    try:
        return _exchange(refused, client, request)
    except openai.APIStatusError as error:
        if not refused.learn_from(error.body, request["messages"]):
            raise
    return _exchange(refused, client, request)


def _exchange(refused: Refused, client: Any, request: Json) -> Any:
    """Translate, make the request, and translate back."""
    items = outgoing.to_items(refused.left_out_of(request["messages"]))
    agent.trace("As Responses input", items)
    response = client.responses.create(
        model=request["model"],
        input=items,
        tools=[outgoing.to_tool(schema) for schema in request["tools"] or []],
        store=False,
        stream=False,  # even for the streaming lesson, which takes a whole reply too
        extra_body=request["extra_body"],
    )
    if isinstance(response, str):  # such as a web page, which agent.py explains
        return response
    try:
        response = response.to_dict(warnings=False)
        return incoming.from_response(response, request["extra_body"].get("max_output_tokens"))
    except (LookupError, TypeError, AttributeError):
        raise agent.explain("The server sent no message", response) from None
