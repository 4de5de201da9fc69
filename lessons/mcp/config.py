"""Read the file that lists the servers, as other clients keep it. mcp.json is a sample."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import agent
from agent import AgentError, Json
from lessons._shared.json_file import without_repeats
from lessons._shared.terminal import warn
from lessons.mcp.messages import not_installed

if TYPE_CHECKING:
    from lessons.mcp.settings import Settings

_MAX_BYTES = 1_000_000
_MAX_WITH_COMMENTS = 100_000  # characters; the library that reads comments is slow
_RULES = r"Write one JSON object, with a comma between items, and \ as \\"


class File(NamedTuple):
    names: list[str]  # of all its servers, with those that are switched off or faulty
    usable: dict[str, "Settings"]


def read(path: Path) -> File:
    """A faulty server is left out, with a warning. It is an error if that leaves none."""
    try:
        document = _load(path)
        listed = _find_servers(document, path)
        return File(list(listed), _usable(_wanted(listed, document), path))
    except OSError as error:
        raise AgentError(f"Cannot read {path}: {error.strerror}. Check --mcp.", 2) from None
    except (ValueError, RecursionError) as error:
        raise AgentError(f"Cannot use {path}: {agent.cut(str(error), 2000)}.", 2) from None


def _find_servers(document: object, path: Path) -> Json:
    match document:
        case {"mcpServers": _, "servers": _}:
            raise ValueError('it has both "mcpServers" and "servers". Put all under one')
        case {"mcpServers": dict(listed)}:
            return listed
        case {"servers": dict(listed)} | {"mcp": {"servers": dict(listed)}}:  # VS Code's two files
            return listed
        # A Claude Code plugin's file is a bare list. But settings hold other commands and urls too.
        case dict(listed) if "settings" not in path.name.lower():
            if all(map(_is_server, listed.values())):
                return listed
    raise ValueError('write it as {"mcpServers": {"NAME": {"command": "..."}}}')


def _is_server(value: object) -> bool:
    match value:
        case {"type": "command"}:  # a status line, or a hook
            return False
        case {"command": _} | {"url": _}:
            return True
    return False


def _wanted(listed: Json, document: Json) -> Json:
    """Qwen Code and Gemini CLI switch servers off in two lists of names."""
    match document:
        case {"mcp": dict(lists)}:
            allowed = _matching(listed, lists.get("allowed", ["*"]))
            excluded = _matching(listed, lists.get("excluded", []))
            return {name: listed[name] for name in allowed if name not in excluded}
    return listed


def _matching(listed: Json, patterns: object) -> list[str]:
    if not isinstance(patterns, list):
        raise ValueError('under "mcp", write "allowed" and "excluded" as lists, in [ ]')
    either = "|".join(re.escape(str(each)) for each in patterns)
    either = either.replace(r"\*", ".*").replace(r"\?", ".")  # the two wildcards
    return [name for name in listed if re.fullmatch(either, name, re.IGNORECASE)]


def _usable(listed: Json, path: Path) -> dict[str, "Settings"]:
    from lessons.mcp import settings  # only now, because pydantic is slow to import

    usable = {}
    faults = []
    for name, written in listed.items():
        if settings.is_off(written):
            continue
        try:
            usable[name] = settings.read(name, written, path)
        except ValueError as error:
            faults.append(f"in the server {name!r}, {error}")

    if not usable:
        raise ValueError(";\n".join(faults) or "it has no server that is switched on. Add one")
    for fault in faults:
        warn(f"{path}: {agent.cut(fault)}. Going on without that server.")
    return usable


# ---- From bytes to JSON ----


def _load(path: Path) -> Any:
    with path.open("rb") as file:
        data = file.read(_MAX_BYTES + 1)
    if len(data) > _MAX_BYTES:
        raise ValueError(f"it is over {_MAX_BYTES} bytes. Keep only the servers in it")
    try:
        # A number ends up in a command line, so 3.10 must not become 3.1.
        return json.loads(data, object_pairs_hook=without_repeats, parse_float=str)
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text. Save it as UTF-8") from None
    except json.JSONDecodeError as error:
        if len(error.doc) > _MAX_WITH_COMMENTS:
            limit = f"Over {_MAX_WITH_COMMENTS} characters, it must be plain JSON, with no comments"
            raise ValueError(f"{error}.\n{limit}") from None
        return _load_with_comments(error.doc)


def _load_with_comments(text: str) -> object:
    document = _parse_json5(text)

    # JSON5 quietly reads "C:\Users" as "C:Users". In a comment, a lone backslash does no harm.
    doubled = _double_lone_backslashes(text)
    if doubled != text and _parse_json5(doubled) != document:
        lines = enumerate(text.split("\n"), 1)
        numbers = [str(n) for n, line in lines if _double_lone_backslashes(line) != line]
        raise ValueError(rf"write \ as \\ in a path (see line {', '.join(numbers)})")
    return json.loads(json.dumps(document))  # this joins the two escapes of an emoji


def _parse_json5(text: str) -> object:
    try:
        import json5
    except ImportError as error:
        raise not_installed(error) from None
    try:
        return json5.loads(text, object_pairs_hook=without_repeats, parse_float=str)
    except ValueError as error:
        said = str(error).replace("<string>:", "line ")
        raise ValueError(f"{said}.\n{_RULES}") from None


def _double_lone_backslashes(text: str) -> str:
    escape = r'(\\["\\/bfnrtu])'  # those of plain JSON
    return re.sub(rf"{escape}|\\", lambda found: found[1] or r"\\", text)
