"""Read the file that lists the servers. mcp.json, beside this file, is a sample."""

import json
import re
import sys
from pathlib import Path
from typing import Any

import agent
from agent import AgentError, Json

_MAX_BYTES = 1_000_000

# A server is a program that we start, or an address that we call. Each has its own settings.
_PROGRAM = {"command": str, "args": list, "env": dict, "cwd": str}
_ADDRESS = {"url": str, "headers": dict}
_EITHER = {"type": str, "disabled": bool}
_EXAMPLES = {
    str: '"text in quotes"',
    list: '["each", "in quotes"]',
    dict: '{"NAME": "value in quotes"}',
    bool: "true or false",
}

# Other clients write these. They do nothing here: only a flag can give trust.
_IGNORED = {"alwaysAllow", "autoApprove", "description", "name", "timeout", "transportType"}


def read(path: Path) -> dict[str, Json]:
    """Return each server's settings, under its name."""
    try:
        servers = _find_servers(_load(path))
    except OSError as error:
        raise AgentError(f"Cannot read {path}: {error.strerror}. Check --mcp.", 2) from None
    except (ValueError, RecursionError) as error:
        raise AgentError(f"Cannot use {path}: {agent.cut(str(error))}.", 2) from None

    # Filling these in would let a file from someone else ask for your API key.
    if "${" in json.dumps(servers):
        warning = f"Warning: ${{...}} in {path} is not filled in. Write the value itself."
        print(agent.printable(warning), file=sys.stderr)
    return servers


def _load(path: Path) -> object:
    with path.open("rb") as file:
        data = file.read(_MAX_BYTES + 1)
    if len(data) > _MAX_BYTES:
        raise ValueError(f"it is over {_MAX_BYTES} bytes. Keep only the servers in it")
    try:
        return json.loads(data, object_pairs_hook=_without_repeats)
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text. Save it as UTF-8") from None
    except json.JSONDecodeError as error:
        rules = r"Write one JSON object: no comments, no comma after the last item, and \ as \\"
        raise ValueError(f"{error}.\n{rules}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    fields = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"{key!r} is there twice. Rename or remove one")
        fields[key] = value
    return fields


def _find_servers(document: object) -> dict[str, Json]:
    match document:
        case {"mcpServers": _, "servers": _}:
            raise ValueError('it has both "mcpServers" and "servers". Put all under one')
        case {"mcpServers": dict(listed)} | {"servers": dict(listed)}:  # VS Code writes the second
            pass
        case _:
            raise ValueError('write it as {"mcpServers": {"NAME": {"command": "..."}}}')

    servers = {}
    for name, settings in listed.items():
        if isinstance(settings, dict) and settings.get("disabled") is True:
            continue
        try:
            _check(settings)
        except ValueError as error:
            raise ValueError(f"in the server {name!r}, {error}") from None
        servers[name] = settings
    if not servers:
        raise ValueError("it has no server that is switched on. Add one")
    return servers


def _check(settings: Any) -> None:
    match settings:
        case {"type": "sse"} | {"transportType": "sse"}:
            raise ValueError('"sse" is not supported. Use its streamable HTTP url, often /mcp')
        case {"command": command} if command:
            _check_fields(settings, _PROGRAM | _EITHER)
        case {"url": url}:
            _check_fields(settings, _ADDRESS | _EITHER)
            _check_address(url, settings.get("headers", {}))
        case _:
            raise ValueError('give a "command" to start, or a "url" to call')


def _check_fields(settings: Any, kinds: dict[str, type]) -> None:
    for key, value in settings.items():
        if key in _IGNORED:
            continue
        if key not in kinds:  # a mistyped "args" would quietly start the server with none
            raise ValueError(f"correct or remove {key!r}. It takes: {', '.join(kinds)}")
        if not isinstance(value, kinds[key]) or not _holds_only_text(value):
            raise ValueError(f"write {key!r} as {_EXAMPLES[kinds[key]]}")


def _holds_only_text(value: object) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    return not isinstance(value, list) or all(isinstance(item, str) for item in value)


def _check_address(url: str, headers: dict[str, str]) -> None:
    if not re.match(r"https?://[^/\s]", url, re.IGNORECASE):
        raise ValueError("start the url with http:// or https://")
    for name, value in headers.items():
        # The HTTP library would refuse it too, but would quote the value, which is often a secret.
        if not value.isascii() or not value.isprintable() or value != value.strip():
            raise ValueError(f"write the header {name!r} in plain ASCII, with no space at its ends")
