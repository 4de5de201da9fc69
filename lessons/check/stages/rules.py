"""What a request must look like. Whatever OpenAI's format allows is allowed here."""

import contextlib
from dataclasses import dataclass
from typing import Any

from agent import Json, as_text
from lessons._shared.json_file import parsed
from lessons._shared.wire import pairing
from lessons.check.running.program import Program

PARAMETERS = {
    "calculate": ["expression"],
    "read": ["path"],
    "edit": ["path", "old", "new"],
    "run": ["command"],
    "remember": ["fact"],
    "delegate": ["task"],
    "fetch": ["url"],
    "write": ["path", "content"],
    "search": ["text"],
}


@dataclass
class Mistake(Exception):
    """Why a stage failed. With no `why` or `hint`, the stage's own are shown."""

    expected: str
    came: str
    why: str = ""
    hint: str = ""


def read_request(body: bytes) -> Json:
    request = parsed(body)
    match request:
        case {"model": str(), "messages": list()}:
            return dict(request)
    raise Mistake(
        'a JSON object with a "model" name and a list of "messages"',
        body.decode(errors="replace") or "an empty request",
        why="A server refuses any other request, with HTTP 400.",
        hint='Send {"model": os.environ["OPENAI_MODEL"], "messages": [...], "tools": [...]}.',
    )


def wrong_setting(request: Json, authorization: str, program: Program) -> Mistake | None:
    if request["model"] != program.model:
        return Mistake(
            f"the model {program.model!r}, which is in OPENAI_MODEL",
            f"the model {request['model']!r}",
            why="Each provider has its own names, and refuses any other.",
            hint='Send os.environ["OPENAI_MODEL"] as the model.',
        )
    if authorization.lower().split() != ["bearer", program.key]:
        return Mistake(
            "the header Authorization: Bearer, and then the key that is in OPENAI_API_KEY",
            "something else in that header" if authorization else "no such header",
            why="A provider refuses a request without your key, with HTTP 401.",
            hint='Send "Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]. The library does '
            "that by itself, if you give it no other key.",
        )
    return None


def offered(request: Json) -> dict[str, Json]:
    """Return the schema of each tool's parameters, by the tool's name. A broken one is empty."""
    tools = request.get("tools")
    if not isinstance(tools, list) or request.get("tool_choice") == "none":
        return {}
    schemas: dict[str, Json] = {}
    for tool in tools:
        match tool:
            case {"type": "function", "function": {"name": str(name)} as function}:
                match function.get("parameters"):
                    case {"type": "object", "properties": dict()} as schema:
                        schemas[name] = schema
                    case _:
                        schemas[name] = {"properties": {}}
    return schemas


def offers(request: Json, name: str) -> bool:
    properties = offered(request).get(name, {}).get("properties", {})
    return all("string" in as_text(properties.get(each)) for each in PARAMETERS[name])


def check_tools(request: Json, name: str) -> None:
    if offers(request, name):
        return
    schemas = offered(request)
    tools = [f"{tool}({', '.join(schema['properties'])})" for tool, schema in schemas.items()]
    properties = {each: {"type": "string"} for each in PARAMETERS[name]}
    parameters = {"type": "object", "properties": properties}
    function = {"name": name, "description": "...", "parameters": parameters}
    shape = {"type": "function", "function": function}
    fault = f"{name} lacks a string parameter" if name in schemas else f"{name} is missing"
    raise Mistake(
        f"the tool {name}({', '.join(properties)}), offered in this request",
        f"an offer of {', '.join(tools) or 'no tools'}",
        why="A model can call only what this request describes. It never sees your code.",
        hint=f"{fault}. In every request, tools must hold this, with these names: {as_text(shape)}",
    )


def all_text(messages: list[Json]) -> str:
    """Return what a model would read: contents and arguments."""
    parts = []
    for message in messages:
        parts.append(_text(message) if message.get("content") else "")
        parts += [call["function"]["arguments"] for call in calls_in([message])]
    return "".join(parts)


def with_role(role: str, messages: list[Json]) -> list[Json]:
    return [message for message in messages if message["role"] == role]


