"""One server's settings."""

import pytest
from mcp_tools import (
    read,
)

from agent import AgentError


@pytest.mark.parametrize(
    "key", "disabledTools gallery dev envFile version oauth trust tags headersHelper".split()
)
@pytest.mark.parametrize("settings", [{"command": "a"}, {"url": "http://127.0.0.1"}])
def test_an_unknown_key_gets_a_warning_and_no_more(settings, key, capsys):
    assert read(settings | {key: "hush"}) == read(settings)
    warning = f"Warning: for the MCP server 's', these do nothing here: {key}.\n"
    assert capsys.readouterr().err == warning


@pytest.mark.parametrize("key", ["arg", "agrs", "Args", "args ", "ENV", "envs", "evn", "disable"])
def test_a_likely_typo_is_an_error(key):
    with pytest.raises(AgentError, match=f"correct or remove '{key}'. It is close to"):
        read({"command": "a", key: True})


@pytest.mark.parametrize("key", ["httpUrl", "serverUrl"])
def test_other_names_for_the_url(key):
    assert read({key: "http://127.0.0.1/mcp"}).url == "http://127.0.0.1/mcp"


def test_numbers_are_text_and_null_is_absent():
    program = read({"command": "a", "args": None, "env": {"PORT": 80, "UNSET": None}})
    assert (program.args, program.env) == ([], {"PORT": "80"})
