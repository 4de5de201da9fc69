"""The environment for a learner's program: none of their keys, and our server as its model."""

import os
import re
import urllib.request

import agent
from lessons._shared.safety.keys import safe_environment

_YOUR_PROVIDER = r"(?i)^OPENAI_|^DEEPSEEK_|_PROXY$"

# What a program gets from a .env. A cloned project's could also set PYTHONPATH, and so run code.
_SETTING = r"^AGENT_|(KEY|TOKEN|SECRET)$"


def scripted_environment(url: str) -> dict[str, str]:
    # We are the proxy too. So a request for a real provider comes here, and costs nothing.
    proxies = {"http": url, "https": url, "all": url, "no": "127.0.0.1"}
    return _pointed_at(url, safe_environment(), proxies) | {
        "OPENAI_API_KEY": "no-key-required",
        "OPENAI_MODEL": "scripted",
        "AGENT_EXTRA_BODY": "{}",
        "PYTHONIOENCODING": "utf-8",
    }


def relayed_environment(url: str, key: str, model: str) -> dict[str, str]:
    """For a real run. The program keeps your proxy and the keys of its tools, but not your own."""
    yours = set(map(agent.setting, agent.KEY_VARIABLES)).intersection(agent.secret_keys())
    variables = {
        name: value
        for name, value in os.environ.items()
        if value == agent.SHELL_VARIABLES.get(name) or re.search(_SETTING, name)
        if not any(secret in value for secret in yours)
    }

    proxies = urllib.request.getproxies()  # the system's too, which no_proxy alone would turn off
    if proxies.get("no") != "*":
        proxies["no"] = f"127.0.0.1,{proxies.get('no', 'localhost')}"
    return _pointed_at(url, variables, proxies) | {"OPENAI_API_KEY": key, "OPENAI_MODEL": model}


def _pointed_at(url: str, variables: dict[str, str], proxies: dict[str, str]) -> dict[str, str]:
    kept = {name: value for name, value in variables.items() if not re.search(_YOUR_PROVIDER, name)}
    for scheme, value in proxies.items():
        kept[f"{scheme}_proxy"] = kept[f"{scheme.upper()}_PROXY"] = value

    return kept | {
        "OPENAI_BASE_URL": f"{url}/v1",
        "PYTHON_DOTENV_DISABLED": "1",  # or load_dotenv(override=True) would undo all this
        "PYTHONUNBUFFERED": "1",  # so that what it prints keeps its place among the requests
    }
