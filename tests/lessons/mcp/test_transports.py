"""What a program is given, and servers that are called over HTTP."""

import contextlib
import json
import os
import re
import socket
import threading

import mcp_old_server
import pytest
from mcp_tools import (
    KEY,
    connected,
    needs_sdk,
    no_server_is_left,  # noqa: F401
    old,
    refusal,
    use,
)
from scripted import Raw, serve

from lessons.mcp import launch

pytestmark = needs_sdk


def test_a_server_gets_what_the_file_gives_it_and_never_the_key(capsys):
    os.environ.update(OPENAI_API_KEY=KEY, DEEPSEEK_API_KEY=KEY, OTHER_SECRET="hush")
    settings = old() | {"env": {"GIVEN": "yes", "ASKED": "${OPENAI_API_KEY}"}}
    with connected({"s": settings}, "--mcp-trust", "s"):
        environment = use("s__environment")["result"]
    assert (environment["GIVEN"], environment["ASKED"]) == ("yes", "${OPENAI_API_KEY}")
    assert "PATH" in environment and not {KEY, "hush"} & set(environment.values())
    assert "is not filled in" in capsys.readouterr().err


def test_a_server_that_quotes_a_variable_does_not_show_its_value():
    os.environ["MY_TOKEN"] = "hush-hush"
    error = str(refusal({"s": old(fault="tell-tale") | {"env": {"TOKEN": "${MY_TOKEN}"}}}))
    assert error.endswith("bad token ${MY_TOKEN}")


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


@pytest.mark.parametrize("status", [404, 400])
def test_after_a_session_expires_the_next_call_gets_a_new_one(status):
    sessions, calls = [], []

    def with_sessions(handler, body):
        if handler.command != "POST":
            return Raw(status=405)
        request = json.loads(body)
        if request["method"] == "tools/call":
            calls.append(request["params"]["arguments"]["n"])
        if request["method"] == "initialize":
            sessions.append(f"session-{len(calls)}")
        elif handler.headers["Mcp-Session-Id"] not in sessions:
            return Raw(status=status)
        response = mcp_old_server.respond(request)
        if not response:
            return Raw(status=202)
        return Raw(json.dumps(response).encode(), headers={"Mcp-Session-Id": sessions[-1]})

    with serve(with_sessions) as url, connected({"s": {"url": url}}, "--mcp-trust", "s"):
        assert use("s__echo", n=1)["ok"]
        sessions.clear()
        assert "will reconnect" in use("s__echo", n=2)["error"]
        assert use("s__echo", n=3)["ok"]
    assert calls == [1, 2, 3]


@pytest.mark.parametrize("content_type", ["application/json", "text/event-stream"])
def test_an_endless_response_is_refused_at_the_limit(content_type, monkeypatch):
    monkeypatch.setattr(launch, "MAX_BYTES", 100_000)

    def flooding(handler, body):
        if b"flood" in body:
            return Raw(iter(lambda: b"data: " * 10_000, None), content_type=content_type)
        return old_over_http(handler, body)

    with serve(flooding) as url:
        settings = {"url": url, "headers": {"Authorization": "Bearer token"}}
        with connected({"s": settings}, "--mcp-trust", "s"):
            assert re.search(r"\d+ byte", use("s__flood")["error"])
            assert use("s__echo")["ok"]
