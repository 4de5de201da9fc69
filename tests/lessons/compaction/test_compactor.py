import json
import re
from pathlib import Path

import pytest
from scripted import call, calling, failure, reply

import agent
from lessons.chat import file
from lessons.chat.refusals import getting_past_refusals
from lessons.compaction import Compactor
from lessons.compaction.summary import REQUEST


def is_summary(request):
    return request["messages"][-1]["content"] == REQUEST


def play(model, summary):
    def respond(request):
        if "tools" not in request:
            return summary
        return calling() if request["messages"][-1]["role"] == "user" else reply("answer " * 20)

    model.play(respond)


def talk(ask, messages, turns):
    for number in range(turns):
        agent.run_agent(f"question {number}", ask=ask, messages=messages)
    return messages


def summaries(model):
    return [json.dumps(r["messages"]) for r in model.requests if "tools" not in r]


def test_within_the_budget_nothing_changes(model):
    play(model, reply("GIST"))
    assert talk(Compactor(agent.connect()), [], 3)[:-1] == model.messages and not summaries(model)


@pytest.mark.parametrize("budget", [1200, 2500])
def test_older_turns_are_summarized_once_and_the_list_stays_whole(model, budget):
    play(model, reply("GIST"))
    messages = talk(Compactor(agent.connect(), budget), [], 9)
    system, summary, _, *kept = model.messages
    assert len(messages) == 1 + 9 * 4 and system == messages[0] and "GIST" in summary["content"]
    assert kept == messages[-len(kept) - 1 : -1] and kept[0]["role"] == "user"
    assert len(json.dumps(model.messages)) <= budget
    everything = "".join(summaries(model)) + json.dumps(kept)
    assert [everything.count(f"question {n}") for n in range(9)] == [1] * 9
    assert all("GIST" in request for request in summaries(model)[1:])


@pytest.mark.parametrize("bad", [failure(400, "no"), reply(""), reply("GI", "length"), calling()])
def test_a_failed_summary_loses_nothing(model, capsys, bad):
    play(model, bad)
    assert talk(Compactor(agent.connect(), 1), [], 3)[:-1] == model.messages
    assert len(summaries(model)) == capsys.readouterr().err.count("No summary") == 2


def test_a_long_resumed_chat_is_summarized_in_pieces(model):
    play(model, reply("GIST"))
    ask = agent.connect()
    talk(Compactor(ask, 2000), talk(ask, [], 20), 1)
    assert len(summaries(model)) > 3 and max(map(len, summaries(model))) < 3000


def test_the_command_saves_everything_and_reset_drops_the_summary(model, run):
    play(model, reply("GIST"))
    flags = ["--budget", "900", "--history", "chat.json"]
    assert "Compacted" in run(*flags, lesson="compaction", input="a\nb\nc\n").stderr
    assert len(json.loads(Path("chat.json").read_bytes())) == 13
    run(*flags, lesson="compaction", input="d\n/reset\ne\n")
    assert "GIST" not in json.dumps(model.messages)


def test_a_summary_request_only_adds_to_what_the_server_has_read(model):
    model.play(lambda request: reply("GIST" if is_summary(request) else "answer " * 100))
    talk(Compactor(agent.connect(), 4000), [], 7)
    [at] = [n for n, request in enumerate(model.requests) if is_summary(request)]
    before, summary, after = model.requests[at - 1 : at + 2]
    older = summary["messages"][:-1]
    assert summary["tools"] == before["tools"] and older == before["messages"][: len(older)]
    assert "GIST" in after["messages"][1]["content"]


def test_a_summary_that_fails_in_a_long_turn_is_tried_again_later(model, capsys):
    def respond(request):
        if not is_summary(request):
            return calling()
        return failure(400, "no") if len(model.requests) < 15 else reply("GIST")

    model.play(respond)
    with pytest.raises(agent.AgentError, match="No answer"):
        agent.run_agent("Go", ask=Compactor(agent.connect(), 2000), max_steps=22)
    assert capsys.readouterr().err.count("No summary") == 1
    assert len(json.dumps(model.messages)) <= 2000


@pytest.mark.parametrize("lesson", ["compaction", "assistant"])
def test_under_quiet_one_line_tells_of_a_compaction(model, run, lesson):
    model.play(lambda request: reply("GIST" if is_summary(request) else "answer " * 100))
    result = run("--quiet", "--budget", "4000", lesson=lesson, input="go on\n" * 7)
    said = re.sub(r"\[\d+ tokens in.*\n", "", result.stderr)
    assert re.fullmatch(r"Compacted: [\d,]+ characters to [\d,]+\.\n", said)
    assert "Compacted" not in result.stdout


def test_another_program_gets_no_such_line(model, capsys):
    play(model, reply("GIST"))
    talk(Compactor(agent.connect(), 1200), [], 5)
    assert summaries(model) and capsys.readouterr() == ("", "")


