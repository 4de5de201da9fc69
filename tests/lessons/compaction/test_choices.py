"""What is left out, and what never is. The model is scripted, and in this process."""

import copy
import json
import random

import pytest
from benchmarks import cost
from scripted import check_alternation, check_history

import agent
from lessons import plan, skills
from lessons._shared.wire.sendable import sendable
from lessons.compaction import Compactor
from lessons.compaction.summary import REQUEST
from lessons.compaction.view import size
from lessons.decorator import tool
from lessons.scripted import ScriptedModel, call

NOTE = "The rest was left out"


def read(length, name="read_file", letter="x", **arguments):
    return call(name, length=length, letter=letter, **arguments)


def run_calls(calls):
    """Each result starts with its call's id, so that no two are alike."""
    for each in calls:
        wanted = json.loads(each["function"]["arguments"])
        text = each["id"] + wanted["letter"] * wanted["length"]
        yield json.dumps({"ok": wanted.get("ok", True), "result": text}, ensure_ascii=False)


class Chat:
    """Records the history and the request at each step. Summary requests are kept apart."""

    def __init__(self, budget=60_000, summary="GIST"):
        self.messages, self.steps, self.summaries = [], [], []
        self.summary = summary
        self.compactor = Compactor(ScriptedModel(self.respond, repeat=True), budget)

    def respond(self, sent):
        if sent[-1]["content"] == REQUEST:
            self.summaries.append(list(sent))
            return self.summary
        self.steps.append((list(self.messages), sent))
        return next(self.replies)

    def ask(self, messages):
        before = copy.deepcopy(messages[-12:]), list(messages)
        response = self.compactor(messages)
        assert (messages[-12:], messages) == before
        return response

    def turn(self, question, *replies, max_steps=999):
        self.replies = iter([*replies, "Done."])
        options = dict(messages=self.messages, ask=self.ask, run_calls=run_calls)
        agent.run_agent(question, max_steps=max_steps, **options)

    @property
    def requests(self):
        return [sent for _, sent in self.steps] + self.summaries


def results(messages):
    return [message["content"] for message in messages if message["role"] == "tool"]


def is_in(text, sent):
    return any(text in message["content"] for message in sent)


@pytest.mark.parametrize(
    "task",
    [cost.TASKS[0], cost.Task("a chat", 4, turns=12)],
    ids=lambda task: task.name,
)
def test_the_benchmarks_targets_hold(task):
    assert cost.main([task]) == 0


def test_the_benchmark_fails_on_a_missed_target(capsys):
    assert cost.main([cost.Task("short", 3)]) == 1
    assert "Missed: a lower cost, five whole on average" in capsys.readouterr().out


def test_new_results_share_the_room_and_a_short_one_loses_nothing():
    chat = Chat()
    chat.turn("Go", [*[read(17_000) for _ in range(4)], read(3000)], read(10))
    kept, sent = chat.steps[1]
    *long, short = results(sent)
    assert size(sent) <= 60_000 and short == results(kept)[-1]
    assert all(13_000 < len(result) < 17_000 and NOTE in result for result in long)

    kept, sent = chat.steps[2]
    assert results(sent)[-3:] == results(kept)[-3:]


def test_results_that_the_cap_left_unread_are_still_new():
    chat = Chat()
    with pytest.raises(agent.AgentError):
        chat.turn("Go", [read(17_000) for _ in range(4)], max_steps=1)
    chat.turn("Go on")
    assert min(map(len, results(chat.steps[-1][1]))) > 13_000


