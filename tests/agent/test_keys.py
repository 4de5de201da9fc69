"""A key goes only where its owner sent it."""

import os
from pathlib import Path
from unittest import mock

import pytest
from scripted import Model, call, calling, reply, serve, settings_of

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
    first, again = settings_of(agent.connect()), settings_of(agent.connect())
    assert first == again, "what the first connection loaded must not mislead the second"
    return first[:2]


def lines(url=None, key=None):
    return (f"OPENAI_BASE_URL={url}\n" if url else "") + (f"OPENAI_API_KEY={key}\n" if key else "")


SHELL, OWN, FOLDER = "https://shell.invalid/v1", "https://own.invalid/v1", URL
LOCAL = "http://localhost:11434/v1"
OPENAI = "https://api.openai.com/v1"
NEITHER = (None, None)


@pytest.mark.parametrize(
    "shell, own, folder, used",
    [
        ((SHELL, "s"), (OWN, "o"), (FOLDER, "f"), (SHELL, "s")),
        ((SHELL, None), (None, "o"), (None, "f"), (SHELL, "none")),
        ((None, "s"), (OWN, "o"), (FOLDER, "f"), (OWN, "o")),
        ((None, "s"), (OWN, None), (None, "f"), (OWN, "none")),
        ((None, "s"), (None, "o"), (FOLDER, None), (OPENAI, "o")),
        (NEITHER, (None, "o"), (LOCAL, None), (OPENAI, "o")),
        (NEITHER, NEITHER, (FOLDER, "f"), (FOLDER, "f")),
        (NEITHER, NEITHER, (None, "f"), (OPENAI, "f")),
        ((None, "s"), NEITHER, (LOCAL, None), (LOCAL, "none")),
        ((None, "s"), NEITHER, (LOCAL, "f"), (LOCAL, "f")),
        ((None, "s"), NEITHER, (None, "f"), (OPENAI, "s")),
    ],
)
def test_the_address_and_the_key_come_from_one_place(beside, shell, own, folder, used):
    os.environ.update(line.split("=") for line in lines(*shell).split())
    beside.write_text(lines(*own))
    Path(".env").write_text(lines(*folder))
    assert chosen() == used


@pytest.mark.parametrize("name", ["OPENAI_API_KEY", "DEEPSEEK_API_KEY"])
@pytest.mark.parametrize(
    "url",
    [
        URL,
        "http://localhost.a.invalid",
        "http://localhost:1@a.invalid",
        "http://a.invalid#@localhost",
    ],
)
def test_a_key_in_the_shell_and_an_address_in_the_folder_are_refused(beside, name, url):
    os.environ[name] = KEY
    Path(".env").write_text(lines(url, "sk-own"))
    error = refusal()
    assert "shell" in error and "./.env" in error
    assert "OPENAI_BASE_URL" not in os.environ


def test_only_your_own_file_can_fetch_a_variable(beside):
    os.environ["SECRET"] = KEY
    text = lines(URL, "${SECRET}") + "OPENAI_MODEL=${SECRET}"
    with mock.patch.dict(os.environ):
        Path(".env").write_text(text)
        assert KEY not in str(settings_of(agent.connect()))
    beside.write_text(text)
    assert chosen() == (URL, KEY)


def test_a_folder_that_was_not_chosen_has_no_effect(beside):
    os.environ["OPENAI_API_KEY"] = KEY
    beside.write_text("MINE=1")
    Path(".env").write_text(f"HTTPS_PROXY={URL}\nOPENAI_MODEL=theirs")
    assert settings_of(agent.connect())[:3] == (OPENAI, KEY, "gpt-5.4-mini")
    assert "HTTPS_PROXY" not in os.environ and os.environ["MINE"] == "1"


def test_for_the_rest_the_shell_wins_and_both_files_are_loaded(beside):
    os.environ["OPENAI_MODEL"] = "shell"
    beside.write_text('AGENT_EXTRA_BODY={"top_p": 0.5}\nOPENAI_MODEL=own')
    Path(".env").write_text(lines(URL) + "OPENAI_MODEL=folder\nTHEIRS=1")
    assert settings_of(agent.connect())[2:] == ("shell", {"top_p": 0.5})
    assert os.environ["THEIRS"] == "1"


