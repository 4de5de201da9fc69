import json

import pytest
from pydantic import BaseModel, RootModel, field_validator
from scripted import calling, check_alternation, failure, reply

import agent
from agent import AgentError
from lessons.scripted import ScriptedModel, call
from lessons.workflow import ask_for, run_as_workflow


class City(BaseModel):
    name: str
    people: int


GOOD = '{"name": "北京", "people": 42}'
BEIJING = City(name="北京", people=42)


def route(topic, order=None):
    return json.dumps({"topic": topic, "order": order})


def verdict(passed, reason="Because."):
    return json.dumps({"reason": reason, "passed": passed})


@pytest.mark.parametrize(
    "form",
    [
        "{}",
        "```json\n{}\n```",
        "```JSON\r\n{}\r\n```\r\n",
        "```\n{}\n```",
        "```json {}```",
        "Here it is:\n\n```json\n{}\n```\nAnything else?",
        "<think>Hm.</think>\n{}",
        "Here it is: {} Anything else?",
        "Here it is: ```json\n{}\n```",
        "It is `{}` [1].",
        "```json\n{}",
        "~~~json\n{}\n~~~",
        "<answer>{}</answer>",
        "For {{name}} and {{people}}:\n```json\n{}\n```",
    ],
)
def test_a_reply_is_read_wherever_the_json_is(form):
    assert ask_for(City, "Which?", ask=ScriptedModel(form.format(GOOD))) == BEIJING


def test_a_list_is_read_from_prose():
    cities = ask_for(RootModel[list[City]], "Which?", ask=ScriptedModel(f"These: [{GOOD}]."))
    assert cities.root == [BEIJING]


@pytest.mark.parametrize("form", ["{}", "```json\n{}\n```", "So: {}"])
def test_a_real_line_break_in_a_string_is_kept(form):
    model = ScriptedModel(form.format('{\n"name": "a\n\tb",\n"people": 1}'))
    assert ask_for(City, "Which?", ask=model).name == "a\n\tb"


@pytest.mark.parametrize("form", ["{}", "```json\n{}\n```"])
def test_a_fence_inside_a_value_is_kept(form):
    city = City(name=f"a\n```json\n{GOOD}\n```", people=1)
    model = ScriptedModel(form.format(city.model_dump_json(indent=2)))
    assert ask_for(City, "Which?", ask=model) == city


@pytest.mark.parametrize(
    "bad, fault",
    [
        ("It is Beijing.", "the reply: Invalid JSON"),
        ('{"name": "x"}', "people: Field required"),
        ('{"name": "x", "people": "many"}', "people: Input should be a valid integer"),
        (f"[{GOOD}]", "the reply: Input should be an object"),
        (f"```\n{GOOD}\n```\nor\n```\n{GOOD}\n```", "Invalid JSON"),
        ('{"name": "\ud83d", "people": 1}', "the reply"),
        ("[" * 5000, "Invalid JSON"),
        ("```" + "a" * 500_000, "Invalid JSON"),
        (f'{{"name": oops, "twin": {GOOD}}}', "Invalid JSON"),
        (f"Either {GOOD} or {GOOD}", "Invalid JSON"),
    ],
    ids=["prose", "missing", "type", "list", "two", "half an emoji", "deep", "long", "inner", "or"],
)
def test_a_fault_goes_back_in_short_with_the_reply_before_it(bad, fault):
    model = ScriptedModel(bad, GOOD)
    assert ask_for(City, "Which?", ask=model) == BEIJING
    *_, mistake, error = model.messages
    assert mistake["content"] == bad
    assert fault in error["content"] and len(error["content"]) < 150


def test_a_thousand_faults_stay_short_and_a_validator_is_heard():
    class Evens(BaseModel):
        numbers: list[int]

        @field_validator("numbers")
        def all_even(numbers):
            assert all(number % 2 == 0 for number in numbers), "no odd ones"
            return numbers

    model = ScriptedModel(*[json.dumps({"numbers": each}) for each in (["x"] * 1000, [1], [2])])
    assert ask_for(Evens, "Which?", ask=model).numbers == [2]
    first, second = (request["messages"][-1]["content"] for request in model.requests[1:])
    assert "numbers.0" in first and len(first) < 500
    assert "no odd ones" in second