def test_the_question_the_latest_plan_and_the_skills_outlast_a_long_turn_and_more_turns():
    chat = Chat(20_000)
    opening = [
        [read(3000, "load_skill", start=0), read(4000)],
        read(2000, "load_skill", start=3000),
        read(300, "update_plan"),
        read(400, "update_plan"),
        read(10, "update_plan", ok=False),
    ]
    chat.turn("The question", *opening, *[read(500) for _ in range(100)])
    assert all(is_in("The question", sent) for sent in chat.requests)
    for _ in range(5):
        chat.turn("word " * 800, read(4000))

    first_part, _, second_part, old_plan, plan = results(chat.messages)[:5]
    for _, sent in chat.steps[5:]:
        assert all(is_in(text, sent) for text in [first_part, second_part, plan])
    assert not is_in(old_plan, chat.steps[-1][1]) and max(map(size, chat.requests)) <= 20_000


def test_a_skill_comes_before_long_new_results_and_is_kept_once():
    chat = Chat()
    chat.turn("Go", *[read(25_000, "load_skill") for _ in range(3)], [read(30_000), read(30_000)])
    kept, sent = chat.steps[-1]
    assert size(sent) <= 60_000 and is_in(results(kept)[2], sent)
    assert min(map(len, results(sent)[-2:])) > 14_000


def test_skills_that_pass_the_budget_are_shortened_and_the_plan_is_not():
    chat = Chat()
    skills = [read(19_000, "load_skill", start=n) for n in range(5)]
    chat.turn("Go", read(500, "update_plan"), *skills, read(4000))
    kept, sent = chat.steps[-1]
    plan, *skills, newest = results(kept)
    assert is_in(plan, sent) and is_in(newest, sent) and max(map(size, chat.requests)) <= 60_000
    assert all(is_in(skill[:9000], sent) for skill in skills)


@pytest.mark.parametrize("budget", [10_000, 60_000])
def test_every_part_of_a_long_skill_arrives_whole(budget):
    chat = Chat(budget)
    chat.turn("Go", *[read(20_000, "load_skill", start=n) for n in range(6)])
    assert all(results(sent)[-1] == results(kept)[-1] for kept, sent in chat.steps[1:])
    assert max(map(size, chat.requests)) <= max(budget, 26_000)


def test_skills_that_fill_the_budget_do_not_cost_a_summary_at_each_step():
    chat = Chat()
    skills = [read(20_000, "load_skill", start=n) for n in range(4)]
    chat.turn("Go", *skills, *[read(4000) for _ in range(10)])
    assert len(chat.summaries) <= 1 and max(map(size, chat.requests)) <= 60_000


@pytest.mark.parametrize("prompt", [55_000, 133_000])
def test_a_prompt_that_fills_the_budget_is_pointed_out_once_and_costs_no_summary(capsys, prompt):
    chat = Chat()
    chat.messages.append({"role": "system", "content": "s" * prompt})
    chat.turn("Go", *[read(4000) for _ in range(7)])
    assert not chat.summaries and all(sent == kept for kept, sent in chat.steps)

    chat.turn("More", *[read(4000) for _ in range(60)])
    assert len(chat.summaries) <= 2 and max(map(size, chat.requests)) <= 2 * prompt + 200
    assert capsys.readouterr().err.count("the system prompt and the question take") == 1


def test_a_prompt_that_leaves_some_room_keeps_to_the_budget_with_few_summaries(capsys):
    chat = Chat()
    chat.messages.append({"role": "system", "content": "s" * 45_000})
    chat.turn("Go", *[read(2000) for _ in range(40)])
    assert len(chat.summaries) <= 4 and max(map(size, chat.requests)) <= 60_000
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("task", ["Look around", "Question 0"])
def test_subagents_behind_the_same_compactor_leave_their_parent_as_it_was(task):
    def parents_requests(subagents):
        chat = Chat(8000)
        for number in range(10):
            chat.turn(f"Question {number}", "answer " * 300)
            counts = len(chat.steps), len(chat.summaries)
            for _ in range(subagents):
                chat.replies = iter([*[read(3000) for _ in range(14)], "Found."])
                messages = [{"role": "system", "content": "You are a subagent."}]
                options = dict(ask=chat.compactor, run_calls=run_calls, max_steps=20)
                agent.run_agent(task, messages=messages, **options)
            del chat.steps[counts[0] :], chat.summaries[counts[1] :]
        assert chat.summaries
        return chat.requests

    assert parents_requests(5) == parents_requests(0)


