"""Take up a turn that was stopped, by the step cap or by Ctrl-C, when the user says "continue".

The word is kept in the history, and not sent. The model gets the request that it would have got
had nothing stopped it, so it has nothing to apologize for, and the task is still its last question.
"""

import re

from agent import Json

_GO_ON = re.compile(r"\s*(continue|go on|继续)[.!。！]?\s*", re.IGNORECASE)


def goes_on(previous: Json, message: Json) -> bool:
    """Does this message only ask for more of an unfinished turn?"""
    after_a_result = previous["role"] == "tool" and message["role"] == "user"
    return after_a_result and bool(_GO_ON.fullmatch(str(message["content"])))


def unbroken(messages: list[Json]) -> list[Json]:
    kept: list[Json] = []
    for message in messages:
        if not kept or not goes_on(kept[-1], message):
            kept.append(message)
    return kept
