"""On the way out: turn our messages and schemas into what the Responses API takes."""

from agent import Json
from lessons._shared.wire.connection import ITEMS


def to_tool(schema: Json) -> Json:
    # "strict" would make every optional argument a required one.
    return {"type": "function", "strict": False, **schema["function"]}


def to_items(messages: list[Json]) -> list[Json]:
    items = []
    for message in messages:
        if message["role"] == "tool":
            result = {"call_id": message["tool_call_id"], "output": message["content"]}
            items.append({"type": "function_call_output", **result})
        else:
            items += _items_of(message)
    return items


def saved_items(message: Json) -> list[Json]:
    """Return the items that a reply came as. It has none if it came over Chat Completions."""
    match message.get(ITEMS):
        case list(items) if all(isinstance(item, dict) and "type" in item for item in items):
            calls = [item for item in items if item["type"] == "function_call"]
            if len(calls) == len(message.get("tool_calls", [])):  # or someone has edited it since
                return items
    return []


def _items_of(message: Json) -> list[Json]:
    calls = [_call_item(call) for call in message.get("tool_calls", [])]
    saved = saved_items(message)
    if not saved:
        text = {"type": "message", "role": message["role"], "content": message["content"]}
        return [text, *calls] if message["content"] else calls

    # Send back what came, in order. But the loop may have repaired a call's broken JSON.
    items = []
    for item in saved:
        if item["type"] == "function_call":
            repaired = calls.pop(0)
            item = item | repaired
        items.append(item)
    return items


def _call_item(call: Json) -> Json:
    return {
        "type": "function_call",
        "call_id": call["id"],
        "name": call["function"]["name"],
        "arguments": call["function"]["arguments"],
    }
