"""Compaction on one page: python -m lessons.compaction.short        (no key)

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

        # Cut only before a question. That is never between a call and its result.
        question = max(i for i, message in enumerate(messages) if message["role"] == "user")
        too_long = size(system + summary + messages[cut:]) > budget

        if too_long and cut < question:
            response = ask(system + summary + messages[cut:question] + [REQUEST], tools=[])
            text = response["choices"][0]["message"]["content"]
            summary = [
                {"role": "user", "content": f"[Summary of the earlier conversation]\n{text}"},
                {"role": "assistant", "content": "Understood."},
            ]
            cut = question

        # This is a new list. `messages` is never changed.
        return ask(system + summary + messages[cut:])

    return ask_with_less


def scripted_reply(messages: list[Json]) -> str:
    if messages[-1] == REQUEST:
        return "The user asked some questions, and I answered at length."
    return "A long answer. " * 20


def main() -> None:
    budget = 1800
    print(f"The model is scripted, and so is its summary. The budget is {budget} characters.\n")
    model = ScriptedModel(scripted_reply, repeat=True)
    ask = compacting(model, budget)
    messages: list[Json] = []
    for turn in range(1, 9):
        agent.run_agent(f"Question {turn}", ask=ask, messages=messages)
        kept = messages[:-1]  # as it was when the request went
        print(f"Turn {turn}: kept {size(kept):4}, sent {size(model.messages):4}")

    print("\nThe last request:")
    for message in model.messages:
        print(f"  {message['role']:9} {message['content'][:80]!r}")


if __name__ == "__main__":
    main()
