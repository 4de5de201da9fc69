"""What the model gets from a result."""

import json

import pytest
from mcp_tools import (
    connected,
    needs_sdk,
    no_server_is_left,  # noqa: F401
    old,
    use,
)

from lessons.mcp import results

pytestmark = needs_sdk


def parts(*texts):
    return [{"type": "text", "text": text} for text in texts]


def test_results_of_every_kind():
    image = {"type": "image", "data": "AAAA", "mimeType": "image/png"}
    link = {"type": "resource_link", "uri": "file:///a", "name": "a"}
    blob = {"type": "resource", "resource": {"uri": "file:///b", "blob": "AAAA"}}
    page = {"type": "resource", "resource": {"uri": "file:///c", "text": "words"}}
    with connected({"s": old(pages=[["reply", "refuse"]])}, "--mcp-trust", "s"):
        assert use("s__reply", content=[*parts("see"), image, link, blob, page])["result"] == [
            "see",
            "[left out: image, image/png]",
            "[left out: resource_link, file:///a]",
            "[left out: resource, file:///b]",
            "words",
        ]
        assert use("s__reply", content=[]) == {"ok": True, "result": []}
        assert use("s__reply", content=[], structuredContent={"a": None})["result"] == {"a": None}
        assert use("s__reply", content=parts("3"), structuredContent={"n": 3})["result"] == "3"
        repeated = use("s__reply", content=[image], structuredContent={"content": [image]})
        assert repeated["result"] == "[left out: image, image/png]"

        long = use("s__reply", content=parts("x" * 1_000_000))["result"]
        assert long == "x" * 50_000 + "[cut: 950000 characters]"
        failed = use("s__reply", content=parts("no such row"), isError=True)
        assert failed == {"ok": False, "error": "RuntimeError: no such row"}
        assert "'s' gave no result: I do not do that" in use("s__refuse")["error"]
        assert "'s' gave no result" in use("s__reply", content="not a list")["error"]


@pytest.mark.parametrize("text", ['{\n "a b": ["中", 1.5]}', '{"a b":["\\u4e2d",1.5]}'])
def test_json_is_not_encoded_twice(text):
    assert results.read({"content": parts(text)}) == {"a b": ["中", 1.5]}


@pytest.mark.parametrize(
    "text", ["[0.12345678901234567890]", "[1e999]", "[NaN]", '{"a":1,"a":2}', "null", "[" * 9999]
)
def test_text_that_decoding_would_change_stays_text(text):
    assert results.read({"content": parts(text)}) == text


ROWS = [{"id": 1}, {"id": 2}, {"id": 3}]
IMAGE = {"type": "image", "data": "AAAA", "mimeType": "image/png"}


@pytest.mark.parametrize(
    "content, data, expected",
    [
        (parts("3 rows"), {"rows": ROWS}, ["3 rows", {"rows": ROWS}]),
        (parts("0 rows"), {"rows": []}, ["0 rows", {"rows": []}]),
        (parts("3"), {"count": 3, "rows": ROWS}, ["3", {"count": 3, "rows": ROWS}]),
        (parts("3 rows", json.dumps({"rows": ROWS})), {"rows": ROWS}, ["3 rows", {"rows": ROWS}]),
        (parts('{"b": 1,\n "a": 2}'), {"a": 2, "b": 1}, {"a": 2, "b": 1}),
        (parts("words"), {"content": "words"}, "words"),
        (parts("a", "b"), {"result": ["a", "b"]}, ["a", "b"]),
        (parts(*map(json.dumps, ROWS)), {"result": ROWS}, ROWS),
        (
            [IMAGE],
            {"png": "AAAA", "width": 2},
            ["[left out: image, image/png]", {"png": "[left out]", "width": 2}],
        ),
    ],
)
def test_the_data_is_sent_unless_the_text_repeats_it(content, data, expected):
    assert results.read({"content": content, "structuredContent": data}) == expected


def test_an_error_keeps_its_data():
    with pytest.raises(RuntimeError, match='failed\n{"retry": 5}'):
        results.read(
            {"content": parts("failed"), "structuredContent": {"retry": 5}, "isError": True}
        )
