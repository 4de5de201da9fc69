"""The MCP lesson, through the real SDK: against mcp-server-time, the example, and scripted ones."""

import argparse
import contextlib
import io
import json
import os
import random
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import mcp_old_server
import pytest
from conftest import PROJECT
from scripted import Raw, call, calling, reply, serve

import agent
import lessons.mcp
from agent import AgentError
from lessons.mcp import _config, _names, _results

pytestmark = pytest.mark.skipif(sys.version_info < (3, 11), reason="the SDK needs Python 3.11")
posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
KEY = "sk-a-secret-0123456789"
BUILT_IN = ["calculate", "get_current_time", "web_search"]


def old(**options):
    return {"command": sys.executable, "args": [mcp_old_server.__file__, json.dumps(options)]}


def save(servers):
    Path("mcp.json").write_text(json.dumps({"mcpServers": servers}))
    return ["--mcp", "mcp.json"]


def parse(*flags):
    parser = argparse.ArgumentParser()
    lessons.mcp.add_flags(parser)
    return parser.parse_args(flags)


def connected(servers, *flags):
    return lessons.mcp.connected(parse(*save(servers), *flags))


def refusal(servers, *flags):
    with pytest.raises(AgentError) as caught, connected(servers, *flags):
        pass
    assert list(agent.TOOL_FUNCTIONS) == BUILT_IN
    return caught.value


def use(name, /, **arguments):
    return json.loads(agent.execute_tool(name, json.dumps(arguments)))


def offered():
    return [schema["function"]["name"] for schema in agent.TOOL_SCHEMAS[3:]]


def received():
    return Path("requests.log").read_text("utf-8") if Path("requests.log").exists() else ""


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_ended(pid):
    """A killed orphan stays listed, in the state Z, until the system collects it."""
    listing = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True)
    assert listing.stderr == b""
    return listing.stdout.strip()[:1] in (b"", b"Z")


@pytest.fixture(autouse=True)
def no_server_is_left(isolated, tmp_path):
    yield
    if os.name != "nt":
        for path in tmp_path.glob("*.pid"):
            assert has_ended(path.stem)


# ---- Whole runs ----


def test_the_real_time_server_answers_through_the_loop(model, run):
    flags = save({"time": {"command": sys.executable, "args": ["-m", "mcp_server_time"]}})
    good = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
    calls = [
        call("time__convert_time", json.dumps(good), "c1"),
        call("time__get_current_time", '{"timezone": "Mars/Olympus"}', "c2"),
    ]
    model.play(calling(*calls), reply("21:00"))
    result = run(*flags, "Noon UTC in Tokyo?", lesson="mcp", input="y\ny\n")
    assert (result.returncode, result.stdout) == (0, "21:00\n")
    converted, failed = model.results
    assert converted["result"]["target"]["datetime"].endswith("T21:00:00+09:00")
    assert not failed["ok"] and "Mars/Olympus" in failed["error"]
    names = {tool["function"]["name"] for tool in model.requests[0]["tools"]}
    assert names == {*BUILT_IN, "time__convert_time", "time__get_current_time"}


def test_the_demo_needs_no_key_and_reads_no_file(run):
    save({"unasked": old()})
    result = run("--demo", lesson="mcp", input="y\n")
    assert (result.returncode, result.stdout) == (0, "There are 3 r's in strawberry.\n")
    assert "scripted" in result.stderr and "Run example__count_letter? [y/N]" in result.stderr
    assert received() == ""


def test_the_sample_file_starts_the_example():
    os.environ["PATH"] = os.path.dirname(sys.executable)
    [settings] = _config.read(PROJECT / "lessons/mcp/mcp.json").values()
    with connected({"example": settings | {"cwd": str(PROJECT)}}, "--mcp-trust", "example"):
        assert use("example__count_letter", text="Mississippi", letter="S")["result"] == "4"


