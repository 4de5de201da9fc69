"""On the way back: turn the Responses API's output into the response that the loop expects."""

import agent
from agent import Json, without_nulls
from lessons._shared.wire.connection import ITEMS


def from_response(response: Json, token_limit: int | None = None) -> Json:
    if response.get("error"):
        raise agent.explain("The response failed", response["error"])

    usage = _usage(response.get("usage") or {})
    reason = _finish_reason(response, usage["completion_tokens"], token_limit)
    choice = {"message": _reply(response["output"]), "finish_reason": reason}
    return {"model": response.get("model"), "choices": [choice], "usage": usage}


def _reply(output: list[Json]) -> Json:
    # These go back with every later request, and some servers refuse their own nulls.
    items = [without_nulls(item) for item in output]
    reply: Json = {"role": "assistant", "content": "", "tool_calls": [], ITEMS: items}
    for item in items:
        if item["type"] == "function_call":
            function = {"name": item.get("name"), "arguments": item.get("arguments")}
            reply["tool_calls"].append({"id": item.get("call_id"), "function": function})
        elif item["type"] == "message" and item.get("phase") != "commentary":
            # Commentary is a remark on the way, such as "Let me check". It is not the answer.
            for part in item["content"]:
                reply["content"] += part.get("text", "")
                if part["type"] == "refusal":
                    reply["refusal"] = part["refusal"]
    return reply


def _usage(counts: Json) -> Json:
    usage = {
        "prompt_tokens": counts.get("input_tokens"),
        "completion_tokens": counts.get("output_tokens"),
    }
    match counts:  # a server that does not say what it cached has not said 0
        case {"input_tokens_details": {"cached_tokens": int(cached)}}:
            usage["prompt_tokens_details"] = {"cached_tokens": cached}
    return usage


def _finish_reason(response: Json, written: int | None, token_limit: int | None) -> str:
    """Say why it ended, in words that the loop knows. It refuses a truncated reply."""
    if written and token_limit and written >= token_limit:  # local servers call this "completed"
        return "length"
    for part in [response, *response["output"]]:
        status = part.get("status") or "completed"
        if status != "completed":
            details = response.get("incomplete_details") or {}
            reason = str(details.get("reason") or status)
            return "length" if reason == "max_output_tokens" else f"incomplete: {reason}"
    return "stop"
