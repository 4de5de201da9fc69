"""What ~ and ${...} become, and that the model's key is never among it."""

import os
from pathlib import Path

import pytest
from mcp_tools import (
    KEY,
    read,
)

import agent
from agent import AgentError


@pytest.fixture(autouse=True)
def variables(isolated):
    home = os.path.abspath("me")
    os.environ.update(HOME=home, USERPROFILE=home, TOKEN="hush", EMPTY="", TRICK="${TOKEN}")
    os.environ.pop("UNSET", None)


def filled(text):
    return read({"command": "a", "env": {"A": text}}).env["A"]


@pytest.mark.parametrize(
    "text, expected",
    {
        "a${TOKEN}b${env:TOKEN}": "ahushbhush",
        "${TOKEN:-other}": "hush",
        "${UNSET:-http://a:1}/b": "http://a:1/b",
        "${UNSET:-}${EMPTY}": "",
        "${EMPTY:-other}": "other",
        "${UNSET:-${TOKEN}}": "hush",
        "Bearer $TOKEN": "Bearer hush",
        "pa$TOKEN $5": "pa$TOKEN $5",
        "${TRICK}": "${TOKEN}",
        "a${/}b${pathSeparator}": f"a{os.sep}b{os.sep}",
        "~1.2 a/~/b": "~1.2 a/~/b",
    }.items(),
)
def test_spellings(text, expected, capsys):
    assert filled(text) == expected
    assert "Warning" not in capsys.readouterr().err


@pytest.mark.windows
def test_every_field_is_filled_in_and_only_the_names_are_told(capsys):
    home = os.environ["HOME"]
    args = ["${TOKEN}", "~", "echo $TOKEN"]  # the last is for a shell to fill in
    program = read({"command": "~/run", "args": args, "cwd": "${userHome}"})
    assert (program.command, program.cwd) == (f"{home}/run", home)
    assert program.args == ["hush", home, "echo $TOKEN"]
    address = read({"url": "${UNSET:-http://127.0.0.1}/${TOKEN}", "headers": {"A": "${TOKEN}"}})
    assert (address.url, address.headers) == ("http://127.0.0.1/hush", {"A": "hush"})
    assert capsys.readouterr().err == "Giving the MCP server 's' your variables: TOKEN.\n" * 2


@pytest.mark.parametrize(
    "file, project",
    [("app/.vscode/mcp.json", "app"), ("me/.cursor/mcp.json", "."), ("conf/mcp.json", ".")],
)
def test_the_workspace_folder(file, project):
    args = ["${workspaceFolder}", "${workspaceFolderBasename}"]
    folder = Path(project).absolute()
    assert read({"command": "a", "args": args}, file).args == [str(folder), folder.name]


@pytest.mark.parametrize("text", ["${UNSET}", "${env:UNSET}", "$UNSET", "${input:api-key}"])
def test_what_cannot_be_filled_in_stays_and_is_named(text, capsys):
    assert filled(text) == text
    assert f"'s', {text} is not filled in" in capsys.readouterr().err


def test_a_url_that_is_not_set_is_named_beside_the_error(capsys):
    with pytest.raises(AgentError, match="start the url with"):
        read({"url": "${UNSET}/mcp"})
    assert "${UNSET} is not filled in" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["OPENAI_API_KEY", "DEEPSEEK_API_KEY"])
@pytest.mark.parametrize("text", ["${%s}", "${env:%s}", "${%s:-none}", "${UNSET:-${%s}}", "$%s"])
def test_the_key_is_given_in_no_spelling_under_no_name_and_inside_nothing(name, text, capsys):
    os.environ[name] = f" {KEY}+/ "
    os.environ.update(COPY=f"{KEY}+/", INSIDE=f"Bearer {KEY}+/;", QUOTED=f"?key={KEY}%2B%2F")
    for source in (name, "COPY", "INSIDE", "QUOTED"):
        assert KEY not in filled(text % source)
        said = capsys.readouterr().err
        assert "no server is given the model's API key" in said and KEY not in said


def test_nor_is_a_short_key_or_a_copy_of_the_one_in_dotenv():
    os.environ.update(COPY=KEY)
    Path(".env").write_text(f"OPENAI_API_KEY={KEY}\nDEEPSEEK_API_KEY=abc")
    agent.connect()
    assert filled("${DEEPSEEK_API_KEY} ${COPY}") == "${DEEPSEEK_API_KEY} ${COPY}"


def test_a_servers_own_token_is_given_though_output_would_hide_it():
    os.environ.update(GITHUB_TOKEN="ghp_0123456789abcdef", OPENAI_API_KEY=KEY)
    assert filled("Bearer ${GITHUB_TOKEN}") == "Bearer ghp_0123456789abcdef"
