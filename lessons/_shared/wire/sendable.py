"""Turn a history into messages that every server takes. The history itself is not changed."""

import agent
from agent import Json, without_nulls

STOPPED = "[This turn was stopped here, unfinished.]"

# Some servers, Mistral's among them, insist that user and assistant take turns. These fill the gap
# between two roles that may not meet, as after the step cap or after a summary.
_BETWEEN = {
    ("tool", "user"): {"role": "assistant", "content": STOPPED},
    ("user", "user"): {"role": "assistant", "content": "Understood."},
    ("system", "assistant"): {"role": "user", "content": "Hello."},
    ("assistant", "assistant"): {"role": "user", "content": "Go on."},
}


def sendable(messages: list[Json], history: list[Json] | None = None) -> list[Json]:
    """If the messages are only a part of the conversation, `history` is all of it."""
    reasons = any("reasoning_content" in message for message in history or messages)
    view: list[Json] = []
    for message in map(_plain, messages):
        roles = (view[-1]["role"] if view else "", message["role"])
        if roles in _BETWEEN:
            filler = dict(_BETWEEN[roles])
            if reasons and filler["role"] == "assistant":
                filler["reasoning_content"] = ""  # DeepSeek wants it on every reply
            view.append(filler)
        view.append(message)
    return view


def _plain(message: Json) -> Json:
    """Other programs save nulls, empty lists and odd names, each of which some server refuses."""
    plain = without_nulls(message)
    if plain["role"] == "developer":  # OpenAI's newer word
        plain["role"] = "system"

    content = plain.setdefault("content", "")
    if isinstance(content, list) and all(map(_is_text, content)):
        plain["content"] = agent.text_of(plain)

    calls = plain.pop("tool_calls", [])
    if calls:
        # One at a time, so that each keeps its id, which its result has too.
        plain["tool_calls"] = [agent.repair_calls([call], [])[0] for call in calls]
    return plain


def _is_text(part: object) -> bool:
    return isinstance(part, dict) and isinstance(part.get("text"), str)
