"""Compaction: keep every message, but send only what fits in the context window.

Try: python -m lessons.compaction.short        (no key)

The loop keeps every message. An `ask` of our own stands between it and the model, and sends less
once a request would pass the budget. There are two ways, and this page has both.
A turn is a question, and all that follows it up to its answer.

Within one turn, drop the oldest steps. A step is a reply together with the results of its calls:

    kept:  system, question,          call 1, result 1, call 2, result 2, call 3, result 3
    sent:  system, question + a mark,                                     call 3, result 3

Between turns, have the model summarize the earlier ones, and send that in their place. Keep that
summary for as long as you can, so that prompt caching keeps working:

    place: 0       1           2         3           4         5
    kept:  system, question 1, answer 1, question 2, answer 2, question 3
    sent:  system, a summary,                        answer 2, question 3

We remember two things: the summary, and `cut`, the first place that is still sent. Here it is 4.

Left out, and in the rest of this package: shrinking old results to stubs, a summary within a turn,
keeping the plan, a summary that fails, and a chat that is reset. Here, once a turn is too long,
each step drops another and so loses the cache. The package makes a lot of room at once.
"""

from typing import Any

import agent
from agent import Ask, Json
from lessons import demo_of
from lessons.decorator import tool
from lessons.scripted import ScriptedModel, call

REQUEST = {"role": "user", "content": "Summarize the conversation so far, briefly."}


def size(messages: list[Json]) -> int:
    return len(agent.as_text(messages))


def drop_oldest_steps(messages: list[Json], budget: int) -> list[Json]:
    """Return a shorter list. The question and the newest step always stay, even past the budget."""
    asked = max(_places("user", messages))
    steps = [place for place in _places("assistant", messages) if place > asked]

    # Cut only just before a reply. A server refuses a result whose call is missing.
    shorter = messages
    for dropped, start in enumerate(steps[1:], 1):
        if size(shorter) <= budget:
            break
        # With no mark, the model would think that it had not yet done that work. The mark goes on
        # a copy of the question, since some servers refuse two user messages in a row.
        mark = f"[Your first steps are left out: {dropped} of them.]"
        question = {"role": "user", "content": f"{messages[asked]['content']} {mark}"}
        shorter = [*messages[:asked], question, *messages[start:]]
    return shorter


def _places(role: str, messages: list[Json]) -> list[int]:
    return [place for place, message in enumerate(messages) if message["role"] == role]


def compacting(ask: Ask, budget: int) -> Ask:
    summary: list[Json] = []
    cut = 1  # so at first all is sent: messages[0], the system prompt, and messages[1:]

    def ask_with_less(messages: list[Json], **options: Any) -> Any:
        nonlocal summary, cut  # these two last from one request to the next

        # 1. What would we send? This is a new list: `messages` is never changed.
        request = [messages[0], *summary, *messages[cut:]]

        # 2. If that is too long, summarize it, and move the cut up to the latest answer. No call is
        # parted from its result there, and user and assistant still take turns, as servers like.
        latest = _place_of_latest_answer(messages)
        if size(request) > budget and latest > cut:
            finished_turns = [messages[0], *summary, *messages[cut : latest + 1]]
            summary = [_summarize(finished_turns, ask, budget)]
            cut = latest  # so that answer is in the summary, and is still sent as well
            request = [messages[0], *summary, *messages[cut:]]

        # 3. If the present turn is too long by itself, drop its oldest steps.
        return ask(drop_oldest_steps(request, budget), **options)

    return ask_with_less


def _summarize(messages: list[Json], ask: Ask, budget: int) -> Json:
    fitting = drop_oldest_steps(messages, budget)  # the last of these turns may be a long one
    response = ask([*fitting, REQUEST], tools=[])
    text = response["choices"][0]["message"]["content"]
    return {"role": "user", "content": f"[Summary] {text}"}


def _place_of_latest_answer(messages: list[Json]) -> int:
    replies = _places("assistant", messages)
    return max((place for place in replies if not messages[place].get("tool_calls")), default=0)


# ---- The demo, with a scripted model and a scripted summary ----

NOTICE = """
What is kept only ever grows: it is the `messages` list. What is sent is all that the model reads.
Past the budget, old steps are dropped or old turns are summarized, and the model forgets the rest.

In the long turn, each call went together with its result, and a mark says that some are gone.

A summary makes a lot of room at once, so most requests only add to the end of the one before,
which a provider charges less for. `python -m lessons.cache --demo` shows why.
"""

_BUDGET = 2000


def play() -> None:
    print(f"\nThe budget is {_BUDGET} characters.")
    _play_a_long_turn()
    _play_many_turns()


def _play_a_long_turn() -> None:
    @tool
    def read_page(number: int) -> str:
        """Return a page of the book."""
        return f"Page {number}." + " It goes on." * 45

    calls = [call("read_page", number=number) for number in (1, 2, 3, 4)]
    model = ScriptedModel(*calls, "Done.")
    messages: list[Json] = []
    agent.run_agent("Go.", ask=compacting(model, _BUDGET), messages=messages)
    _compare("One long turn. Its last request:", messages[:-1], model.messages)


def _play_many_turns() -> None:
    model = ScriptedModel(scripted_reply, repeat=True)
    ask = compacting(model, _BUDGET)
    messages: list[Json] = []

    print(f"\nMany turns:\n{'':8}{'KEPT':40}SENT")
    for turn in range(1, 8):
        agent.run_agent(f"Question {turn}", ask=ask, messages=messages)
        kept = messages[:-1]  # as it was when the request went
        print(f"Turn {turn}  {_bar(kept):40}{_bar(model.messages)}")
    _compare("The last request:", kept, model.messages)


def _compare(title: str, kept: list[Json], sent: list[Json]) -> None:
    print(f"\n{title}\n{'':2}{'KEPT':40}SENT")
    rows = [_row(message, 47) for message in sent]
    gap = ["-"] * (len(kept) - len(sent))  # so that the two line up at the end
    for message, row in zip(kept, [*rows[:2], *gap, *rows[2:]], strict=True):
        print(f"{'':2}{_row(message, 26):40}{row}")


def scripted_reply(messages: list[Json]) -> str:
    if messages[-1] == REQUEST:
        return "We talked at length."
    return f"{messages[-1]['content']} has a long answer." + " It goes on." * 25


def _bar(messages: list[Json]) -> str:
    return f"{size(messages):4} " + "#" * (size(messages) // 100)


def _row(message: Json, width: int) -> str:
    text = message["content"] or f"calls {message['tool_calls'][0]['function']['name']}"
    return f"{message['role']:10} {text[:width]}"


main = demo_of("compaction")

if __name__ == "__main__":
    main()
