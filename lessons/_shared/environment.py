"""The environment for a learner's program: none of their keys, and our server as its model."""

import os
import re

import agent

_WITHHELD = r"(?i)KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL|^OPENAI_|^DEEPSEEK_|_PROXY$"


def scripted_environment(url: str) -> dict[str, str]:
    environment = {}
    for name, value in os.environ.items():
        holds_key = any(key in value for key in agent.secret_keys())
        if not holds_key and not re.search(_WITHHELD, name):
            environment[name] = value

    # We are the proxy too. So a request for a real provider comes here, and costs nothing.
    proxies = {"http_proxy": url, "https_proxy": url, "all_proxy": url, "no_proxy": "127.0.0.1"}
    for name, value in proxies.items():
        environment[name] = environment[name.upper()] = value

    return environment | {
        "OPENAI_BASE_URL": f"{url}/v1",
        "OPENAI_API_KEY": "no-key-required",
        "OPENAI_MODEL": "scripted",
        "AGENT_EXTRA_BODY": "{}",
        "PYTHON_DOTENV_DISABLED": "1",  # or load_dotenv(override=True) would undo all this
        "PYTHONIOENCODING": "utf-8",
        "PYTHONUNBUFFERED": "1",  # so that we can tell at which step it printed a thing
    }
