"""Record a real run, and play it again with no model.

Problem: a real run needs a key, costs money, and may never go the same way twice.
Idea:    all that the loop knows of the model comes through `ask`. Save the responses, and a
         function that hands them back in order can take the model's place.
Try:     python -m lessons.replay --demo             (no key)
         python -m lessons.replay                    (no key: lists the real runs that ship here)
         python -m lessons.replay repeats --step
         python -m lessons.replay --record run.json "What is 6 * 7?"
Watch:   guess each reply before you press Enter. Then open the file: it holds the `messages`
         list, and the responses that it grew from.

record.py keeps the responses, and Replay, below, hands them back. It also notices when a request
is not the one that was recorded. For that, a recording holds the "tools" and the "messages" as well
as the "responses", and its "ending": the answer, or the error. It is of one question.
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
        self._requests = compare.Requests(self._recording, set(varying))
        self._step = 0

    def __call__(self, messages: list[Json], tools: list[Json] = agent.TOOL_SCHEMAS) -> Json:
        """This method lets the object be called like a function: it is ask(messages)."""
        responses: list[Json] = self._recording["responses"]
        self._step += 1

        # A recorded response is a reply to one request. To any other, it would be a lie.
        if self._step <= len(responses):
            self._requests.require_same(self._step, messages, tools)
            return responses[self._step - 1]

        error = file.no_response(self._recording, self._step)
        if isinstance(error, AgentError):  # it is how this very request ended
            self._requests.require_same(self._step, messages, tools)
        raise error
