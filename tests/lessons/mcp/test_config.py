"""The file, as other clients and editors keep it."""

import json
import sys
from pathlib import Path

import pytest
from mcp_tools import (
    read,
    save,
)

from agent import AgentError
from lessons.mcp import config


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("comment", ["", "// 说明\r\n"])
@pytest.mark.parametrize("key", ["mcpServers", "servers"])
def test_the_file_as_editors_save_it(key, encoding, comment):
    on = {"type": "stdio", "command": "工具", "args": ["a"], "disabled": False}
    document = {"inputs": [], key: {"开": on, "off": {"type": "sse", "disabled": True}}}
    text = json.dumps(document, ensure_ascii=False, indent=2).replace("\n", "\r\n")
    Path("mcp.json").write_bytes((comment + text).encode(encoding))
    usable = config.read(Path("mcp.json")).usable
    assert list(usable) == ["开"] and usable["开"].model_dump(include=set(on)) == on


def test_comments_and_trailing_commas_change_nothing_in_a_text():
    Path("mcp.json").write_text(
        r"""{"servers": { // kept in C:\Users
            "s": {"command": "C:\\a", /* old */
                  "args": ["//b", "/*,]", "\ud83d\ude00", 3.10, 80,],},
        },}"""
    )
    program = config.read(Path("mcp.json")).usable["s"]
    assert (program.command, program.args) == ("C:\\a", ["//b", "/*,]", "😀", "3.10", "80"])


@pytest.mark.parametrize("layout", ['{"mcp": {"servers": %s}, "editor.tabSize": 2}', "%s"])
def test_other_places_for_the_list(layout):
    Path("mcp.json").write_text(layout % '{"s": {"command": "a"}}')
    assert config.read(Path("mcp.json")).usable["s"].command == "a"


LINE = {"type": "command", "command": "a"}


@pytest.mark.parametrize(
    "name, document",
    [
        ("settings.json", {"statusLine": LINE, "model": "m"}),
        ("settings.local.json", {"statusLine": {"command": "a"}}),
        ("copy.json", {"statusLine": LINE}),
        ("package.json", {"name": "p", "repository": {"url": "http://127.0.0.1/p"}}),
    ],
)
def test_another_command_or_url_is_no_server(name, document):
    Path(name).write_text(json.dumps(document))
    with pytest.raises(AgentError, match="mcpServers"):
        config.read(Path(name))


@pytest.mark.parametrize(
    "lists, wanted",
    [
        ({"excluded": ["Git"]}, ["gitlab", "a.[b]"]),
        ({"excluded": ["git*"], "other": 1}, ["a.[b]"]),
        ({"excluded": []}, ["git", "gitlab", "a.[b]"]),
        ({"allowed": ["git", "a.[b]"], "excluded": ["a.[b]"]}, ["git"]),
    ],
)
def test_the_lists_that_switch_servers_off(lists, wanted):
    servers = dict.fromkeys(["git", "gitlab", "a.[b]"], {"command": "a"})
    document = {"mcpServers": servers, "mcp": lists, "statusLine": LINE}
    Path("settings.json").write_text(json.dumps(document))
    file = config.read(Path("settings.json"))
    assert (file.names, list(file.usable)) == (list(servers), wanted)


def test_a_faulty_server_is_left_out_with_a_warning(capsys):
    save({"s": {"command": "a", "agrs": []}, "t": {"command": "b"}, "u": {"enabled": False}})
    file = config.read(Path("mcp.json"))
    assert (file.names, list(file.usable)) == (["s", "t", "u"], ["t"])
    [warning] = capsys.readouterr().err.splitlines()
    assert "in the server 's', correct or remove 'agrs'" in warning


def test_without_the_library_for_comments_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "json5", None)
    assert read({"command": "a"}).command == "a"
    Path("mcp.json").write_text("{} // none")
    with pytest.raises(AgentError, match="-m pip install .* json5"):
        config.read(Path("mcp.json"))


def one(settings):
    return json.dumps({"mcpServers": {"s": settings}}).encode()


BAD_FILES = {
    "Check --mcp": None,
    "Write one JSON object": b"",
    "a comma between items": b'{"mcpServers": {} "inputs": []}',
    "line 2 Unexpected end": b'{"mcpServers": {}, // not closed\n',
    "it must be plain JSON": b"// long" + b" " * 100_000 + b"\n{}",
    "(see line 2)": b'{"mcpServers": {"s": // a path\n{"command": "C:\\Data\\new"}}}',
    r"\ as \\": rb'{"mcpServers": {"s": {"command": "C:\Users"}}}',
    "Save it as UTF-8": '{"mcpServers": {"时间": {}}}'.encode("gbk"),
    "over 1000000 bytes": b" " * 1_000_001,
    "mcp.json": b"[" * 100_000,
    'write it as {"mcpServers"': b'{"mcpservers": {}}',
    "Put all under one": b'{"mcpServers": {}, "servers": {}}',
    "no server that is switched on": b'{"mcpServers": {}}',
    "is switched on. Add one": b'{"mcpServers": {"s": {"command": "a"}}, "mcp": {"allowed": []}}',
    "as lists": b'{"mcpServers": {"s": {"command": "a"}}, "mcp": {"excluded": "s"}}',
    "'s' is there twice": b'{"mcpServers": {"s": {}, "s": {}}}',
    "in the server 's', give a": one("python"),
    'give a "command"': one({"comand": "a"}),
    "remove 'arg'": one({"command": "a", "arg": []}),
    "remove 'url'": one({"command": "a", "url": "b"}),
    '"command" must be text': one({"command": ["a"]}),
    '"args" must be a list': one({"command": "a", "args": "-v"}),
    '"env" > "PORT" must be text': one({"command": "a", "env": {"PORT": ["hush"]}}),
    '"disabled" must be true or false': one({"command": "a", "disabled": "true"}),
    "start the url with": one({"url": "nowhere"}),
    '"sse" is not supported': one({"type": "sse", "url": "nowhere"}),
    "the header 'A'": one({"url": "http://127.0.0.1", "headers": {"A": "hush\n"}}),
}


@pytest.mark.parametrize("expected", BAD_FILES)
def test_a_damaged_file_is_refused_with_the_fix(expected):
    if BAD_FILES[expected] is not None:
        Path("mcp.json").write_bytes(BAD_FILES[expected])
    with pytest.raises(AgentError) as caught:
        config.read(Path("mcp.json"))
    said = str(caught.value)
    assert caught.value.status == 2 and "mcp.json" in said
    assert expected in said and "hush" not in said
