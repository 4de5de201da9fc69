"""Record a real run, and play it again with no model.

Problem: a real run needs a key, costs money, and may never go the same way twice.
Idea:    all that the loop knows of the model comes through `ask`. Save the responses, and a
         function that hands them back in order can take the model's place.
Try:     python -m lessons.replay                    (no key: lists the real runs that ship here)
         python -m lessons.replay repeats --step
         python -m lessons.replay --record run.json "What is 6 * 7?"
Watch:   guess each reply before you press Enter. Then open the file: it holds the `messages`
         list, and the responses that it grew from.

In short:

    real_ask = agent.connect()
    responses = []  # plain dicts, so json.dumps can save them

    def recording_ask(messages):
        responses.append(real_ask(messages))
        return responses[-1]

    def replaying_ask(messages):
        return responses.pop(0)

    print(agent.run_agent("What is 6 * 7?", ask=recording_ask))
    print(agent.run_agent("What is 6 * 7?", ask=replaying_ask))  # the same, with no request

Replay, below, adds one thing: it notices when a request is not the one that was recorded. For
that, a recording holds the "tools" and the "messages" as well as the "responses", and its
"ending": the answer, or the error. It is of one question, asked with --record.
"""

from collections.abc import Iterable
from pathlib import Path

import agent
from agent import AgentError, Json
from lessons.replay import compare, file

__all__ = ["Replay"]


class Replay:
    """An `ask` for your tests. The model is a recording, and your tools run for real.

        agent.run_agent("What is 6 * 7?", ask=Replay("run.json"))

    Make a new one for each run. It raises AssertionError at the first request that differs.
    `varying` names the tools that never give the same result twice. Any "ok" one will do.
    """

    def __init__(
        self, path: str | Path, *, varying: Iterable[str] = ("get_current_time", "web_search")
    ) -> None:
        self._recording = file.load(Path(path))
        self._varying = set(varying)
        self._step = 0

    def __call__(self, messages: list[Json], tools: list[Json] = agent.TOOL_SCHEMAS) -> Json:
        """This method lets the object be called like a function: it is ask(messages)."""
        responses: list[Json] = self._recording["responses"]
        self._step += 1

        # A recorded response is a reply to one request. To any other, it would be a lie.
        recorded = {"tools": self._recording["tools"], "messages": self._recorded_messages()}
        asked = {"tools": tools, "messages": messages}
        if self._step <= len(responses):
            compare.require_same(self._step, recorded, asked, self._varying)
            return responses[self._step - 1]

        # The recorded run may have ended right here, in an HTTP error or Ctrl-C. So does this one.
        ending = self._recording["ending"]
        if self._step == len(responses) + 1 and ending["status"] in (file.FAILED, file.STOPPED):
            compare.require_same(self._step, recorded, asked, self._varying)
            raise AgentError(ending["text"], ending["status"])

        raise AssertionError(f"Request {self._step} was not recorded: the run ended before it.")

    def _recorded_messages(self) -> list[Json]:
        """The list only ever grows, so each request is the part of it before that step's reply."""
        messages: list[Json] = self._recording["messages"]
        reply_positions = [i for i, each in enumerate(messages) if each["role"] == "assistant"]
        if self._step > len(reply_positions):  # this request got no reply
            return messages
        return messages[: reply_positions[self._step - 1]]
