"""Compaction: what is sent need not be what is kept.

Try: python -m lessons.compaction.short        (no key)

The loop keeps every message. An `ask` of our own stands between it and the model. Once a request
would pass the budget, it has the model summarise the earlier turns, and sends that in their place.
It then keeps that summary for as long as it can, so that the server's cache stays useful.

Left out, and in the rest of this package: shrinking old results to stubs, one turn that is too long
by itself, keeping the newest results and the plan, a summary that fails, and a chat that is reset.
"""

from collections.abc import Callable
from typing import Any

import agent
from agent import Json
from lessons import scene
from lessons.scripted import ScriptedModel

REQUEST = {"role": "user", "content": "Summarise the conversation so far, briefly."}


def size(messages: list[Json]) -> int:
    return len(agent.as_text(messages))


def compacting(ask: Callable[..., Any], budget: int) -> Callable[[list[Json]], Any]:
    summary: list[Json] = []
    cut = 1  # the summary stands for messages[1:cut]. messages[0] is the system prompt.

    def ask_with_less(messages: list[Json]) -> Any:
        nonlocal summary, cut  # these two last from one request to the next
        system = messages[:1]
        too_long = size(system + summary + messages[cut:]) > budget

        # Cut just before the latest answer. That is never between a call and its result, and
        # user and assistant still take turns after the summary, as some servers insist.
        answers = [index for index, message in enumerate(messages) if _is_answer(message)]
        latest = max(answers, default=0)

        if too_long and cut < latest:
            earlier = system + summary + messages[cut : latest + 1]
            response = ask(earlier + [REQUEST], tools=[])
            text = response["choices"][0]["message"]["content"]
            summary = [{"role": "user", "content": f"[Summary] {text}"}]
            cut = latest

        # This is a new list. `messages` is never changed.
        return ask(system + summary + messages[cut:])

    return ask_with_less


def _is_answer(message: Json) -> bool:
    return message["role"] == "assistant" and not message.get("tool_calls")


# ---- The demo, with a scripted model and a scripted summary ----

NOTICE = """
What is kept only ever grows: it is the `messages` list. What is sent is all that the model reads.
Past the budget, a summary stands for the old turns, and whatever it leaves out is forgotten.

A compaction makes a lot of room at once, so most requests only add to the end of the one before,
which a provider charges less for. `python -m lessons.cache --demo` shows why.
"""


def play() -> None:
    budget = 2000
    model = ScriptedModel(scripted_reply, repeat=True)
    ask = compacting(model, budget)
    messages: list[Json] = []

    print(f"\nThe budget is {budget} characters.\n\n{'':8}{'KEPT':50}SENT")
    for turn in range(1, 8):
        agent.run_agent(f"Question {turn}", ask=ask, messages=messages)
        kept = messages[:-1]  # as it was when the request went
        print(f"Turn {turn}  {_bar(kept):50}{_bar(model.messages)}")

    print(f"\nThe last request:\n\n{'':8}{'KEPT':50}SENT")
    system, *rest = [_row(message) for message in model.messages]
    gap = ["-"] * (len(kept) - len(model.messages))  # so that the two line up at the end
    for message, sent in zip(kept, [system, *gap, *rest], strict=True):
        print(f"{'':8}{_row(message):50}{sent}")


def scripted_reply(messages: list[Json]) -> str:
    if messages[-1] == REQUEST:
        return "We talked at length."
    return f"{messages[-1]['content']} has a long answer." + " It goes on." * 25


def _bar(messages: list[Json]) -> str:
    return f"{size(messages):4} " + "#" * (size(messages) // 80)


def _row(message: Json) -> str:
    return f"{message['role']:10} {message['content'][:30]}"


main = scene("compaction")

if __name__ == "__main__":
    main()