def calls_in(messages: list[Json]) -> list[Json]:
    replies = with_role("assistant", messages)
    return [call for reply in replies for call in reply.get("tool_calls") or []]


def results_in(messages: list[Json]) -> dict[str, str]:
    return {str(result["tool_call_id"]): _text(result) for result in with_role("tool", messages)}


def check_shape(message: Any) -> None:
    match message:
        case {"role": "assistant", "tool_calls": [*calls]} if calls:
            for call in calls:
                _check_call_shape(call)
        case {"role": "assistant"} if message.get("tool_calls") is None:
            _text(message)
        case {"role": "tool"} if "tool_call_id" not in message:
            raise Mistake(
                'a "tool_call_id" in every tool message',
                as_text(message),
                why="A server pairs results with calls by id, and refuses a result that has none.",
                hint='Add "tool_call_id", with the id of the call.',
            )
        case {"role": "system" | "developer" | "user" | "tool"}:
            _text(message)
        case _:
            raise Mistake(
                "a message with the role system, user, assistant (no empty list of calls) or tool",
                as_text(message),
                why="A server refuses a message of any other shape.",
                hint='Give a reply the role "assistant", and a result the role "tool". If a reply '
                'has no calls, leave "tool_calls" out.',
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
    content: Any = message.get("content")
    if isinstance(content, str):
        return content
    with contextlib.suppress(TypeError, KeyError):
        if content and all(part["type"] == "text" for part in content):
            return "".join(part["text"] for part in content)
    raise Mistake(
        'text as the "content" of a message',
        as_text(message),
        why="A model reads only text, so a server refuses a number, a dict or a null.",
        hint="Send a result as str(result). Only a reply that has its tool_calls may have no text.",
    )


def check_question(messages: list[Json], question: str) -> None:
    asked = list(map(_text, with_role("user", messages)))
    if not any(question in text for text in asked):
        raise Mistake(
            f"the question {question!r} in a user message",
            f"the user messages {as_text(asked)}",
            why="A server remembers nothing. The model knows only what is in this request.",
            hint="Put the whole question in a user message, and keep that in every request.",
        )


def check_call_is_kept(messages: list[Json], call: Json) -> None:
    kept = {each["id"]: each for each in calls_in(messages)}
    if call["id"] not in kept:
        raise Mistake(
            f"the assistant message that made the call {call['id']}",
            f"messages without it: {_outline(messages)}",
            why="A server remembers nothing, not even its own replies.",
            hint="Append each reply, with its tool_calls, before its results, and keep it there.",
        )

    made, sent = call["function"], kept[call["id"]]["function"]
    is_broken = not isinstance(parsed(made["arguments"]), dict)  # then it may be repaired
    if not is_broken and _meaning(sent) != _meaning(made):
        raise Mistake(
            f"the call as the model made it: {as_text(made)}",
            as_text(sent),
            why="The model rereads its own call, to know what the result belongs to.",
            hint="Append the reply as it came. In a stream, join all pieces of a call, by index.",
        )


def _meaning(function: Json) -> tuple[str, Any]:
    return function["name"], parsed(function["arguments"])


def check_pairs(messages: list[Json]) -> None:
    try:
        pairing.check(messages)
    except pairing.BadHistory as fault:
        wanted = "a call for every result"
        if isinstance(fault, pairing.NoResult):
            wanted = f"a result for {fault.call_id}"
        raise Mistake(
            wanted,
            _outline(messages),
            why="A server pairs results with calls by id, and refuses one that is left over.",
            hint='Keep each reply once, and straight after it, for each of its calls, {"role": '
            '"tool", "tool_call_id": the id of that call, "content": its result}. If you ever '
            "drop a reply, drop all of its results too.",
        ) from None


def _outline(messages: list[Json]) -> str:
    """Such as: user, assistant(call_1 call_2), tool(call_1)."""
    parts = []
    for message in messages:
        ids = [call["id"] for call in calls_in([message])] + list(results_in([message]))
        parts.append(f"{message['role']}({' '.join(ids)})" if ids else message["role"])
    return ", ".join(parts)
