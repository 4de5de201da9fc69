"""Decide what to leave out of a history that has passed the budget.

The room is what the system prompt and the question leave of the budget. The newest messages stay
whole, up to a quarter of it. Older results become stubs. When the older part takes more than
another quarter even so, a summary replaces it. That leaves about half the room to grow into, so
the next compaction is many steps away.
"""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import replace

from agent import Json
from lessons._shared.wire.pairing import calls_by_index
from lessons._shared.wire.sendable import STOPPED
from lessons.compaction.view import View, can_cut_before, fixed_size, is_failure, size

STUB = 100  # the characters that stay of an old result
_LEAST_SHARE = 2 * STUB  # and the fewest that are sent of one that the model still needs
_NEWEST = 3  # this many results stay whole if they fit, however much of the room they take


class Choices:
    """The ways to shorten one history. Every number in a list here is a position in it."""

    def __init__(self, messages: list[Json], budget: int) -> None:
        self._messages = messages
        self._budget = budget
        self._quarter = (budget - fixed_size(messages)) / 4
        self._lasting = _lasting_results(messages)
        self._results = [i for i, message in enumerate(messages) if message["role"] == "tool"]
        self._others = [index for index in self._results if index not in self._lasting]

        new_from = _first_unseen(messages)
        self._unseen = [index for index in self._others if index >= new_from]
        self._seen_lasting = [index for index in self._lasting if index < new_from]
        wishes = [*self._newest_results(), *self._newest_quarter()]
        # Where the part that is sent whole may start. The earlier, the better.
        self._starts = [*sorted(index for index in wishes if index < new_from), new_from]

    def cut(self, view: View) -> int:
        """Return how far the summary should reach. That is `view.cut` if stubs will do."""
        for start in self._starts:
            stubbed = self._stubbed(view, start)
            summarized = self._stubbed(replace(view, cut=self._cut_for(view, start)), start)
            if start == self._starts[-1]:  # the last resort: `fitted` will have to share the room
                stubbed = self._with_a_quarter_for(self._unseen, stubbed)
                summarized = replace(summarized, limits=stubbed.limits)

            saving = self._size(stubbed) - self._size(summarized)
            if self._fits(stubbed) and saving <= self._quarter:
                return view.cut
            if self._fits(summarized):
                return summarized.cut
        # Something else fills the budget, such as skills. A summary of little would not help.
        return summarized.cut if saving > self._quarter / 2 else view.cut

    def fitted(self, view: View) -> View:
        """Return the view with as few results shortened as will do. Its summary stays as it is."""
        for start in self._starts:
            stubbed = self._stubbed(view, start)
            if self._fits(stubbed):
                return stubbed

        # Only what the model needs is left. A skill that it has just loaded goes whole, since it
        # cannot ask for a smaller part. Other new results are promised a quarter of the room. The
        # plan and the earlier skills take what they need of the rest, and new results what remains.
        promised = self._with_a_quarter_for(self._unseen, stubbed)
        shared = share(promised, self._seen_lasting, self._fits, _LEAST_SHARE)
        shared = share(shared, self._unseen, self._fits, _LEAST_SHARE)
        if self._fits(shared):
            return shared
        # A reply or a new skill has filled the budget by itself. Cutting the rest will not help.
        return self._with_a_quarter_for(self._seen_lasting, promised)

    def _newest_quarter(self) -> range:
        start = len(self._messages)
        room = self._quarter
        while start and size(self._messages[start - 1]) <= room:
            start -= 1
            room -= size(self._messages[start])
        return range(start, len(self._messages))

    def _newest_results(self) -> list[int]:
        """One that lies behind two quarters of talk is not worth keeping all that talk for."""

        def talk_since(index: int) -> int:
            return size([each for each in self._messages[index:] if each["role"] != "tool"])

        return [i for i in self._results[-_NEWEST:] if talk_since(i) <= 2 * self._quarter]

    def _cut_for(self, view: View, start: int) -> int:
        for index in range(min(start, len(self._messages) - 1), view.cut, -1):
            if can_cut_before(self._messages, index):
                return index
        return view.cut

    def _stubbed(self, view: View, start: int) -> View:
        old = [index for index in self._others if view.cut <= index < start]
        carried = {index: label for index, label in self._lasting.items() if index < view.cut}
        return replace(view, carried=carried, limits=dict.fromkeys(old, STUB))

    def _with_a_quarter_for(self, results: list[int], view: View) -> View:
        def fits(view: View) -> bool:
            sent = [view.message(self._messages, index) for index in results]
            return size(sent) <= self._quarter

        return share(view, results, fits, _LEAST_SHARE)

    def _size(self, view: View) -> int:
        return size(view.of(self._messages))

    def _fits(self, view: View) -> bool:
        return self._size(view) <= self._budget


def share(view: View, results: list[int], fits: Callable[[View], bool], least: int) -> View:
    """Give these results one limit, the highest that fits. So only the long ones lose anything."""

    def too_high(limit: int) -> bool:
        return not fits(view.limiting(results, limit))

    limits = range(least, 10**8)  # a binary search tries only about 27 of them
    how_many_fit = bisect_right(limits, False, key=too_high) if results else 0
    return view.limiting(results, limits[max(how_many_fit - 1, 0)])


def _first_unseen(messages: list[Json]) -> int:
    """The model has read all that came before its last reply. The chat's filler is not one."""
    for index in reversed(range(len(messages))):
        if messages[index]["role"] == "assistant" and messages[index].get("content") != STOPPED:
            return index + 1
    return 0


def _lasting_results(messages: list[Json]) -> dict[int, str]:
    """Find each loaded part of a skill, and the latest plan. The model still needs these."""
    latest: dict[str, int] = {}  # by label, so a newer result takes the place of an older
    for index, whole_call in calls_by_index(messages).items():
        call = whole_call["function"]
        if is_failure(messages[index]):
            continue
        if call["name"] == "load_skill":
            latest[f"The result of load_skill {call['arguments']}"] = index
        if call["name"] == "update_plan":
            latest["The result of update_plan"] = index
    return {index: label for label, index in latest.items()}
