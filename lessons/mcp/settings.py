"""Check one server's settings. A server is a program that we start, or a URL that we call."""

import difflib
import re
from pathlib import Path

from pydantic import BaseModel, StrictBool, ValidationError

from agent import Json, without_nulls
from lessons._shared import json_file
from lessons._shared.terminal import tell, warn
from lessons.mcp.variables import Variables

# Gemini CLI and Qwen Code write the first, and Windsurf the second.
_OTHER_SPELLINGS = {"httpUrl": "url", "serverUrl": "url"}

# Other clients write these keys, and we ignore them. Only --mcp-trust can turn off approval.
_IGNORED = {"alwaysAllow", "autoApprove", "description", "name", "timeout", "transportType"}


class _Either(BaseModel, coerce_numbers_to_str=True):
    type: str = ""
    disabled: StrictBool = False
    enabled: StrictBool = True
    _given: dict[str, str] = {}  # the user's variables that were filled in

    def hide_variables(self, text: str) -> str:
        """A server that fails may quote its token. A value as short as "true" is no secret."""
        for name, value in self._given.items():
            if len(value) >= 6:
                text = text.replace(value, f"${{{name}}}")
        return text


class Program(_Either):
    command: str
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str = "."

    def fill_in(self, variables: Variables) -> None:
        self.command = variables.fill(self.command)
        self.args = [variables.fill(argument) for argument in self.args]
        self.env = variables.fill_each(self.env)
        self.cwd = variables.fill(self.cwd)


class Address(_Either):
    url: str
    headers: dict[str, str] = {}

    def fill_in(self, variables: Variables) -> None:
        self.url = variables.fill(self.url)
        if not re.match(r"https?://[^/\s]", self.url, re.IGNORECASE):
            raise ValueError("start the url with http:// or https://")

        self.headers = variables.fill_each(self.headers)
        for name, value in self.headers.items():
            # The HTTP library would refuse it too, but would quote it, and it is often a secret.
            if not value.isascii() or not value.isprintable() or value != value.strip():
                advice = "in plain ASCII, with no space at its ends"
                raise ValueError(f"write the header {name!r} {advice}")


Settings = Program | Address


def is_off(written: object) -> bool:
    match written:
        case {"disabled": True} | {"enabled": False}:
            return True
    return False


def read(name: str, written: object, path: Path) -> Settings:
    """Return the settings with their variables filled in, or raise ValueError."""
    settings, unknown_keys = _check(written)
    server = f"the MCP server {name!r}"
    if unknown_keys:
        warn(f"for {server}, these do nothing here: {', '.join(unknown_keys)}.")

    variables = Variables(server, path)
    settings.fill_in(variables)
    if variables.given:  # the file may be someone else's
        tell(f"Giving {server} your variables: {', '.join(variables.given)}.")
    settings._given = variables.given
    return settings


def _check(written: object) -> tuple[Settings, list[str]]:
    """Return the settings, and the keys that we do not know."""
    fields = _tidied(written) if isinstance(written, dict) else {}
    kind: type[Settings]
    match fields:
        case {"type": "sse"} | {"transportType": "sse"}:
            raise ValueError('"sse" is not supported. Use its streamable HTTP url, often /mcp')
        case {"command": command, "url": url} if command and url:
            raise ValueError("remove 'url' or 'command'. A server has one of the two")
        case {"command": command} if command:
            kind = Program
        case {"url": _}:
            kind = Address
        case _:
            raise ValueError('give a "command" to start, or a "url" to call')

    unknown = [key for key in fields if key not in kind.model_fields and key not in _IGNORED]
    for key in unknown:
        for known in kind.model_fields:
            if _is_typo(key.strip().lower(), known):  # or it would quietly start with no "args"
                raise ValueError(f"correct or remove {key!r}. It is close to {known!r}")
    try:
        return kind.model_validate(fields), unknown
    except ValidationError as error:
        raise ValueError(json_file.describe(error)) from None


def _tidied(written: Json) -> Json:
    fields = without_nulls(written)
    if isinstance(fields.get("env"), dict):  # in VS Code, null is a variable that is not set
        fields["env"] = without_nulls(fields["env"])
    for theirs, ours in _OTHER_SPELLINGS.items():
        if theirs in fields:
            fields[ours] = fields.pop(theirs)
    return fields


def _is_typo(key: str, known: str) -> bool:
    is_shuffled = sorted(key) == sorted(known)
    return is_shuffled or difflib.SequenceMatcher(None, key, known).ratio() >= 0.8
