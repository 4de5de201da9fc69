"""Put a page's paragraph into the system message."""

import agent
from agent import Json


def add_to_prompt(
    messages: list[Json] | None, paragraph: str, opening: str = agent.SYSTEM_PROMPT
) -> list[Json]:
    """Return the caller's own list, or a new one. A new system message starts with `opening`."""
    if messages is None:
        messages = []
    if not messages or messages[0]["role"] != "system":
        messages.insert(0, {"role": "system", "content": opening})

    prompt = messages[0]["content"]
    if paragraph.splitlines()[0] not in prompt:  # at a second turn, it is there already
        messages[0] = {**messages[0], "content": (prompt + "\n\n" + paragraph).strip()}
    return messages
