"""python -m lessons.view --run: the server between a program and the provider."""

import json
import os
import re
import threading
from pathlib import Path

import httpx2
import pytest
from scripted import Raw, asks, calling, chunk, event, failure, reply, says, serve

import agent
from lessons.view.relay import relay

KEY = "sk-a-real-secret-0123"
QUESTION = {"model": "m", "messages": [{"role": "user", "content": "你好 \ud83d"}]}


@pytest.fixture(autouse=True)
def key(isolated):
    os.environ.update(OPENAI_API_KEY=KEY, OPENAI_MODEL="mine")


def send(environment, body=QUESTION, place="/chat/completions", key=None):
    headers = {"Authorization": f"Bearer {key or environment['OPENAI_API_KEY']}"}
    url = environment["OPENAI_BASE_URL"] + place
    return httpx2.stream("POST", url, content=json.dumps(body), headers=headers)


def responses():
    page = Path("run.html").read_text("utf-8")
    return [step[2] for step in json.loads(re.search(r'id="run">(.*?)</script>', page)[1])["steps"]]


@pytest.fixture
def view(run):
    return lambda *words: run("--out", "run.html", "--run", *map(str, words), lesson="view")


@pytest.mark.parametrize(
    "program, flags",
    [("agent.py", ["--quiet"]), ("lessons/first.py", []), ("lessons/assistant", ["--once"])],
)
def test_our_programs_run_through_it(view, model, home, program, flags):
    if program == "lessons/assistant":
        model.play(asks(("calculate", {"expression": "6*7"})), says("是 42。"))
    else:
        model.play(calling(content=""), reply("是 42。"))
    result = view(home / program, *flags, "六乘七？")
    assert result.returncode == 0 and result.stdout.endswith("是 42。\nThe page is at run.html\n")
    assert model.handlers[0].headers["Authorization"] == f"Bearer {KEY}"
    assert model.requests[0]["model"] == "mine"
    first, second = (response["choices"][0]["message"] for response in responses())
    assert "6*7" in first["tool_calls"][0]["function"]["arguments"]
    assert second["content"] == "是 42。"


def test_a_piece_of_a_stream_is_not_held_back(model):
    has_arrived = threading.Event()

    def pieces():
        yield event(chunk(content="One"))
        yield event(chunk("stop", content=" two" if has_arrived.wait(10) else " late"))

    model.play(Raw(pieces(), content_type="text/event-stream"))
    with relay() as (environment, exchanges), send(environment) as response:
        assert response.headers["Content-Type"] == "text/event-stream"
        for _ in response.iter_lines():
            has_arrived.set()
    [(request, whole)] = exchanges
    assert model.messages == request["messages"] == QUESTION["messages"]
    assert whole["choices"][0]["message"]["content"] == "One two"


def test_a_cut_stream_is_cut_for_the_program_and_kept_as_far_as_it_came(model):
    headers = {"Content-Length": 999, "Connection": "close"}
    model.play(Raw(event(chunk(content="Half")), 200, "text/event-stream", headers))
    with relay() as (environment, exchanges), send(environment) as response:
        with pytest.raises(httpx2.RemoteProtocolError):
            response.read()
    [(_, whole)] = exchanges
    assert "ended early" in whole["error"] and whole["choices"][0]["message"]["content"] == "Half"


def test_an_error_reaches_the_program_once_and_no_key_passes_either_way(model):
    refusal = failure(429, f"Slow down, {KEY}")
    refusal.headers = {"Retry-After": "7", "Retry-After-Ms": ""}
    model.play(refusal)
    found = {"messages": [{"role": "user", "content": KEY}]}
    with relay() as (environment, exchanges), send(environment, found) as response:
        assert json.loads(response.read()) == {"error": {"message": "Slow down, [API key]"}}
    assert response.status_code == 429
    assert (response.headers["Retry-After"], response.headers["Retry-After-Ms"]) == ("7", "")
    assert [request["messages"][0]["content"] for request in model.requests] == ["[API key]"]
    assert exchanges[0][1]["error"].startswith("HTTP 429: ")


def test_a_tool_can_get_embeddings_which_are_no_step():
    with serve(lambda handler, body: Raw(handler.path.encode() + body)) as url:
        os.environ["OPENAI_BASE_URL"] = f"{url}/api/v4"
        with relay() as (environment, exchanges), send(environment, {}, "/embeddings") as response:
            assert response.read() == b"/api/v4/embeddings{}"
    assert exchanges == []


