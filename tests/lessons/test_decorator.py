import asyncio
import io
import json
from datetime import date
from typing import Annotated, Literal

import pytest
from pydantic import Field, PositiveInt
from scripted import call, calling, reply

import agent
from lessons.decorator import asks_first, remove_tool, tool


def add(a: int, b: int = 1) -> int:
    """Add two numbers."""
    return a + b


def execute(name, **arguments):
    return json.loads(agent.execute_tool(name, arguments))


def test_the_schema_comes_from_the_signature_and_docstring():
    @tool
    def find(
        ids: list[int],
        title: str | None,
        order: Literal["up", "down"] = "up",
        limit: Annotated[int, Field(description="At most.")] = 3,
    ):
        """Find things.

        Args:
            ids: Which ones,
                note: in any order.
            title (str): 标题

        Returns:
            order: Not a parameter's description.
        """

    either = [{"type": "string"}, {"type": "null"}]
    ids = {"type": "array", "items": {"type": "integer"}}
    assert agent.TOOL_SCHEMAS[-1]["function"] == {
        "name": "find",
        "description": "Find things.\n\nReturns:\n    order: Not a parameter's description.",
        "parameters": {
            "type": "object",
            "additionalProperties": False,
            "required": ["ids", "title"],
            "properties": {
                "ids": {**ids, "description": "Which ones, note: in any order."},
                "title": {"anyOf": either, "description": "标题"},
                "order": {"type": "string", "enum": ["up", "down"], "default": "up"},
                "limit": {"type": "integer", "default": 3, "description": "At most."},
            },
        },
    }
    assert execute("find", ids=[1], title=None)["ok"]
    assert "wrong type" in execute("find", ids=["x"], title=None)["error"]
    assert '["up", "down"]' in execute("find", ids=[], title="", order="left")["error"]


def test_arguments_are_validated_and_converted():
    assert tool(add)("1", "2") == 3
    assert execute("add", a="1", b=2.0)["result"] == 3
    assert "wrong type" in execute("add", a="one", b="2")["error"]
    assert not execute("add", a=True)["ok"]
    assert execute("add", a=1, b=None)["result"] == 2

    @tool
    def year(day: date):
        return day.year

    assert execute("year", day="2030-01-02")["result"] == 2030


def test_overriding_replacing_and_removing():
    schema = {"type": "object", "properties": {"a": {"type": "integer"}}}
    tool(name="next")(add)
    tool(name="next", description="Count on.", schema=schema)(add)
    definition = {"name": "next", "description": "Count on.", "parameters": schema}
    assert agent.TOOL_SCHEMAS[3:] == [{"type": "function", "function": definition}]
    assert execute("next", a=1)["result"] == 2
    remove_tool("next")
    assert len(agent.TOOL_SCHEMAS) == 3 and "unknown tool" in execute("next", a=1)["error"]


def test_a_function_that_cannot_be_a_tool_is_refused():
    def untyped(a, b): ...
    def starred(*numbers: int): ...
    def 加(a: int): ...

    cases = {untyped: "annotation", starred: "named", 加: "name="}
    for function, words in cases.items():
        with pytest.raises((TypeError, ValueError), match=words):
            tool(function)
    assert len(agent.TOOL_SCHEMAS) == len(agent.TOOL_FUNCTIONS) == 3


def test_an_async_function_is_checked_and_awaited():
    @tool
    async def year(day: date) -> int:
        await asyncio.sleep(0)
        return day.year

    async def in_a_notebook():
        return execute("year", day="2031-01-02")

    assert asyncio.run(in_a_notebook())["result"] == 2031
    assert agent.TOOL_SCHEMAS[-1]["function"]["parameters"]["required"] == ["day"]
    assert execute("year", day="2030-01-02") == {"ok": True, "result": 2030}
    assert "valid date" in execute("year", day="soon")["error"]


def test_the_loop_offers_and_runs_it(model):
    tool(add)
    model.play(calling(call("add", '{"a": 41}')), reply("done"))
    agent.run_agent("hi")
    assert model.requests[0]["tools"][-1]["function"]["name"] == "add"
    assert model.results == [{"ok": True, "result": 42}]


def test_a_bad_argument_is_one_line_that_names_its_place():
    @tool
    def total(numbers: list[PositiveInt], day: date): ...

    error = execute("total", numbers=[1, 0], day="soon")["error"]
    assert "numbers.1: " in error and "; day: " in error
    assert "\n" not in error and "http" not in error


def test_a_tool_that_is_registered_again_keeps_its_place():
    for name in ["one", "two", "one"]:
        tool(add, name=name)
    assert [each["function"]["name"] for each in agent.TOOL_SCHEMAS[3:]] == ["one", "two"]


@pytest.mark.parametrize("typed, ran", [("y\n", [(2, "a\nb")]), ("n\n", []), ("", [])])
def test_a_tool_that_asks_first_shows_just_what_would_run(monkeypatch, capsys, typed, ran):
    calls = []

    @tool
    @asks_first
    def sell(count: int, note: str = "a\nb") -> None:
        calls.append((count, note))

    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    assert execute("sell", count="2")["ok"] is bool(ran) and calls == ran
    assert "count = 2\n  note = 'a\\nb'" in capsys.readouterr().err
