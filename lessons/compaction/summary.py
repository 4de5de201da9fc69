"""Have the model summarize the older messages, in requests that keep to the budget too."""

from dataclasses import replace

import agent
from agent import AgentError, Ask, Json
from lessons.compaction.choices import STUB, share
from lessons.compaction.view import View, can_cut_before, fixed_size, size

REQUEST = (
    "Summarize the conversation so far, briefly, for your own later use. Keep the facts, numbers, "
    "names, file paths, URLs, decisions and open tasks. Call no tool. Reply with the summary alone."
)
_QUESTION = {"role": "user", "content": REQUEST}


def extended(view: View, messages: list[Json], goal: int, ask: Ask, budget: int) -> View:
    """Make one request, and return a view whose summary reaches `goal`, or is nearer to it."""
    end = _end_of_batch(view, messages, goal, budget)
    older = [*messages[:end], _QUESTION]

    def fits(view: View) -> bool:
        return size(view.of(older)) <= budget

    shortened = view
    if not fits(view):
        results = [index for index in range(view.cut, end) if messages[index]["role"] == "tool"]
        shortened = share(view, [*view.carried, *results], fits, STUB)
    request = shortened.of(older)

    # The one loop serves here too: it refuses a summary that is empty or truncated.
    text = agent.run_agent(REQUEST, messages=request[:-1], ask=ask, run_calls=_refuse_calls)
    longest = max((budget - fixed_size(messages)) // 4, 400)
    return replace(view, cut=end, summary=agent.cut(text, longest))


def _end_of_batch(view: View, messages: list[Json], goal: int, budget: int) -> int:
    """A resumed chat may be too long for one request. Take whole turns if any fit, or steps."""
    opening = view.of(messages[: view.cut + 1])[:-1]
    # A tenth of the budget at least, or a long opening would cost a request for each step.
    room = max(budget - size([*opening, _QUESTION]), budget // 10)
    ends: list[int] = []
    for end in range(view.cut + 1, goal + 1):
        room -= size([view.message(messages, end - 1)])
        if room < 0 and ends:
            ends_of_turns = [index for index in ends if messages[index]["role"] == "user"]
            return (ends_of_turns or ends)[-1]
        if can_cut_before(messages, end):
            ends.append(end)
    return goal


def _refuse_calls(calls: list[Json]) -> list[str]:
    raise AgentError("The model called a tool instead of writing one.")
