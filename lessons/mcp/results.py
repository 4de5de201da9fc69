"""Turn an MCP result, which is a list of parts, into what a tool of ours would return."""

import json
from typing import Any

from agent import Json, read_json


def read(result: Json) -> object:
    """Return the result, or raise the tool's error. execute_tool cuts either if it is long."""
    parts = result["content"]
    texts = [_as_text(part) for part in parts]

    # The same result as data. The text may repeat it, or may be a mere summary such as "3 rows".
    data = result.get("structuredContent")
    if data is not None and not any(texts):
        texts = [_data_as_text(data, parts)]
    elif data is not None and not _is_repeated(data, parts, texts):
        texts.append(_data_as_text(data, parts))

    if result.get("isError"):
        raise RuntimeError("\n".join(texts) or "the tool failed, and did not say why")
    values = [_decoded(text) for text in texts]
    return values[0] if len(values) == 1 else values


def _is_repeated(data: Any, parts: list[Json], texts: list[str]) -> bool:
    values = list(map(read_json, texts))
    said = [*texts, *values, texts, values, parts]  # in one part, or as a list of them all
    if data in said:
        return True
    # Data has to be an object, so servers wrap anything else, as in {"result": 3}.
    is_wrapper = isinstance(data, dict) and len(data) == 1
    return is_wrapper and any(value in said for value in data.values())


def _data_as_text(data: object, parts: list[Json]) -> str:
    text = json.dumps(data, ensure_ascii=False)
    for part in parts:  # an image that we leave out is of no more use in here
        encoded = part.get("data") or part.get("resource", {}).get("blob")
        if encoded:
            text = text.replace(json.dumps(encoded), '"[left out]"')
    return text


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
    value = read_json(text)
    if isinstance(value, dict | list) and _nothing_lost(text, value):
        return value
    return text


def _nothing_lost(text: str, value: object) -> bool:
    """Decoding rounds a long number, and drops a repeated key. Only spacing may change."""
    for escaped in (False, True):  # 中 may have been written as \u4e2d
        again = json.dumps(value, ensure_ascii=escaped)
        if "".join(again.split()) == "".join(text.split()):
            return True
    return False
