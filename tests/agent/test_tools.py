import contextlib
import dataclasses
import inspect
import json
import random
import sqlite3
import sys
from datetime import date, datetime, timedelta, timezone

import pydantic
import pytest
from scripted import Raw, serve

import agent


def execute(name, arguments):
    return json.loads(agent.execute_tool(name, arguments))


def test_schemas_registry_and_signatures_agree():
    assert [s["function"]["name"] for s in agent.TOOL_SCHEMAS] == list(agent.TOOL_FUNCTIONS)
    for schema in (s["function"] for s in agent.TOOL_SCHEMAS):
        parameters = inspect.signature(agent.TOOL_FUNCTIONS[schema["name"]]).parameters
        properties = schema["parameters"]["properties"]
        assert {n: p["type"] for n, p in properties.items()} == dict.fromkeys(parameters, "string")
        assert {p.annotation for p in parameters.values()} == {str}
        required = [n for n, p in parameters.items() if p.default is p.empty]
        assert schema["parameters"]["required"] == required


@pytest.mark.parametrize("schemas", [[], [{"type": "function", "name": "mine"}]])
def test_a_function_without_a_usable_schema_is_reported(main, schemas):
    agent.TOOL_FUNCTIONS["mine"] = print
    agent.TOOL_SCHEMAS += schemas
    result = main("--demo")
    assert result.returncode == 2 and "'mine' in both TOOL_SCHEMAS" in result.stderr


def test_a_schema_without_a_function_is_reported(main):
    del agent.TOOL_FUNCTIONS["web_search"]
    result = main("--demo")
    assert result.returncode == 2 and "'web_search' in both" in result.stderr


@pytest.mark.parametrize(
    "name, arguments, words",
    [
        ("nope", "{}", "'nope'; the tools are calculate, get_current_time, web_search"),
        ("calculate", '{"expression": "1', "not valid JSON"),
        ("calculate", '{"expression": NaN}', "not valid JSON"),
        pytest.param("calculate", "[" * 100_000, "not valid JSON", id="deep"),
        ("calculate", "[1]", "not valid JSON"),
        ("calculate", '{"formula": "1"}', "'expression' is missing"),
        ("calculate", "{}", "'expression' is missing"),
        ("calculate", '{"expression": null}', "missing"),
        ("calculate", '{"expression": 5}', "wrong type"),
        ("calculate", '{"expression": "1/0"}', "division by zero"),
    ],
)
def test_a_mistake_goes_back_in_words(name, arguments, words):
    result = execute(name, arguments)
    assert result["ok"] is False and words in result["error"] and len(result["error"]) < 600


INTEGER = {"type": "integer"}
INTEGERS = {"type": "array", "items": INTEGER}
TEXTS = {"type": "array", "items": {"type": "string"}}


def echo(schema, written):
    function = {"name": "echo", "parameters": {"type": "object", "properties": {"x": schema}}}
    agent.TOOL_SCHEMAS.append({"type": "function", "function": function})
    agent.TOOL_FUNCTIONS["echo"] = lambda x: repr(x)
    return execute("echo", {"x": written})


@pytest.mark.parametrize(
    "schema, value",
    [(INTEGER, 2), ({"type": ["integer", "null"]}, None), ({"type": "number"}, 2), (TEXTS, ["1"])]
    + [({"anyOf": [TEXTS, INTEGERS]}, [1]), ({"type": "string"}, "[1, 2]"), ({}, "2")],
)
def test_an_argument_that_fits_arrives_as_it_is(schema, value):
    assert echo(schema, value) == {"ok": True, "result": repr(value)}


@pytest.mark.parametrize(
    "schema, value",
    [(INTEGER, 2.5), (INTEGER, 1e23), (INTEGER, True), (INTEGER, "six"), (INTEGERS, [1, "x"])]
    + [({"type": "boolean"}, "no"), ({"type": ["integer", "null"]}, "2.5"), (TEXTS, "a, b")]
    + [({"anyOf": [TEXTS, INTEGERS]}, [1, "x"]), ({"properties": {"n": INTEGER}}, {"n": "x"})],
)
def test_a_wrong_type_never_reaches_a_tool_even_with_no_annotation(schema, value):
    error = echo(schema, value)["error"]
    assert ("'x'" in error or "'n'" in error) and '"type"' in error


@pytest.mark.parametrize(
    "schema, written, value",
    [(INTEGER, 2.0, 2), (INTEGER, "6", 6), (INTEGERS, [1.0, "2"], [1, 2])]
    + [({"type": "number"}, "2.5", 2.5), ({"anyOf": [INTEGER, {"type": "null"}]}, "6", 6)]
    + [({"anyOf": [INTEGER, {"type": "string"}]}, "6", "6")],
)
def test_a_number_in_another_spelling_is_converted(schema, written, value):
    assert echo(schema, written) == {"ok": True, "result": repr(value)}


@pytest.mark.parametrize(
    "arguments, words",
    [
        ({"unit": "Miles"}, "'unit' must be one of"),
        ({}, "'unit' is missing"),
        ({"unit": "km", "fast": True}, "no argument 'fast'"),
    ],
)
def test_a_call_that_breaks_the_schema_never_runs(arguments, words):
    fields = {"properties": {"unit": {"enum": ["miles", "km"]}}, "required": ["unit"]}
    function = {"name": "go", "parameters": fields | {"additionalProperties": False}}
    agent.TOOL_SCHEMAS.append({"type": "function", "function": function})
    agent.TOOL_FUNCTIONS["go"] = lambda **_: pytest.fail("it ran")
    assert words in execute("go", arguments)["error"]


