"""Keep a cut from going through the API key. A part of the workspace lesson.

A whole key is hidden when it is printed or saved. Half of one would not be recognised.
"""

import agent


def _key_at_end(text: str) -> int:
    """Count the last characters of the text that could be the first of a key."""
    starts = [key[:size] for key in agent.secret_keys() for size in range(len(key))]
    return max((len(start) for start in starts if text.endswith(start)), default=0)


def _key_at_start(text: str) -> int:
    """Count the first characters of the text that could be the last of a key."""
    ends = [key[skip + 1 :] for key in agent.secret_keys() for skip in range(len(key))]
    return max((len(end) for end in ends if text.startswith(end)), default=0)