@pytest.mark.parametrize("kind", ["the schema itself", "a misspelled field"])
def test_a_reply_that_would_fit_by_accident_is_sent_back(kind):
    class Book(BaseModel):
        title: str
        year: int | None = None

    bad = Book.model_json_schema() if "schema" in kind else {"title": "Emma", "Year": 1815}
    model = ScriptedModel(json.dumps(bad), '{"title": "Emma", "year": 1815}')
    assert ask_for(Book, "Which?", ask=model) == Book(title="Emma", year=1815)


def test_it_gives_up_after_three_tries():
    model = ScriptedModel('{"name": "x"}', repeat=True)
    with pytest.raises(AgentError, match="(?s)3 tries.*people: Field required"):
        ask_for(City, "Which?", ask=model)
    assert len(model.requests) == 3


def test_the_schema_goes_as_words_and_no_field_is_added_to_the_request(model):
    model.play(reply("Beijing", reasoning_content="Hm."), reply(GOOD))
    assert ask_for(City, "Which?") == BEIJING
    assert [set(request) for request in model.requests] == [{"model", "messages", "stream"}] * 2
    assert json.loads(model.messages[1]["content"].splitlines()[1]) == City.model_json_schema()
    assert model.messages[2]["reasoning_content"] == "Hm."  # DeepSeek wants it back


def test_it_works_after_tool_calls_and_a_retry_keeps_their_results(model):
    model.play(calling(call("calculate", expression="6 * 7")), reply("42"), reply(GOOD))
    assert ask_for(City, "Which?", tools=["calculate"]) == BEIJING
    assert model.results == [{"ok": True, "result": "42"}]
    check_alternation(model.messages)


def test_it_goes_on_from_a_conversation():
    model = ScriptedModel(call("calculate", expression="6 * 7"), "42.", GOOD)
    messages = []
    agent.run_agent("How many?", ask=model, messages=messages)
    assert ask_for(City, "Sum it up.", ask=model, messages=messages) == BEIJING
    assert model.results[0]["result"] == "42" and messages[-1]["content"] == GOOD


def test_a_refused_request_is_not_tried_again(model):
    model.play(failure(401, "bad key"))
    with pytest.raises(AgentError, match="401"):
        ask_for(City, "Which?")
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    "routed, fact",
    [
        (route("delivery", 17), "Tuesday"),
        (route("delivery", 0), "no order 0"),
        (route("returns"), "30 days"),
    ],
)
def test_the_route_picks_the_facts_for_both_the_draft_and_the_check(routed, fact):
    model = ScriptedModel(routed, "A draft.", verdict(True))
    assert run_as_workflow("你好", ask=model) == "A draft."
    _, drafting, checking = (request["messages"][-1]["content"] for request in model.requests)
    assert fact in drafting and "你好" in drafting
    assert fact in checking and "A draft." in checking
    assert [request["tools"] for request in model.requests] == [[], [], []]


@pytest.mark.parametrize("routed", [route("other", 17), route("delivery")])
def test_what_has_no_route_goes_to_a_person(routed):
    with pytest.raises(AgentError, match="A person must answer"):
        run_as_workflow("hi", ask=ScriptedModel(routed))


def test_a_failed_draft_is_written_again_with_the_reason():
    model = ScriptedModel(route("returns"), "One.", verdict(False, "Rude."), "Two.", verdict(True))
    assert run_as_workflow("hi", ask=model) == "Two."
    *_, first, advice = model.requests[3]["messages"]
    assert first["content"] == "One." and "Rude." in advice["content"]
    assert "One." not in agent.as_text(model.messages)


@pytest.mark.parametrize("check", [verdict(False), "Looks fine!", '{"reason": "Fine."}'])
def test_a_draft_that_never_passes_is_not_given_out(check, model, run):
    def answer(request):
        return reply(check if "Draft: " in request["messages"][1]["content"] else "BAD DRAFT")

    model.play(reply(route("returns")), answer)
    result = run("--quiet", "hi", lesson="workflow")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("Error:") and "BAD DRAFT" not in result.stderr


def test_an_empty_message_costs_no_request(model, run):
    assert run(" ", lesson="workflow").returncode == 2 and model.requests == []


def test_the_agent_gets_the_same_facts_and_no_other_tool(model, run):
    calls = [call("look_up_order", number=18), call("read_returns_policy")]
    model.play(calling(*calls), reply("Friday."))
    assert run("--agent", "--quiet", "hi", lesson="workflow").stdout == "Friday.\n"
    assert "order 19" in model.results[0]["result"] and "30 days" in model.results[1]["result"]
    assert len(model.requests[0]["tools"]) == 2