def test_a_dataclass_or_a_pydantic_model_is_sent_as_its_fields():
    class City(pydantic.BaseModel):
        name: str
        founded: date

    @dataclasses.dataclass
    class Trip:
        stops: list

    agent.TOOL_FUNCTIONS.update(trip=lambda: [Trip([City(name="深圳", founded=date(1979, 3, 5))])])
    assert execute("trip", "")["result"] == [{"stops": [{"name": "深圳", "founded": "1979-03-05"}]}]


def test_a_tool_that_exits_gives_an_error_and_one_that_yields_gives_a_list():
    agent.TOOL_FUNCTIONS.update(leave=lambda: sys.exit(0), lazy=lambda: (n for n in "ab"))
    assert execute("leave", "{}") == {"ok": False, "error": "SystemExit: 0"}
    assert execute("lazy", "{}")["result"] == ["a", "b"]


@pytest.mark.parametrize("schema", [True, {}, {"type": ["integer", "null"]}, {"$ref": "#/x"}])
def test_any_schema_of_a_property_works(schema):
    function = {"name": "echo", "parameters": {"type": "object", "properties": {"x": schema}}}
    agent.TOOL_SCHEMAS.append({"type": "function", "function": function})
    agent.TOOL_FUNCTIONS["echo"] = lambda x: x
    assert execute("echo", '{"x": 1}') == {"ok": True, "result": 1}


def test_a_tool_may_return_a_date():
    agent.TOOL_FUNCTIONS.update(day=lambda: {"on": date(2030, 1, 2)})
    assert execute("day", "") == {"ok": True, "result": {"on": "2030-01-02"}}


@pytest.mark.parametrize("value", ["字" * 60_000, list(range(20_000))], ids=["text", "list"])
def test_a_long_result_is_cut_with_a_mark(value):
    agent.TOOL_FUNCTIONS.update(big=lambda: value)
    result = execute("big", "{}")["result"]
    assert result[50_000:].startswith("[cut: ") and len(result) < 50_050


def test_any_arguments_text_gives_the_json():
    rng = random.Random(3)
    pieces = [*'{}[]":,\\ 1\0中\ud800', '"expression"', '{"expression":', '"1+1"}', "null", "NaN"]
    outcomes = set()
    for _ in range(10000):
        result = execute("calculate", "".join(rng.choices(pieces, k=rng.randint(0, 6))))
        assert list(result) == ["ok", "result" if result["ok"] else "error"]
        outcomes.add(result["ok"])
    assert outcomes == {True, False}


@pytest.mark.parametrize("zone, hours", [("Asia/Shanghai", 8), ("UTC", 0), ("Asia/Kolkata", 5.5)])
def test_time_in_a_zone(zone, hours):
    stamp, weekday = agent.get_current_time(zone).split(", ")
    moment = datetime.fromisoformat(stamp)
    assert moment.utcoffset() == timedelta(hours=hours) and weekday == f"{moment:%A}"
    assert abs(moment - datetime.now(timezone.utc)) < timedelta(minutes=5)


@pytest.mark.parametrize("arguments", ["{}", '{"timezone": null}', '{"timezone": ""}'])
def test_time_is_local_without_a_zone(arguments):
    stamp = execute("get_current_time", arguments)["result"].split(", ")[0]
    assert datetime.fromisoformat(stamp).utcoffset() == datetime.now().astimezone().utcoffset()


@pytest.mark.parametrize("zone", ["Paris", "PST", "GMT+8", "北京", "../UTC"])
def test_an_unknown_zone_is_an_error(zone):
    assert not execute("get_current_time", {"timezone": zone})["ok"]


@pytest.fixture
def search(monkeypatch):
    """Search with the real ddgs, its only engine pointed at a loopback page."""
    from ddgs.engines import ENGINES, duckduckgo

    def search(page, status=200):
        with serve(lambda *_: Raw(page.encode(), status, "text/html; charset=utf-8")) as url:
            monkeypatch.setattr(duckduckgo.Duckduckgo, "search_url", url)
            monkeypatch.setitem(ENGINES, "text", {"duckduckgo": duckduckgo.Duckduckgo})
            return execute("web_search", '{"query": "天气"}')

    return search


def test_search_gives_five_bounded_results(search):
    block = (
        '<div class="result__body"><h2>天气 {0}</h2><a href="https://a.example/{0}">{1}</a></div>'
    )
    results = search("".join(block.format(n, "晴" * 5000) for n in range(9)))["result"]
    assert len(results) == 5
    for hit in results:
        assert hit["url"] == f"https://a.example/{hit['title'].removeprefix('天气 ')}"
        assert hit["snippet"] == "晴" * 400 + "[cut: 4600 characters]"


@pytest.mark.parametrize("status", [200, 202, 403, 429, 500])
def test_a_failed_search_says_so(search, status):
    assert "found nothing or was blocked" in search("<html></html>", status)["error"]


def rows():
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.row_factory = sqlite3.Row
        return database.execute("select 1 as one").fetchall()


@pytest.mark.parametrize("make", [rows, lambda: {"a": set(rows())}, object, lambda: [len, rows]])
def test_an_object_whose_only_text_is_its_address_is_never_a_result(make):
    agent.TOOL_FUNCTIONS.update(make=make)
    outcome = json.loads(agent.execute_tool("make", {}))
    assert not outcome["ok"] and "unknown type" in outcome["error"]


def test_a_text_may_mention_an_address():
    log = {"output": "<sqlite3.Row object at 0x7f3a>"}
    agent.TOOL_FUNCTIONS.update(make=lambda: log)
    assert json.loads(agent.execute_tool("make", {})) == {"ok": True, "result": log}
