"""The default budget is large. A server with a small context says so, and is then sent less."""

import json
from pathlib import Path

import pytest
from scripted import call, calling, chunk, failure, reply, stream

import agent
from agent import AgentError
from lessons.chat.refusals import getting_past_refusals
from lessons.compaction import Compactor
from lessons.compaction.summary import REQUEST
from lessons.scripted import ScriptedModel
from lessons.streaming import streamed

REFUSALS = [
    (400, "This model's maximum context length is 8192 tokens."),
    (400, "request (9000 tokens) exceeds the available context size (8192 tokens)"),
    (400, "Your input exceeds the context window of this model."),
    (400, "prompt is too long: 9000 tokens > 8192 maximum"),
    (400, "Range of input length should be [1, 8192]"),
    (400, "The input token count (9000) exceeds the maximum number of tokens allowed (8192)."),
    (400, "Your request exceeded model token limit: 8192"),
    (400, "Prompt 超长"),
    (500, "no user query found in messages"),
    (413, "no"),
]


def reads(count):
    return [calling(call(id=f"c{n}")) for n in range(count)]


def long_results(calls):
    return [json.dumps({"ok": True, "result": each["id"] + "x" * 20_000}) for each in calls]


def serve_a_small_context(model, replies, context, refusal=REFUSALS[0]):
    """Return a list that gains the size of each request that is refused."""
    replies, refused = iter(replies), []

    def respond(request):
        size = len(json.dumps(request["messages"]))
        if size > context:
            refused.append(size)
            return failure(*refusal)
        response = reply("GIST") if request["messages"][-1]["content"] == REQUEST else next(replies)
        return stream(chunk(**response["choices"][0]["message"])) if request["stream"] else response

    model.play(respond)
    return refused


def test_by_default_what_was_just_read_is_still_whole():
    model, messages = ScriptedModel(*reads(12), "Done."), []
    options = dict(messages=messages, run_calls=long_results, max_steps=13)
    agent.run_agent("Go", ask=Compactor(model), **options)
    assert model.messages == messages[:-1]


@pytest.mark.parametrize("refusal", REFUSALS, ids=range(len(REFUSALS)))
def test_each_servers_words_are_understood(model, refusal):
    refused = serve_a_small_context(model, [*reads(2), reply("Done.")], 30_000, refusal)
    assert agent.run_agent("Go", ask=Compactor(agent.connect()), run_calls=long_results) == "Done."
    assert len(refused) == (3 if refusal[0] == 500 else 1), "the SDK tries a 500 three times"


@pytest.mark.parametrize("said", ["Too long for Ollama: no", "HTTP 429: Request too large for m"])
def test_so_are_ollamas_and_a_limit_on_one_request(said):
    model = ScriptedModel(*reads(1), "Done.")

    def ask(messages):
        if len(json.dumps(messages)) > 8000:
            raise AgentError(said)
        return model(messages)

    assert agent.run_agent("Go", ask=Compactor(ask), run_calls=long_results) == "Done."


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("context", [6000, 50_000])
def test_a_small_context_is_learnt_once_and_no_result_is_withheld(model, context, streams):
    refused = serve_a_small_context(model, [*reads(20), reply("Done.")], context)
    ask, messages = getting_past_refusals(Compactor(agent.connect())), []
    if streams:
        ask = streamed(ask, lambda kind, data: None)
    options = dict(messages=messages, run_calls=long_results, max_steps=21)
    assert agent.run_agent("Go", ask=ask, **options) == "Done."
    assert 1 <= len(refused) <= 5 and not any("withheld" in each for each in messages)
    assert ("x" * 20_000 in model.messages[-1]["content"]) == (context == 50_000)


@pytest.mark.parametrize("lesson", ["compaction", "assistant"])
def test_a_long_chat_resumes_on_a_small_context_with_no_flag(model, run, lesson):
    turn = [{"role": "user", "content": "Go on."}, {"role": "assistant", "content": "word " * 400}]
    history = [{"role": "system", "content": "Be brief."}, *turn * 30]
    Path("chat.json").write_text(json.dumps(history))
    serve_a_small_context(model, [reply("fine")], 9000)
    result = run("--quiet", "--history", "chat.json", lesson=lesson, input="hello\n")
    assert (result.returncode, result.stdout) == (0, "fine\n") and "No summary" not in result.stderr
    assert result.stderr.count("Going on with a budget of") == 1
    assert json.loads(Path("chat.json").read_bytes())[:-2] == history


def test_a_question_that_can_never_fit_fails_and_costs_the_chat_nothing(model):
    serve_a_small_context(model, [*reads(1), reply("One."), reply("Two.")], 30_000)
    ask, messages = getting_past_refusals(Compactor(agent.connect())), []
    agent.run_agent("Go", ask=ask, messages=messages, run_calls=long_results)
    with pytest.raises(AgentError, match="(?s)even when compacted.*maximum context length"):
        agent.run_agent("word " * 7000, ask=ask, messages=list(messages))
    assert len(model.requests) < 20

    assert agent.run_agent("And now?", ask=ask, messages=messages) == "Two."
    assert model.messages == messages[:-1]


@pytest.mark.parametrize("said", ["Content Exists Risk", "max_tokens is too large"])
def test_another_refusal_is_not_tried_again(model, said):
    model.play(*reads(1), failure(400, said))
    with pytest.raises(AgentError, match="^HTTP 400"):
        agent.run_agent("Go", ask=Compactor(agent.connect()), run_calls=long_results)
    assert len(model.requests) == 2