def test_a_question_past_the_budget_goes_whole_and_does_not_starve_the_model():
    chat = Chat()
    chat.turn("q" * 70_000, read(4000))
    kept, sent = chat.steps[-1]
    assert sent == kept and not chat.summaries


def test_long_arguments_and_a_long_summary_do_not_stay_in_the_way():
    chat = Chat(summary="gist " * 20_000)
    chat.turn("Go", *[read(10, "write_file", content="y" * 20_000) for _ in range(8)])
    assert chat.summaries and max(map(size, chat.requests)) <= 60_000


def random_reply(rng, budget):
    def one():
        name = rng.choices(["read_file", "update_plan", "load_skill"], [20, 2, 1])[0]
        if name == "read_file":
            return read(int(budget * rng.random() ** 6), letter=rng.choice('x"字\n'))
        return read(budget // 40, name, start=rng.randrange(3))

    return [one() for _ in range(rng.choice([1, 1, 1, 2, 5]))]


@pytest.mark.parametrize("seed", range(5))
def test_any_chat_keeps_the_promises(seed):
    rng = random.Random(seed)
    budget = rng.choice([8000, 20_000])
    chat = Chat(budget, "gist " * rng.randrange(1, 200))
    for number in range(7):
        replies = [random_reply(rng, budget) for _ in range(rng.choice([0, 1, 3, 12]))]
        question = f"Question {number}" + "?" * rng.randrange(budget // 5)
        if replies and rng.random() < 0.2:
            with pytest.raises(agent.AgentError, match="No answer"):
                chat.turn(question, *replies, max_steps=len(replies))
        else:
            chat.turn(question, *replies)

    assert NOTE not in json.dumps(chat.messages) and "gist" not in json.dumps(chat.messages)
    for sent in chat.requests:
        check_history(sent)
        check_alternation(sent)
        assert size(sent) <= budget

    last_kept, last_sent = [], []
    for kept, sent in chat.steps:
        added = sendable(kept)[len(sendable(last_kept)) :]
        if size(last_sent + added) <= budget:
            assert sent == last_sent + added, "between compactions, a request only grows"
        for new in results(added):
            assert is_in(new[:200], sent), "a result is no stub until it has been seen"
        assert [m for m in kept if m["role"] == "user"][-1] in sent
        assert all(is_in(result, sent) for result in lasting(kept))
        last_kept, last_sent = kept, sent


def lasting(messages):
    calls = [each["function"] for message in messages for each in message.get("tool_calls", [])]
    latest = {}
    for function, result in zip(calls, results(messages), strict=True):
        if function["name"] != "read_file":
            latest[function["name"] == "update_plan" or function["arguments"]] = result
    return latest.values()


def test_the_real_plan_and_skill_tools_are_the_ones_that_last(tmp_path):
    pytest.importorskip("yaml")
    (tmp_path / "SKILL.md").write_text("---\nname: tidy\ndescription: Tidy\n---\n" + "Fold. " * 99)
    skills.register([tmp_path])
    tool(plan.update_plan)
    replies = iter(
        [
            call("load_skill", name="tidy"),
            call("update_plan", steps=[{"text": "Count. " * 25, "status": "doing"}]),
            *[call("calculate", expression="9**200") for _ in range(18)],
            "Done.",
        ]
    )
    model = ScriptedModel(
        lambda sent: "GIST" if sent[-1]["content"] == REQUEST else next(replies), repeat=True
    )
    agent.run_agent("Go", ask=Compactor(model, 6000), max_steps=30)
    opening = model.messages[1]["content"]
    assert "GIST" in opening and "Fold. " * 99 in opening and "[>] " + "Count. " * 24 in opening
