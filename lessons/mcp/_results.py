"""Turn an MCP result, which is a list of parts, into what a tool of ours would return."""

import contextlib
import json

from agent import Json


def read(result: Json) -> object:
    """Return the result, or raise the tool's error. execute_tool cuts either if it is long."""
    texts = [_as_text(part) for part in result["content"]]

    # This field repeats the parts, images and all. It is of use only when they say nothing.
    if "structuredContent" in result and not any(texts):
        texts = [json.dumps(result["structuredContent"], ensure_ascii=False)]

    if result.get("isError"):
        raise RuntimeError("\n".join(texts) or "the tool failed, and did not say why")
    values = [_decoded(text) for text in texts]
    return values[0] if len(values) == 1 else values


def _as_text(part: Json) -> str:
    """A tool message holds only text. Name anything else, so the model knows what it missed."""
    match part:
        case {"type": "text", "text": str(text)} | {"resource": {"text": str(text)}}:
            return text
        case {"uri": uri} | {"resource": {"uri": uri}}:
            return f"[left out: {part['type']}, {uri}]"
    return f"[left out: {part['type']}, {part.get('mimeType')}]"


def _decoded(text: str) -> object:
    """execute_tool encodes the result. Text that is JSON already would fill with backslashes."""
    with contextlib.suppress(ValueError, RecursionError):
        value = json.loads(text)
        if isinstance(value, dict | list) and _nothing_lost(text, value):
            return value
    return text


def _nothing_lost(text: str, value: object) -> bool:
    """Decoding rounds a long number, and drops a repeated key. Only spacing may change."""
    for escaped in (False, True):  # 中 may have been written as \u4e2d
        again = json.dumps(value, ensure_ascii=escaped, allow_nan=False)
        if "".join(again.split()) == "".join(text.split()):
            return True
    return False