def test_the_shells_headers_do_not_go_to_a_files_address_and_its_key_stays_hidden(model, beside):
    beside.write_text(lines(os.environ.pop("OPENAI_BASE_URL")) + "OPENAI_PROJECT_ID=the-files")
    os.environ.update(OPENAI_ORG_ID="mine", OPENAI_PROJECT_ID="mine", OPENAI_API_KEY=KEY)
    os.environ["OPENAI_CUSTOM_HEADERS"] = "X-Team: mine"
    agent.SHELL_VARIABLES["OPENAI_API_KEY"] = KEY
    agent.TOOL_FUNCTIONS["calculate"] = lambda expression: KEY
    model.play(calling(), reply("done"))
    agent.run_agent("hi")
    sent = f"{model.handlers[0].headers}{model.requests}"
    assert "mine" not in sent and KEY not in sent and "the-files" in sent


TYPOS = [
    f"OPENAI_BASE_URL＝{URL}",
    f"openai_base_url={URL}",
    f"OPENAI_BASE_URL: {URL}",
    f"OPENAI_BASE_URL {URL}",
    f"set OPENAI_BASE_URL={URL}",
    f'$env:OPENAI_BASE_URL="{URL}"',
    f'OPENAI_BASE_URL="{URL}',
    f"OPENAI_API_BASE={URL}",
    "OPENAI_API_BASE=provider.invalid",
    f"OPENAI_BASE_ULR={URL}",
    f"BASE_URL={URL}",
]


@pytest.mark.parametrize("line", TYPOS)
@pytest.mark.parametrize("key_is_in_the_shell", [False, True])
def test_a_mistyped_address_never_sends_a_key_to_openai(beside, line, key_is_in_the_shell):
    if key_is_in_the_shell:
        os.environ["OPENAI_API_KEY"] = KEY
    beside.write_text(lines(key=None if key_is_in_the_shell else KEY) + line, "utf-8")
    assert f"{beside}, write the base URL as OPENAI_BASE_URL=" in refusal()


@pytest.mark.parametrize("name", ["deepseek-flash", "qwen-plus", "gpt-oss-120b"])
def test_a_model_that_is_not_openais_needs_a_base_url(beside, name):
    beside.write_text(f"OPENAI_API_KEY={KEY}\n# OPENAI_BASE_URL={URL}\nOPENAI_MODEL={name}")
    assert f"For {name}, set OPENAI_BASE_URL" in refusal()


@pytest.mark.parametrize("start", ["", "export ", "\ufeff"])
def test_a_key_that_is_set_twice_goes_nowhere(beside, start):
    text = f"{start}OPENAI_API_KEY=deep\n{lines(URL)}\nOPENAI_API_KEY = {KEY}\nOPENAI_MODEL=gpt-5"
    beside.write_text(text, "utf-8")
    assert "OPENAI_API_KEY is set twice" in refusal()


@pytest.mark.parametrize(
    "line", ["DATABASE_URL=pg://x", f"# OPENAI_BASE_URL={URL}", "OPENAI_BASE_URL=", "hi"]
)
def test_a_line_about_something_else_is_left_alone(beside, line):
    beside.write_text(f"{line}\nOPENAI_API_KEY={KEY}\n")
    assert chosen() == (OPENAI, KEY)


@pytest.mark.parametrize("name", ["HTTP_PROXY", "all_proxy"])
def test_a_request_for_this_computer_goes_to_no_proxy(model, name):
    proxy = Model()
    with serve(proxy) as os.environ[name]:
        agent.run_agent("hi")
        assert (len(model.requests), len(proxy.requests)) == (1, 0)
        os.environ["OPENAI_BASE_URL"] = "http://provider.invalid/v1"
        agent.run_agent("hi")
        assert len(proxy.requests) == 1


def test_a_key_that_a_tool_finds_is_not_sent_to_the_model(model):
    key = os.environ["OPENAI_API_KEY"] = "sk-0123456789abcdef"
    agent.TOOL_FUNCTIONS["calculate"] = lambda expression: {"config.py": f"KEY = {key}"}
    model.play(calling(call()), reply("done"))
    agent.run_agent("hi")
    assert model.results == [{"ok": True, "result": {"config.py": "KEY = [API key]"}}]


def test_your_own_files_headers_do_not_go_to_the_folders_server(beside):
    beside.write_text("OPENAI_ORG_ID=mine")
    Path(".env").write_text(lines(URL, KEY))
    assert chosen() == (URL, KEY) and "OPENAI_ORG_ID" not in os.environ


def test_an_empty_variable_in_the_shell_counts_as_unset(beside):
    os.environ.update(OPENAI_BASE_URL="", OPENAI_API_KEY="")
    beside.write_text(lines(URL, KEY))
    assert chosen() == (URL, KEY)