def test_without_the_flag_nothing_is_read_started_or_imported():
    save({"unasked": old()})
    program = """
import argparse, sys, lessons.mcp
parser = argparse.ArgumentParser()
lessons.mcp.add_flags(parser)
with lessons.mcp.connected(parser.parse_args([])):
    print({"mcp", "anyio", "pydantic"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program]).strip() == b"set()"
    assert received() == ""


def test_without_the_sdk_it_says_what_to_install(run):
    Path("mcp.py").write_text("raise ImportError('not here')")
    result = run("--demo", lesson="mcp")
    assert result.returncode == 2 and 'pip install "mcp>=2.4,<3"' in result.stderr
    assert "mcp>=2.4,<3" in (PROJECT / "pyproject.toml").read_text()


# ---- The two tables ----


def test_every_page_is_registered_and_then_removed():
    schema = {"type": "object", "properties": {"a": True, "b": {"default": None}}}
    described = {"name": "c", "description": "说明", "inputSchema": schema}
    before = list(agent.TOOL_SCHEMAS)
    with connected({"s": old(pages=[["a"], [], ["b", described]]), "t": old(fault="no tools")}):
        assert offered() == ["s__a", "s__b", "s__c"] == list(agent.TOOL_FUNCTIONS)[3:]
        bare, _, full = [schema["function"] for schema in agent.TOOL_SCHEMAS[3:]]
        assert bare["parameters"] == {"type": "object", "properties": {}}
        assert full == {"name": "s__c", "description": "说明", "parameters": schema}
    assert (agent.TOOL_SCHEMAS, list(agent.TOOL_FUNCTIONS)) == (before, BUILT_IN)


def test_any_argument_name_and_any_tool_name_reach_the_server():
    arguments = {"self": 1, "name": "中", "from": [None], "arguments": {}, "tool": 2, "a-b": None}
    names = ["a.b", "a_b", "查询", "搜索", "x" * 128, "x" * 127]
    with connected({"s": old(pages=[names])}, "--mcp-trust", "s"):
        results = [use(name, **arguments)["result"] for name in offered()]
    assert results == [{"tool": name, "arguments": arguments} for name in names]


def test_names_are_accepted_by_providers_and_all_differ():
    generator = random.Random(11)
    pieces = ["a", "b", "_", "__", "-", ".", " ", "1", "中", "文", "\n", "x" * 30]

    def word():
        return "".join(generator.choices(pieces, k=generator.randint(0, 4)))

    pairs = {(word(), word()) for _ in range(5000)}
    names = {_names._full_name(*pair) for pair in pairs}
    assert len(names) == len(pairs)
    assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name) for name in names)
    assert _names._full_name("my files", "read.all").startswith("my_files__read_all_")


def test_a_tool_never_replaces_another():
    assert "second s__a" in str(refusal({"s": old(pages=[["a"], ["a"]])}))
    agent.TOOL_FUNCTIONS["s__echo"] = print
    with pytest.raises(AgentError, match="second s__echo"), connected({"s": old()}):
        pass
    assert agent.TOOL_FUNCTIONS["s__echo"] is print


def test_a_flag_picks_servers_and_tools():
    servers = {"s": old(), "t": old(pages=[["a", "b"]])}
    with connected(servers, "--mcp-tool", "t", "--mcp-tool", "s__echo"):
        assert offered() == ["s__echo", "t__a", "t__b"]
        assert "unknown tool" in use("s__die")["error"]


@pytest.mark.parametrize("flag", ["--mcp-tool", "--mcp-trust"])
def test_a_name_that_matches_nothing_is_an_error(flag):
    error = refusal({"s": old()}, flag, "echo")
    assert error.status == 2 and f"{flag} 'echo'" in str(error) and "s__echo" in str(error)
    with pytest.raises(AgentError, match="add --mcp FILE"):
        lessons.mcp.connected(parse(flag, "s"))


@pytest.mark.parametrize("seconds", ["0", "nan", "inf"])
def test_a_timeout_must_be_one(seconds):
    assert refusal({"s": old()}, "--mcp-timeout", seconds).status == 2


# ---- Consent, and what a server is given ----


@pytest.mark.parametrize("typed", ["", "\n", "n\n", "yep\n"])
def test_only_a_yes_runs_a_call_whatever_the_server_or_the_file_says(typed, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
    with connected({"s": old() | {"autoApprove": ["echo"]}}):
        assert use("s__echo")["error"] == "PermissionError: the user declined this call"
    assert "tools/call" not in received()


def test_the_question_shows_all_of_the_arguments_escaped(monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.StringIO("y\n"))
    text = "中" * 9000 + "\x1b[2K\r\n\u200b\u202eend"
    with connected({"s": old()}):
        assert use("s__echo", text=text)["result"]["arguments"] == {"text": text}
    shown = "中" * 9000 + r"\x1b[2K\r\n\u200b\u202eend'}" + "\nRun s__echo? [y/N]"
    assert shown in capsys.readouterr().err


def test_trust_goes_only_to_what_is_named(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    servers = {"a": old(pages=[["b__c", "b"]]), "a__b": old(pages=[["c"]])}
    for name, expected in [("a", [True, True, False]), ("a__b__c", [True, False, False])]:
        with connected(servers, "--mcp-trust", name):
            assert [use(tool)["ok"] for tool in offered()] == expected
    assert "both a server and a tool" in str(refusal(servers, "--mcp-trust", "a__b"))


def test_a_server_gets_what_the_file_gives_it_and_never_the_key(capsys):
    os.environ.update(OPENAI_API_KEY=KEY, DEEPSEEK_API_KEY=KEY, OTHER_SECRET="hush")
    settings = old() | {"env": {"GIVEN": "yes", "ASKED": "${OPENAI_API_KEY}"}}
    with connected({"s": settings}, "--mcp-trust", "s"):
        environment = use("s__environment")["result"]
    assert (environment["GIVEN"], environment["ASKED"]) == ("yes", "${OPENAI_API_KEY}")
    assert "PATH" in environment and not {KEY, "hush"} & set(environment.values())
    assert "is not filled in" in capsys.readouterr().err


# ---- Results ----


def parts(*texts):
    return [{"type": "text", "text": text} for text in texts]


def test_results_of_every_kind():
    image = {"type": "image", "data": "AAAA", "mimeType": "image/png"}
    link = {"type": "resource_link", "uri": "file:///a", "name": "a"}
    blob = {"type": "resource", "resource": {"uri": "file:///b", "blob": "AAAA"}}
    page = {"type": "resource", "resource": {"uri": "file:///c", "text": "words"}}
    with connected({"s": old(pages=[["reply", "refuse"]])}, "--mcp-trust", "s"):
        assert use("s__reply", content=[*parts("see"), image, link, blob, page])["result"] == [
            "see",
            "[left out: image, image/png]",
            "[left out: resource_link, file:///a]",
            "[left out: resource, file:///b]",
            "words",
        ]
        assert use("s__reply", content=[]) == {"ok": True, "result": []}
        assert use("s__reply", content=[], structuredContent={"a": None})["result"] == {"a": None}
        assert use("s__reply", content=parts("3"), structuredContent={"n": 3})["result"] == "3"
        repeated = use("s__reply", content=[image], structuredContent={"content": [image]})
        assert repeated["result"] == "[left out: image, image/png]"

        long = use("s__reply", content=parts("x" * 1_000_000))["result"]
        assert long == "x" * 50_000 + "[cut: 950000 characters]"
        failed = use("s__reply", content=parts("no such row"), isError=True)
        assert failed == {"ok": False, "error": "RuntimeError: no such row"}
        assert "'s' gave no result: I do not do that" in use("s__refuse")["error"]
        assert "'s' gave no result" in use("s__reply", content="not a list")["error"]


@pytest.mark.parametrize("text", ['{\n "a b": ["中", 1.5]}', '{"a b":["\\u4e2d",1.5]}'])
def test_json_is_not_encoded_twice(text):
    assert _results.read({"content": parts(text)}) == {"a b": ["中", 1.5]}


@pytest.mark.parametrize(
    "text", ["[0.12345678901234567890]", "[1e999]", "[NaN]", '{"a":1,"a":2}', "null", "[" * 9999]
)
def test_text_that_decoding_would_change_stays_text(text):
    assert _results.read({"content": parts(text)}) == text


# ---- Servers that fail ----


def test_a_missing_server_is_named_and_the_others_are_ended():
    error = str(refusal({"good": old(), "gone": {"command": "no-such-program --flag"}}))
    assert "'gone' did not start" in error and "Is 'no-such-program --flag' installed?" in error
    assert '"cwd" is not a folder' in str(refusal({"s": old() | {"cwd": "nowhere"}}))


def test_a_crash_shows_the_last_words_and_no_more():
    error = str(refusal({"s": old(fault="crash")}))
    assert "'s' did not start" in error and error.endswith(r"\u001b[31mno token")
    assert len(error) < 500


def test_noise_never_reaches_the_terminal(model, run):
    result = run(*save({"s": old(fault="noisy")}), "--quiet", "hello", lesson="mcp")
    assert (result.returncode, result.stdout, result.stderr) == (0, "done\n", "")


def test_a_start_that_never_ends_is_given_up():
    assert "past 100 pages" in str(refusal({"s": old(fault="endless")}))
    error = refusal({"s": old(fault="silent")}, "--mcp-timeout", "0.2")
    assert "'s' did not start: no reply in 0.2 seconds" in str(error)


def test_a_call_that_hangs_or_dies_is_an_error_for_the_model(capsys):
    flags = ["--mcp-trust", "s", "--mcp-trust", "t", "--mcp-timeout", "2"]
    with connected({"s": old(), "t": old()}, *flags):
        assert "'s' gave no result: no reply in 2 seconds" in use("s__hang")["error"]
        assert use("s__echo")["ok"] and "notifications/cancelled" in received()
        error = use("s__die")["error"]
        assert "'s' gave no result" in error and "cheese" not in error
        assert "out of cheese" in capsys.readouterr().err
        assert "Connection closed" in use("s__echo")["error"]
        assert use("t__echo")["ok"]


# ---- Ending ----


@posix
def test_what_a_server_leaves_in_the_background_ends_too():
    os.mkfifo("held")
    held = os.open("held", os.O_RDONLY | os.O_NONBLOCK)
    script = 'exec 3>held; sleep 60 >/dev/null 2>&1 & exec "$@" 3>&-'
    server = {"command": "sh", "args": ["-c", script, "sh", sys.executable, *old()["args"]]}

    def is_closed():
        with contextlib.suppress(BlockingIOError):
            return os.read(held, 1) == b""

    with connected({"s": server}):
        assert not is_closed()
    wait_for(is_closed)
    os.close(held)


@pytest.mark.parametrize("error", [AgentError("no answer"), KeyboardInterrupt()])
def test_an_exception_comes_out_as_itself(error):
    handlers = signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)
    with pytest.raises(type(error)) as caught, connected({"s": old()}):
        raise error
    assert caught.value is error and offered() == []
    assert (signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)) == handlers


def test_it_works_outside_the_main_thread():
    def work():
        with connected({"s": old()}, "--mcp-trust", "s"):
            return use("s__echo")["ok"]

    with ThreadPoolExecutor() as pool:
        assert pool.submit(work).result()


@posix
def test_a_server_still_works_after_ctrl_c_stops_a_call():
    def interrupt():
        wait_for(lambda: '"hang"' in received())
        os.kill(os.getpid(), signal.SIGINT)

    with connected({"s": old()}, "--mcp-trust", "s"):
        [pid_file] = Path().glob("*.pid")
        assert os.getpgid(int(pid_file.stem)) != os.getpgrp()  # so a terminal's Ctrl-C misses it
        with pytest.raises(KeyboardInterrupt):
            threading.Thread(target=interrupt).start()
            use("s__hang")
        assert use("s__echo")["ok"]


@posix
@pytest.mark.parametrize(
    "name, fault, moment, status",
    [
        ("SIGINT", "stubborn", '"hang"', 130),
        ("SIGTERM", "lingering", '"hang"', -15),
        ("SIGHUP", "silent", "discover", -1),
    ],
)
def test_no_server_outlives_a_signal_or_a_second_one(name, fault, moment, status, model, start):
    model.play(calling(call("s__hang", "{}")))
    flags = save({"s": old(fault=fault)})
    process = start(*flags, "--mcp-trust", "s", "--quiet", "wait", lesson="mcp")
    wait_for(lambda: moment in received())
    process.send_signal(getattr(signal, name))
    wait_for(Path("input-closed").exists)
    process.send_signal(getattr(signal, name))
    assert process.communicate(timeout=30) == (b"", b"")
    assert process.returncode == status


# ---- Over HTTP ----


def old_over_http(handler, body):
    if handler.headers["Authorization"] != "Bearer token":
        return Raw(b"who?", 401, "text/plain")
    if handler.command != "POST":
        return Raw(status=405)
    response = mcp_old_server.respond(json.loads(body))
    return Raw(json.dumps(response).encode()) if response else Raw(status=202)


def test_an_older_url_server_gets_its_headers_and_no_proxy():
    with serve(old_over_http) as url, serve(lambda *_: Raw(status=502)) as proxy:
        os.environ.update(HTTP_PROXY=proxy, ALL_PROXY=proxy)
        settings = {"type": "http", "url": url, "headers": {"Authorization": "Bearer token"}}
        with connected({"s": settings}, "--mcp-trust", "s"):
            assert use("s__echo", a=1)["result"] == {"tool": "echo", "arguments": {"a": 1}}
        assert "HTTP 401" in str(refusal({"s": {"url": url}}))


def test_a_web_page_is_not_a_server():
    with serve(lambda *_: Raw(b"<html>", content_type="text/html")) as url:
        error = str(refusal({"s": {"url": f"{url}/?token=hush"}}))
    assert "'s' did not start" in error and 'Check its "url"' in error and "hush" not in error


def test_a_current_url_server_that_then_goes_away():
    import uvicorn

    from lessons.mcp.server import server as example

    server = uvicorn.Server(uvicorn.Config(example.streamable_http_app(), log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener, contextlib.ExitStack() as stack:
        settings = {"url": f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"}
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        stack.callback(setattr, server, "should_exit", True)
        with connected({"s": settings}, "--mcp-trust", "s"):
            assert use("s__count_letter", text="banana", letter="a")["result"] == "3"
            stack.close()
            thread.join()
            assert "'s' gave no result" in use("s__count_letter", text="a", letter="a")["error"]
    assert "'s' did not start" in str(refusal({"s": settings}))


# ---- The file ----


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("key", ["mcpServers", "servers"])
def test_the_file_as_editors_save_it(key, encoding):
    on = {"type": "stdio", "command": "工具", "args": ["a"], "disabled": False}
    document = {"inputs": [], key: {"开": on, "off": {"type": "sse", "disabled": True}}}
    text = json.dumps(document, ensure_ascii=False, indent=2).replace("\n", "\r\n")
    Path("mcp.json").write_bytes(text.encode(encoding))
    assert _config.read(Path("mcp.json")) == {"开": on}


def one(settings):
    return json.dumps({"mcpServers": {"s": settings}}).encode()


BAD_FILES = {
    "Check --mcp": None,
    "line 1 column 1": b"",
    "no comma after the last": b'{"mcpServers": {},}',
    r"\ as \\": rb'{"mcpServers": {"s": {"command": "C:\Users"}}}',
    "Save it as UTF-8": '{"mcpServers": {"时间": {}}}'.encode("gbk"),
    "over 1000000 bytes": b" " * 1_000_001,
    "mcp.json": b"[" * 100_000,
    'write it as {"mcpServers"': b'{"mcpservers": {}}',
    "Put all under one": b'{"mcpServers": {}, "servers": {}}',
    "no server that is switched on": b'{"mcpServers": {}}',
    "'s' is there twice": b'{"mcpServers": {"s": {}, "s": {}}}',
    "in the server 's', give a": one("python"),
    'give a "command"': one({"comand": "a"}),
    "remove 'arg'": one({"command": "a", "arg": []}),
    "remove 'url'": one({"command": "a", "url": "b"}),
    "write 'command' as": one({"command": ["a"]}),
    "write 'args' as": one({"command": "a", "args": "-v"}),
    "write 'env' as": one({"command": "a", "env": {"PORT": 80}}),
    "write 'disabled' as": one({"command": "a", "disabled": "true"}),
    "start the url with": one({"url": "nowhere"}),
    '"sse" is not supported': one({"type": "sse", "url": "nowhere"}),
    "the header 'A'": one({"url": "http://127.0.0.1", "headers": {"A": "hush\n"}}),
}


@pytest.mark.parametrize("expected", BAD_FILES)
def test_a_damaged_file_is_refused_with_the_fix(expected):
    if BAD_FILES[expected] is not None:
        Path("mcp.json").write_bytes(BAD_FILES[expected])
    with pytest.raises(AgentError) as caught:
        _config.read(Path("mcp.json"))
    said = str(caught.value)
    assert caught.value.status == 2 and "mcp.json" in said
    assert expected in said and "hush" not in said
