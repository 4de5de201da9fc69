"""Each tool has a name of its own, and a flag reaches only what it names."""

import io
import random
import re
import sys

import pytest
from mcp_tools import (
    connected,
    needs_sdk,
    no_server_is_left,  # noqa: F401
    offered,
    old,
    parse,
    refusal,
    use,
)

import agent
import lessons.mcp
from agent import AgentError
from lessons.mcp import names

pytestmark = needs_sdk


def test_names_are_accepted_by_providers_and_all_differ():
    generator = random.Random(11)
    pieces = ["a", "b", "_", "__", "-", ".", " ", "1", "中", "文", "\n", "x" * 30]

    def word():
        return "".join(generator.choices(pieces, k=generator.randint(0, 4)))

    pairs = {(word(), word()) for _ in range(5000)}
    made = {names._full_name(*pair) for pair in pairs}
    assert len(made) == len(pairs)
    assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name) for name in made)
    assert names._full_name("my files", "read.all").startswith("my_files__read_all_")


def test_a_tool_never_replaces_another():
    assert "second s__a" in str(refusal({"s": old(pages=[["a"], ["a"]])}))
    agent.TOOL_FUNCTIONS["s__echo"] = print
    with pytest.raises(AgentError, match="second s__echo"), connected({"s": old()}):
        pass
    assert agent.TOOL_FUNCTIONS["s__echo"] is print


def test_a_flag_picks_servers_and_tools():
    servers = {"s": old(), "t": old(pages=[["a", "b"]])}
    with connected(servers, "--mcp-tool", "t", "--mcp-tool", "s__echo"):
        assert offered() == ["s__echo", "t__a", "t__b"]
        assert "unknown tool" in use("s__die")["error"]


@pytest.mark.parametrize("flag", ["--mcp-tool", "--mcp-trust"])
def test_a_name_that_matches_nothing_is_an_error(flag):
    error = refusal({"s": old()}, flag, "echo")
    assert error.status == 2 and f"{flag} 'echo'" in str(error) and "s__echo" in str(error)
    with pytest.raises(AgentError, match="add --mcp FILE"):
        lessons.mcp.connected(parse(flag, "s"))


def test_trust_goes_only_to_what_is_named(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    servers = {"a": old(pages=[["b__c", "b"]]), "a__b": old(pages=[["c"]])}
    for name, expected in [("a", [True, True, False]), ("a__b__c", [True, False, False])]:
        with connected(servers, "--mcp-trust", name):
            assert [use(tool)["ok"] for tool in offered()] == expected
    assert "both a server and a tool" in str(refusal(servers, "--mcp-trust", "a__b"))


def test_a_flag_may_name_a_server_that_is_not_running():
    servers = {"s": old(), "bad": {}, "my/gone": {"command": "no-such-program"}}
    flags = ["--mcp-trust=bad", "--mcp-tool=bad__a", "--mcp-tool=s__echo"]
    for name in ("my/gone", names._full_name("my/gone", "a")):
        with connected(servers, *flags, f"--mcp-trust={name}"):
            assert offered() == ["s__echo"]
    assert "matches no tool" in str(refusal(servers, "--mcp-trust", "my_other__a"))
    assert "both a server and a tool" in str(
        refusal({"s": old(), "s__echo": {}}, "--mcp-trust", "s__echo")
    )
