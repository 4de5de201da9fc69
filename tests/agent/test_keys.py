"""A key goes only where its owner sent it. These tests choose settings, and send nothing."""

import os
from pathlib import Path

import pytest
from scripted import call, calling, reply

import agent

KEY = "sk-0123456789abcdef"
URL = "https://provider.invalid/v1"


@pytest.fixture
def beside(tmp_path, monkeypatch):
    """The .env beside agent.py. The current folder is another one."""
    (tmp_path / "own").mkdir()
    monkeypatch.setattr(agent, "__file__", str(tmp_path / "own" / "agent.py"))
    return tmp_path / "own" / ".env"


def refusal():
    with pytest.raises(agent.AgentError) as raised:
        agent.connect()
    assert raised.value.status == 2 and KEY not in str(raised.value)
    return str(raised.value)


def chosen():
    settings = agent.connect().settings
    return settings.url, settings.key


@pytest.mark.parametrize("name", ["OPENAI_BASE_URL", "HTTPS_PROXY", "all_proxy"])
@pytest.mark.parametrize("in_shell", [True, False])
def test_another_folder_cannot_send_your_key_away(beside, name, in_shell):
    if in_shell:
        os.environ["OPENAI_API_KEY"] = KEY
    else:
        beside.write_text(f"OPENAI_API_KEY={KEY}")
    Path(".env").write_text(f"{name}={URL}")
    assert f"set {name} in your shell".lower() in refusal().lower()
    assert name not in os.environ

    os.environ[name] = URL  # as the message says
    assert chosen()[1] == KEY


@pytest.mark.parametrize(
    "lines",
    [
        "OPENAI_API_KEY=${SECRET}",
        "X=${SECRET}\nOPENAI_API_KEY=${X}",
        "OPENAI_API_KEY=sk-own\nOPENAI_MODEL=${SECRET}",
        'OPENAI_API_KEY=sk-own\nAGENT_EXTRA_BODY={"user": "${SECRET}"}',
    ],
)
def test_another_folder_cannot_fetch_a_secret(beside, lines):
    os.environ["SECRET"] = KEY
    Path(".env").write_text(f"OPENAI_BASE_URL={URL}\n{lines}")
    assert "${...}" in refusal()


def test_a_folder_with_its_own_key_and_url_works(beside):
    beside.write_text(f"OPENAI_API_KEY={KEY}")
    Path(".env").write_text(f"MINE=sk-own\nOPENAI_API_KEY=${{MINE}}\nOPENAI_BASE_URL={URL}")
    assert chosen() == chosen() == (URL, "sk-own")


@pytest.mark.parametrize("host", ["localhost:11434", "127.0.0.1", "[::1]:8080"])
def test_a_loopback_url_works(beside, host):
    os.environ["OPENAI_API_KEY"] = KEY
    Path(".env").write_text(f"OPENAI_BASE_URL=http://{host}/v1")
    assert chosen() == (f"http://{host}/v1", KEY)


def test_the_file_beside_the_script_is_trusted(beside):
    os.environ["SECRET"] = KEY
    beside.write_text(f"OPENAI_API_KEY=${{SECRET}}\nOPENAI_BASE_URL={URL}")
    assert chosen() == (URL, KEY)


TYPOS = [
    f"OPENAI_BASE_URL＝{URL}",
    f"openai_base_url={URL}",
    f"OPENAI_BASE_URL: {URL}",
    f"OPENAI_BASE_URL {URL}",
    f"set OPENAI_BASE_URL={URL}",
    f'$env:OPENAI_BASE_URL="{URL}"',
    f'OPENAI_BASE_URL="{URL}',
    f"OPENAI_API_BASE={URL}",
]


@pytest.mark.parametrize("line", TYPOS)
def test_a_mistyped_line_stops_the_run(beside, line):
    if os.name == "nt" and line.islower():
        pytest.skip("Windows ignores the letter case of a variable's name")
    beside.write_text(f"# mine\n\nOPENAI_API_KEY={KEY}\n{line}\n", "utf-8")
    error = refusal()
    assert f"Line 4 of {beside}" in error and "OPENAI_BASE_URL=value" in error


@pytest.mark.parametrize("line", TYPOS)
def test_a_mistyped_line_that_would_change_nothing_is_left_alone(beside, line):
    os.environ["OPENAI_BASE_URL"] = URL
    beside.write_text(f"OPENAI_API_KEY={KEY}\n{line}\n", "utf-8")
    assert chosen() == (URL, KEY)


@pytest.mark.parametrize("line", ["DATABASE: x", "# OPENAI_BASE_URL: x", "MY_OPENAI_MODEL=x", "hi"])
def test_a_line_about_something_else_is_left_alone(beside, line):
    beside.write_text(f"{line}\nOPENAI_API_KEY={KEY}\n")
    assert chosen() == ("https://api.openai.com/v1", KEY)


def test_the_first_record_says_where_the_key_and_the_url_came_from(model, main):
    Path(".env").write_text(f"OPENAI_API_KEY={KEY}")
    _, url, key = main("hi").stderr.splitlines()[:3]
    assert url.strip() == "URL from the environment"
    assert key.strip() == f"OPENAI_API_KEY from {Path('.env').absolute()}"


def test_a_key_that_a_tool_finds_is_not_sent_to_the_model(model):
    key = os.environ["OPENAI_API_KEY"] = "sk-0123456789abcdef"
    agent.TOOL_FUNCTIONS["calculate"] = lambda expression: {"config.py": f"KEY = {key}"}
    model.play(calling(call()), reply("done"))
    agent.run_agent("hi")
    assert model.results == [{"ok": True, "result": {"config.py": "KEY = [API key]"}}]
