"""Read the YAML at the start of a SKILL.md, as people really write it."""

import re
import sys
from contextlib import suppress

from agent import AgentError


def front_matter(text: str) -> dict[str, str]:
    """Return the fields that are text, each as one line."""
    try:
        import yaml
    except ImportError:
        raise AgentError(f"Skills need: {sys.executable} -m pip install PyYAML", 2) from None

    found = re.match(r"(?ms)\s*--- *\n(.*?)^--- *$", text)
    if not found:
        raise ValueError("it must start with front matter, between two lines of ---")

    # In YAML, "Use when: asked" is an error, and "the #ops room" ends at the #. But any text is
    # allowed on a line of its own, below `key: >`. Move the description there, or else all values.
    for keys in ("description", r"[\w-]+"):
        source = re.sub(rf"""(?m)^({keys}): +(?=[^\s"'|>#])""", r"\1: >\n ", found[1])
        with suppress(yaml.YAMLError, RecursionError, AttributeError):
            fields = yaml.load(source, yaml.BaseLoader).items()  # no code runs; `no` is not False
            return {key: " ".join(value.split()) for key, value in fields if isinstance(value, str)}
    raise ValueError("its front matter must be YAML, with a line `description: when to use it`")
