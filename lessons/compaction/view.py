"""Build what is sent from what is kept.

    system, the summary and the carried results, the question, the messages from the cut on

A view holds positions, and no copy of any result. So while it stays the same, a longer history
gives a request that only adds to the last one. And a result that the chat has since withheld
cannot come back through it.
"""

from dataclasses import dataclass, field, replace

import agent
from agent import Json, hide_keys
from lessons._shared.wire.sendable import sendable

_NOTE = " [The rest was left out to fit the context. Ask for a smaller part if you need it.]"


@dataclass(frozen=True)
class View:
    cut: int = 0  # the summary stands for the messages before this one
    summary: str = ""
    carried: dict[int, str] = field(default_factory=dict)  # results before the cut, with labels
    limits: dict[int, int] = field(default_factory=dict)  # the characters to send of a result

    def of(self, messages: list[Json]) -> list[Json]:
        """Return the messages to send. They are copies, in a form that every server takes."""
        later = [self.message(messages, index) for index in range(self.cut, len(messages))]
        if not self.cut:
            return sendable(later)
        opening = [*_system(messages), self._opening(messages)]
        if later and later[0]["role"] != "user":  # the cut falls inside a turn
            opening += _last_question(messages[: self.cut])  # so that is still sent word for word
        return sendable(opening + later, messages)

    def message(self, messages: list[Json], index: int) -> Json:
        if index not in self.limits:
            return messages[index]
        whole = agent.as_text(messages[index]["content"])
        short = hide_keys(whole)[: self.limits[index]] + _NOTE
        return {**messages[index], "content": min(whole, short, key=len)}

    def limiting(self, results: list[int], limit: int) -> "View":
        return replace(self, limits=self.limits | dict.fromkeys(results, limit))

    def _opening(self, messages: list[Json]) -> Json:
        parts = [f"[Summary of the earlier conversation]\n{self.summary}"]
        for index, label in self.carried.items():
            parts.append(f"[{label}]\n{self.message(messages, index)['content']}")
        # Not a system message: it may repeat what a web page said, and must not gain authority.
        return {"role": "user", "content": "\n\n".join(parts)}


def _system(messages: list[Json]) -> list[Json]:
    return [message for message in messages[:1] if message["role"] in ("system", "developer")]


def _last_question(messages: list[Json]) -> list[Json]:
    return [message for message in messages if message["role"] == "user"][-1:]


def fixed_size(messages: list[Json]) -> int:
    """The system prompt and the question always go whole. Only the rest of a budget is room."""
    return size(_system(messages) + _last_question(messages))


def can_cut_before(messages: list[Json], index: int) -> bool:
    """Never between a call and its result, nor between a question and the first reply."""
    after_a_reply = messages[index - 1]["role"] in ("assistant", "tool")
    return after_a_reply and messages[index]["role"] != "tool"


def is_failure(result: Json) -> bool:
    return agent.as_text(result["content"]).startswith('{"ok": false')


def size(value: Json | list[Json]) -> int:
    return len(agent.as_text(value))