def resume_a_long_chat(run, lesson, questions):
    """The result of turn 3 holds the word 666."""
    messages = [{"role": "system", "content": "Be brief."}]
    for n in range(30):
        messages += [
            {"role": "user", "content": f"question {n}"},
            {"role": "assistant", "content": "", "tool_calls": [call(id=f"old{n}")]},
            {"role": "tool", "tool_call_id": f"old{n}", "content": "666" if n == 3 else "42"},
            {"role": "assistant", "content": "answer " * 30},
        ]
    file.save(Path("chat.json"), messages)
    flags = ["--quiet", "--budget", "5000", "--history", "chat.json"]
    return run(*flags, lesson=lesson, input=questions)


def holds(word, request):
    return any(word in message["content"] for message in request["messages"])


@pytest.mark.parametrize("lesson", ["compaction", "assistant"])
def test_a_refused_question_does_not_cost_the_summary(model, run, lesson):
    def respond(request):
        if holds("rude", request):
            return failure(400, "Content Exists Risk")
        return reply("GIST" if is_summary(request) else "fine")

    model.play(respond)
    result = resume_a_long_chat(run, lesson, "hello\nrude\nhello again\n")
    assert result.stdout == "fine\n" * 2 and "Exists Risk" in result.stderr
    kinds = [is_summary(request) for request in model.requests]
    first_answer = kinds.index(False)
    assert first_answer > 2 and not any(kinds[first_answer:]) and len(kinds) <= first_answer + 6
    assert holds("GIST", model.requests[-1]) and model.results[-1] == 42


def test_a_result_that_a_summary_request_is_refused_for_is_withheld(model, run):
    def respond(request):
        if holds("666", request):
            return failure(400, "Content Exists Risk")
        return reply("GIST" if is_summary(request) else "fine")

    model.play(respond)
    assert resume_a_long_chat(run, "compaction", "hello\n").stdout == "fine\n"
    assert len(json.dumps(model.messages)) <= 5000

    model.play(respond)
    flags = ["--quiet", "--budget", "5000", "--history", "chat.json"]
    assert run(*flags, lesson="compaction", input="resumed\n").stdout == "fine\n"
    assert summaries(model) and not any(holds("666", request) for request in model.requests)


def test_a_withheld_plan_is_not_carried_and_not_summarized(model):
    agent.TOOL_FUNCTIONS["update_plan"] = lambda: "plan 666"
    agent.TOOL_SCHEMAS.append({"type": "function", "function": {"name": "update_plan"}})

    def respond(request):
        if holds("tomorrow", request) and holds("666", request):
            return failure(400, "Content Exists Risk")
        return reply("GIST" if is_summary(request) else "answer " * 100)

    model.play(calling(call("update_plan", "{}")), respond)
    ask = getting_past_refusals(Compactor(agent.connect(), 3000))
    messages = talk(ask, [], 6)
    assert "GIST" in model.messages[1]["content"] and "plan 666" in model.messages[1]["content"]
    agent.run_agent("tomorrow", ask=ask, messages=messages)

    model.play(respond)
    talk(ask, messages, 6)
    assert any(map(is_summary, model.requests))
    assert not any(holds("666", request) for request in model.requests)


def test_every_reply_after_a_summary_has_the_field_that_a_thinking_model_wants(model):
    model.play(reply("answer " * 100, reasoning_content="hm"))
    talk(Compactor(agent.connect(), 1500), [], 5)
    sent = [message for request in model.requests for message in request["messages"]]
    replies = [message for message in sent if message["role"] == "assistant"]
    assert "Understood." in json.dumps(replies)
    assert all("reasoning_content" in message for message in replies)


def test_another_programs_history_is_compacted_and_keeps_its_prompt(model):
    messages = [{"role": "developer", "content": "Be brief."}]
    for n in range(20):
        parts = [{"type": "text", "text": "word " * 60}]
        messages += [
            {"role": "user", "content": parts},
            {"role": "assistant", "content": None, "tool_calls": [call(id=f"old{n}")]},
            {"role": "tool", "tool_call_id": f"old{n}", "content": parts},
            {"role": "assistant", "tool_calls": None, "content": "fine"},
        ]
    model.play(reply("GIST"))
    talk(Compactor(agent.connect(), 4000), messages, 1)
    assert model.messages[0] == {"role": "system", "content": "Be brief."}
    assert "GIST" in model.messages[1]["content"] and len(json.dumps(model.messages)) <= 4000


def test_a_question_that_is_edited_in_place_is_summarized_again(model):
    model.play(lambda request: reply(f"GIST {holds('edited', request)} " + "word " * 60))
    ask = Compactor(agent.connect(), 2500)
    messages = talk(ask, [], 8)
    messages[3]["content"] = "edited"
    asked = len(model.requests)
    talk(ask, messages, 1)
    assert any(is_summary(each) and holds("edited", each) for each in model.requests[asked:])
