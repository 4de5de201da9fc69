"""The environment for a learner's program: none of their keys, and our server as its model."""

import re

from lessons._shared.safety.keys import safe_environment

_YOUR_PROVIDER = r"(?i)^OPENAI_|^DEEPSEEK_|_PROXY$"


def scripted_environment(url: str) -> dict[str, str]:
    variables = safe_environment().items()
    environment = {name: value for name, value in variables if not re.search(_YOUR_PROVIDER, name)}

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
        "PYTHONUNBUFFERED": "1",  # so that what it prints keeps its place among the requests
    }
