"""Keep keys and other secrets from the programs that we start, and from the model."""

import contextlib
import os
import re
from pathlib import Path

import agent

PLACEHOLDER = "[API key]"  # as in agent.py

# The exceptions, such as KEYBOARD and TOKENIZER, are names of ordinary settings.
_SECRET_NAME = r"(?i)(?<!^GIT_CONFIG_)KEY(?!BOARD|MAP|RING)|TOKEN(?!IZER)|SECRET|PASSW|CREDENTIAL"

_START = Path.cwd()
_seen_in_env_files: set[tuple[str, str]] = set()  # it only grows: a command may delete the file


def safe_environment() -> dict[str, str]:
    """Return our variables, less those that look secret and those that a .env has set."""
    variables = {}
    keys = agent.secret_keys()
    from_a_file = _in_env_files() - agent.SHELL_VARIABLES.items()
    for name, value in os.environ.items():
        is_secret = re.search(_SECRET_NAME, name) or any(key in value for key in keys)
        # A cloned project's .env could set BASH_ENV, and so run code that you were never shown.
        if not is_secret and (name.upper(), value) not in from_a_file:
            variables[name] = value
        elif name.startswith("GIT_CONFIG_VALUE_"):  # git dies if one of these is missing
            variables[name] = ""
    return variables


def _in_env_files() -> set[tuple[str, str]]:
    """Return each name and value that agent.py may have taken from a .env."""
    import dotenv

    for folder in (Path(agent.__file__).parent, _START, Path.cwd()):
        for interpolate in (False, True):
            with contextlib.suppress(OSError, ValueError):
                saved = dotenv.dotenv_values(folder / ".env", interpolate=interpolate)
                _seen_in_env_files.update((name.upper(), str(saved[name])) for name in saved)
    return _seen_in_env_files


# These two are for a text that comes in pieces, so that it is cut before we see it whole.


def key_at_end(text: str) -> int:
    """Count the last characters of the text that could be the first of a key."""
    starts = [key[:size] for key in agent.secret_keys() for size in range(len(key))]
    return max((len(start) for start in starts if text.endswith(start)), default=0)


def key_at_start(text: str) -> int:
    """Count the first characters of the text that could be the last of a key."""
    ends = [key[skip + 1 :] for key in agent.secret_keys() for skip in range(len(key))]
    return max((len(end) for end in ends if text.startswith(end)), default=0)
