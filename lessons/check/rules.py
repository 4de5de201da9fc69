"""What a request must look like. Whatever OpenAI's format allows is allowed here."""

import json
from dataclasses import dataclass
from typing import Any

from agent import Json, as_text
from lessons._shared import pairing


@dataclass
class Mistake(Exception):
    """Why a stage failed. With no `why` or `hint`, the stage's own are shown."""

    expected: str
    came: str
    why: str = ""
    hint: str = ""


def read_request(body: bytes) -> Json:
    request = parse(body)
    match request:
        case {"model": str(), "messages": list()}:
            return dict(request)
    raise Mistake(
        'a JSON object with a "model" name and a list of "messages"',
        body.decode(errors="replace") or "an empty request",
        why="A server refuses any other request, with HTTP 400.",
        hint='Send {"model": os.environ["OPENAI_MODEL"], "messages": [...], "tools": [...]}.',
    )


def parse(text: str | bytes) -> Any:
    """Return the value of some JSON, or None if it is broken."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def offers_calculate(request: Json) -> bool:
    tools = request.get("tools")
    if not isinstance(tools, list) or request.get("tool_choice") == "none":
        return False
    for tool in tools:
        match tool:
            case {"type": "function", "function": {"name": "calculate", "parameters": schema}}:
                match schema:
                    case {"type": "object", "properties": {"expression": dict()}}:
                        return True
    return False


def check_tools(request: Json) -> None:
    if not offers_calculate(request):
        offer = {name: request[name] for name in ("tool_choice", "tools") if name in request}
        raise Mistake(
            "the tool calculate, with the parameter expression, on offer in this request",
            as_text(offer) if offer else "a request with no tools",
            why="A model can call only what this very request describes. It never sees your code.",
            hint="Pass tools=[...] every time. TOOL in lessons/first.py shows the shape.",
        )


def check_messages(messages: list[Any], question: str, calls: list[Json]) -> None:
    """`calls` are all that the model has made so far."""
    for message in messages:
        _check_shape(message)
    _check_question(messages, question)
    for call in calls:
        _check_call_is_kept(messages, call)
    _check_pairs(messages)


def calls_in(messages: list[Json]) -> list[Json]:
    replies = [message for message in messages if message["role"] == "assistant"]
    return [call for reply in replies for call in reply.get("tool_calls") or []]


def results_in(messages: list[Json]) -> dict[str, str]:
    results = [message for message in messages if message["role"] == "tool"]
    return {result["tool_call_id"]: _text(result) for result in results}


def _check_shape(message: Any) -> None:
    match message:
        case {"role": "assistant", "tool_calls": [*calls]} if calls:
            for call in calls:
                _check_call_shape(call)
        case {"role": "assistant", "tool_calls": None} | {"role": "system" | "developer" | "user"}:
            _text(message)
        case {"role": "assistant"} if "tool_calls" not in message:
            _text(message)
        case {"role": "tool", "tool_call_id": str()}:
            _text(message)
        case {"role": "tool"}:
            raise Mistake(
                'a "tool_call_id" in every tool message',
                as_text(message),
                why="A server pairs results with calls by id, and refuses a result that has none.",
                hint='Add "tool_call_id", with the id of the call.',
            )
        case _:
            raise Mistake(
                "a message with the role system, user, assistant (any calls in a list) or tool",
                as_text(message),
                why="A server cannot tell who said anything else, and refuses it.",
                hint='Append the reply as it came, and each result with the role "tool".',
            )


def _check_call_shape(call: Any) -> None:
    match call:
        case {"id": str(), "type": "function", "function": {"name": str(), "arguments": str()}}:
            return
    raise Mistake(
        'a call with an "id", a "type", and a "function" whose "arguments" are JSON text',
        as_text(call),
        why="A server reads its own calls back, and refuses one in another shape.",
        hint="Append the reply as it came. Keep what json.loads returns in a variable of its own.",
    )


def _text(message: Json) -> str:
    match message.get("content"):
        case str(text):
            return text
        case [*parts] if parts and all(map(_is_text_part, parts)):
            return "".join(part["text"] for part in parts)
    hint = "Append a reply whole, with its tool_calls. Give any other message a text."
    if message["role"] == "tool":
        hint = "Send a result as str(result) or json.dumps(result)."
    raise Mistake(
        'text as the "content" of a message',
        as_text(message),
        why="A model reads only text, so a server refuses a number, a dict or a null.",
        hint=hint,
    )


def _is_text_part(part: Any) -> bool:
    match part:
        case {"type": "text", "text": str()}:
            return True
    return False


def _check_question(messages: list[Json], question: str) -> None:
    asked = [_text(message) for message in messages if message["role"] == "user"]
    if not any(question in text for text in asked):
        raise Mistake(
            f"the question {question!r} in a user message",
            f"the user messages {as_text(asked)}",
            why="A server remembers nothing. The model knows only what is in this request.",
            hint="Start one list with the question, sys.argv[1], and send all of it every time.",
        )


def _check_call_is_kept(messages: list[Json], call: Json) -> None:
    kept = {each["id"]: each for each in calls_in(messages)}
    if call["id"] not in kept:
        raise Mistake(
            f"the assistant message that made the call {call['id']}",
            f"messages without it: {_outline(messages)}",
            why="A server remembers nothing, not even its own replies.",
            hint="Append each reply, with its tool_calls, before its results. Drop nothing.",
        )

    name, arguments = _meaning(call)
    is_broken = arguments is None  # then it may be mended
    if not is_broken and _meaning(kept[call["id"]]) != (name, arguments):
        raise Mistake(
            f"the call as the model made it: {as_text(call['function'])}",
            as_text(kept[call["id"]]["function"]),
            why="The model reads its call back, to know what the result is a result of.",
            hint="Append the reply as it came.",
        )


def _meaning(call: Json) -> tuple[str, Any]:
    return call["function"]["name"], parse(call["function"]["arguments"])


def _check_pairs(messages: list[Json]) -> None:
    try:
        pairing.check(messages)
    except pairing.NoResult as fault:
        expected = f"a result for {fault.call_id}, straight after its reply"
        raise _unpaired(expected, messages) from None
    except pairing.BadHistory:
        raise _unpaired("each result once, after the reply that has its id", messages) from None


def _unpaired(expected: str, messages: list[Json]) -> Mistake:
    return Mistake(
        expected,
        _outline(messages),
        why="A server pairs results with calls by id. OpenAI refuses a request with one left over.",
        hint='Append the reply once. Then, for every call in it, append {"role": "tool", '
        '"tool_call_id": the id of that call, "content": its result}.',
    )


def _outline(messages: list[Json]) -> str:
    """Such as: user, assistant(call_1 call_2), tool(call_1)."""
    parts = []
    for message in messages:
        ids = [call["id"] for call in calls_in([message])] + list(results_in([message]))
        parts.append(f"{message['role']}({' '.join(ids)})" if ids else message["role"])
    return ", ".join(parts)
