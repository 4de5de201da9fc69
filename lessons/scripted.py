"""Test an agent with no model.

Problem: a test that asks a real model needs a key, costs money, and passes only on some days.
Idea:    to the loop, a model is any function from messages to a response. So write the replies
         down beforehand, and hand them out in order. The loop and your tools still run for real.
Try:     python -m lessons.scripted        (no key)
Watch:   a fixed answer ignores the result. What the tool did shows in the next request.

    model = ScriptedModel(call("calculate", expression="6 * 7"), "It is 42.")
    assert agent.run_agent("What is 6 * 7?", ask=model) == "It is 42."
    assert model.results == [{"ok": True, "result": "42"}]

Left out: whether a real model would choose those calls. The evals lesson measures that.
"""

import argparse
import json
from typing import Any

import agent
from agent import Json
from lessons._shared.mock.responses import call, response

__all__ = ["ScriptedModel", "call"]


class ScriptedModel:
    """An `ask` that gives its replies in order. With `repeat`, it keeps giving the last one.

    A reply is a text (the answer), a call, a list of calls, or a whole response.
    It may also be a function, which gets the messages and returns one of those.
    To test a budget, give a `usage`, such as {"prompt_tokens": 900, "completion_tokens": 100}.
    Each response that is made here then has that count.
    """

    def __init__(self, *replies: Any, repeat: bool = False, usage: Json | None = None) -> None:
        self.requests: list[Json] = []  # each has "messages", and any options such as "tools"
        self._replies = replies
        self._repeat = repeat
        self._usage = usage

    def __call__(self, messages: list[Json], **options: Any) -> Any:
        """This method lets the object be called like a function: it is ask(messages)."""
        step = len(self.requests)
        self.requests.append({"messages": list(messages), **options})
        if step >= len(self._replies) and not self._repeat:
            raise AssertionError(f"The script has no reply to request {step + 1}.")

        reply = self._replies[min(step, len(self._replies) - 1)]
        if callable(reply):
            reply = reply(messages)
        return _as_response(reply, self._usage)

    @property
    def messages(self) -> list[Json]:
        """The messages of the last request."""
        return list(self.requests[-1]["messages"])

    @property
    def results(self) -> list[Any]:
        """The tool results in the last request, read back from JSON."""
        return [json.loads(each["content"]) for each in self.messages if each["role"] == "tool"]


def _as_response(reply: Any, usage: Json | None) -> Any:
    """Wrap a reply as a server does: {"choices": [{"message": {"role": "assistant", ...}}]}"""
    if isinstance(reply, str):
        whole = response(reply)
    elif isinstance(reply, list):
        whole = response("", reply)
    elif isinstance(reply, dict) and "function" in reply:
        whole = response("", [reply])
    else:
        return reply
    return whole | {"usage": usage} if usage else whole


def _try_it() -> None:
    print("The model is scripted: it calls calculate, and then answers, whatever it is sent.\n")
    for expression in ("6 * 7", "6 / 0"):
        model = ScriptedModel(call("calculate", expression=expression), "It is 42.")
        answer = agent.run_agent(f"What is {expression}?", ask=model)
        print(f"What is {expression}?")
        print(f"  the answer:    {answer}")
        print(f"  model.results:\n    {model.results}\n")
    print("What to notice: the answer is the same both times, so a test of it would prove little.")
    print("Check what the model was sent. That part is the work of your own code.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Run the loop against a scripted model.")
    parser.add_argument("--demo", action="store_true", help="the same as no flag")
    parser.parse_args()
    _try_it()