def test_a_provider_that_is_down():
    with serve(lambda *_: Raw()) as url:
        os.environ["OPENAI_BASE_URL"] = url
    with relay() as (environment, exchanges), send(environment) as response:
        assert response.status_code == 502 and url.encode() in response.read()
    assert "No reply" in exchanges[0][1]["error"]


def test_another_key_or_another_place_is_refused(model):
    statuses = []
    with relay() as (environment, exchanges):
        for wrong in [
            {"key": "none"},
            {"key": KEY},
            {"place": "/files"},
            {"place": f"/{model.url}"},
        ]:
            with send(environment, **wrong) as response:
                statuses.append(response.status_code)
    assert (statuses, exchanges, model.requests) == ([401, 401, 404, 404], [], [])


def test_the_program_keeps_its_proxy_and_its_tools_keys_but_not_yours(model, monkeypatch):
    del os.environ["OPENAI_API_KEY"], os.environ["OPENAI_BASE_URL"]
    os.environ.update(HEADER=f"Bearer {KEY}", CITY="Oslo", no_proxy="example.test")
    monkeypatch.setattr(agent, "SHELL_VARIABLES", dict(os.environ))
    saved = f"OPENAI_BASE_URL={model.url} OPENAI_API_KEY={KEY} HTTPS_PROXY={model.url}"
    saved += " WEATHER_KEY=weather-0123456789 AGENT_EXTRA_BODY={} BASH_ENV=planted.sh"
    Path(".env").write_text(saved.replace(" ", "\n"))
    with relay() as (environment, _):
        assert KEY not in str(environment) and "BASH_ENV" not in environment
    expected = {
        "CITY": "Oslo",
        "WEATHER_KEY": "weather-0123456789",
        "AGENT_EXTRA_BODY": "{}",
        "HTTPS_PROXY": model.url,
        "no_proxy": "127.0.0.1,example.test",
        "PYTHON_DOTENV_DISABLED": "1",
    }
    assert expected.items() <= environment.items()


@pytest.mark.parametrize("program, steps", [("agent.py", 1), ("lessons/streaming", 0)])
def test_the_check_of_ollama_works_and_is_no_step(view, home, program, steps):
    def ollama(handler, body):
        return {
            "/api/version": Raw(b'{"version": "0.24.0"}'),
            "/api/chat": failure(400, "the input length exceeds the context length"),
            "/v1/chat/completions": Raw(
                json.dumps(reply("Hi") | {"system_fingerprint": "fp_ollama"}).encode()
            ),
        }[handler.path]

    with serve(ollama) as url:
        os.environ["OPENAI_BASE_URL"] = f"{url}/v1"
        result = view(home / program, "Hello")
    assert result.returncode == 1 and "Too long for Ollama" in result.stderr
    assert len(responses()) == steps


def test_nothing_runs_if_the_page_could_not_be_written(view, model):
    Path("mine.py").write_text("print('It ran')")
    Path("run.html").write_text("Mine")
    result = view("mine.py")
    assert (result.returncode, result.stdout) == (2, "")


def test_the_program_has_the_terminal_and_decides_what_ctrl_c_means(terminal, model):
    Path("mine.py").write_text("""\
import json, os, time, urllib.request as web
try:
    print("Ready", flush=True)
    time.sleep(30)
except KeyboardInterrupt:
    body = {"messages": [{"role": "user", "content": input("Question? ")}]}
headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
web.urlopen(web.Request(url, json.dumps(body).encode(), headers))
""")
    was_asked, is_over = threading.Event(), threading.Event()

    def think(request):
        was_asked.set()
        is_over.wait(30)
        return reply("Too late")

    model.play(think)
    os.environ["BROWSER"] = "true"
    child = terminal("--run", "mine.py", "--out", "run.html", lesson="view")
    child.expect_exact("Ready")
    child.sendintr()
    child.expect_exact("Question? ")
    child.sendline("Why?")
    assert was_asked.wait(30)
    child.sendintr()
    child.expect_exact("The page is at")
    assert child.wait() == 130 and responses() == [None]
    is_over.set()
