import os
import re
import shutil
from pathlib import Path

import pytest
from conftest import PROJECT
from scripted import settings_of

import agent

OPENAI = ("https://api.openai.com/v1", "a", "gpt-5.4-mini", {})
DEEPSEEK = ("https://api.deepseek.com", "b", "deepseek-flash", {})


@pytest.mark.parametrize(
    "settings, chosen",
    [
        ({"OPENAI_API_KEY": "a", "OPENAI_BASE_URL": "", "OPENAI_MODEL": ""}, OPENAI),
        ({"OPENAI_API_KEY": "a", "DEEPSEEK_API_KEY": "b", "DEEPSEEK_MODEL": "m"}, OPENAI),
        ({"OPENAI_API_KEY": " ", "DEEPSEEK_API_KEY": "b", "OPENAI_MODEL": "m"}, DEEPSEEK),
        ({"DEEPSEEK_API_KEY": "b", "DEEPSEEK_MODEL": "m"}, (*DEEPSEEK[:2], "m", {})),
    ],
)
def test_the_provider_that_is_chosen(settings, chosen):
    os.environ.update(settings)
    assert settings_of(agent.connect()) == chosen


def test_a_base_url_needs_no_key_borrows_none_and_is_used_as_given(model):
    os.environ.update(DEEPSEEK_API_KEY="sk-deep", OPENAI_BASE_URL=model.url.replace("/v1", "/v4/"))
    agent.run_agent("hi")
    assert model.handlers[0].headers["Authorization"] == "Bearer none"
    assert model.handlers[0].path == "/v4/chat/completions"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffOPENAI_API_KEY=sk-1\r\nOPENAI_MODEL=m\r\n",
        "export OPENAI_API_KEY='sk-1'\nexport OPENAI_MODEL=\"m\"",
        "# 密钥\n\n  OPENAI_API_KEY = sk-1  # mine\nOPENAI_MODEL=' m '\t\n",
        "OPENAI_API_KEY=sk-1\u3000\nOPENAI_MODEL=m\nOPENAI_BASE_URL=\nAGENT_EXTRA_BODY= # none\n",
    ],
)
def test_an_untidy_env_file_works_like_a_clean_one(model, text):
    Path(".env").write_bytes(
        f"{text}\nOPENAI_BASE_URL={os.environ.pop('OPENAI_BASE_URL')}".encode()
    )
    agent.run_agent("hi")
    assert model.handlers[0].headers["Authorization"] == "Bearer sk-1"
    assert model.requests[0]["model"] == "m"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "gbk"])
def test_an_env_file_in_another_encoding_is_refused(model, main, encoding):
    del os.environ["OPENAI_BASE_URL"]
    comment = "# 密钥\n" if encoding == "gbk" else ""
    Path(".env").write_bytes(f"{comment}OPENAI_MODEL=m\n".encode(encoding))
    result = main("hi")
    assert result.returncode == 2 and "Save it as UTF-8" in result.stderr and not model.requests


def test_dotenv_can_be_switched_off(main):
    os.environ["PYTHON_DOTENV_DISABLED"] = "1"
    Path(".env").write_text("OPENAI_BASE_URL=not-even-an-address")
    assert "No key" in main("hi").stderr


def test_the_unedited_example_gives_the_missing_key_message(run):
    shutil.copy(PROJECT / ".env.example", ".env")
    result = run("hi")
    assert result.returncode == 2
    assert all(word in result.stderr for word in ["OPENAI_API_KEY", ".env", "--demo"])


@pytest.mark.parametrize(
    "provider, host",
    [("OpenAI", "openai.com"), ("DeepSeek", "deepseek.com"), ("Qwen", "aliyuncs.com")]
    + [("GLM", "bigmodel.cn"), ("Ollama", "localhost:11434")],
)
def test_each_block_of_the_example_selects_its_provider(provider, host):
    block = re.search(rf"--- {provider}.*\n((?:# .*\n)+)", (PROJECT / ".env.example").read_text())
    Path(".env").write_text(block[1].replace("# ", "").replace("KEY=", "KEY=sk-1"))
    assert host in settings_of(agent.connect())[0]


@pytest.mark.parametrize(
    "name, value, words",
    [
        ("OPENAI_API_KEY", "你的 API Key", "No key"),
        ("OPENAI_BASE_URL", "localhost:11434/v1", "http://"),
        ("OPENAI_BASE_URL", "http://127.0.0.1:port/v1", "Check"),
        ("AGENT_EXTRA_BODY", "[1]", "JSON object"),
        ("AGENT_EXTRA_BODY", "null", "JSON object"),
        ("AGENT_EXTRA_BODY", '""', "JSON object"),
        ("AGENT_EXTRA_BODY", "{top_p: 1}", "JSON object"),
    ],
)
def test_a_wrong_setting_stops_before_any_request(model, main, name, value, words):
    os.environ[name] = value
    result = main("hi")
    assert (result.returncode, model.requests) == (2, [])
    assert name in result.stderr and words in result.stderr


@pytest.mark.parametrize("scheme", ["socks", "socks5"])
def test_a_socks_proxy_gets_advice(model, scheme):
    os.environ["ALL_PROXY"] = model.url.replace("http", scheme).removesuffix("/v1")
    os.environ["OPENAI_BASE_URL"] = "http://provider.invalid/v1"
    with pytest.raises(agent.AgentError, match="(?s)ALL_PROXY.*pip install socksio"):
        agent.connect()
