"""Assistant: the other lessons, joined around one loop, fix a bug. Then you take it back."""

import json
import re
import runpy
import time
from collections.abc import Iterator
from pathlib import Path

from agent import Json
from lessons import assistant
from lessons._scenes import heading, say, write_files
from lessons.scripted import ScriptedModel, call

NOTICE = """
There is no new loop here. The two reads ran together (parallel). The edit kept to the folder and
showed its diff (workspace). The answer was printed piece by piece (streaming). The last question
was sent with all that came before it (chat), so the model knew of the /undo.

The files are just more tools. The other three are arguments of run_agent, and
lessons/assistant/short.py shows where each goes in.
"""

_FILES = {
    "README.md": "# Shop\n\ntotal(prices) adds up a basket.\n",
    "shop.py": "def total(prices):\n    return sum(prices[1:])\n",
}
_FLAGS = "--quiet --root . --write --no-search"


def play() -> None:
    write_files(_FILES)
    model = ScriptedModel(
        [call("read_file", path="README.md"), call("read_file", path="shop.py")],
        call("replace_text", path="shop.py", old="prices[1:]", new="prices"),
        _report,
        _recall,
    )
    heading(f"python -m lessons.assistant {_FLAGS}")
    args = assistant._parser().parse_args(_FLAGS.split()[1:])
    args.quiet = True
    args.demo = True
    assistant._run("", model, args, _typing())


def _typing() -> Iterator[str]:
    _check()
    yield _typed("The total is too low. Fix it.")
    _check()
    yield _typed("/undo")
    _check()
    yield _typed("Is the fix still there?")


def _typed(line: str) -> str:
    heading(f"you> {line}")
    return line


def _check() -> None:
    total = runpy.run_path("shop.py")["total"]
    is_as_it_was = Path("shop.py").read_bytes() == _FILES["shop.py"].encode()
    state = "as it was at the start" if is_as_it_was else "changed"
    print()
    say("on disk", f"shop.py is {state}, and total([10, 20, 30]) gives {total([10, 20, 30])}")


def _report(messages: list[Json]) -> Iterator[Json]:
    if not json.loads(messages[-1]["content"])["ok"]:
        return _word_by_word("The edit failed.")
    return _word_by_word("The sum left out the first price. Now it takes them all.")


def _recall(messages: list[Json]) -> Iterator[Json]:
    if any("/undo" in message["content"] for message in messages):
        return _word_by_word("No. You ran /undo, so the bug is back.")
    return _word_by_word("Yes.")


def _word_by_word(text: str) -> Iterator[Json]:
    for word in re.findall(r"\s*\S+", text):
        time.sleep(0.05)
        yield {"choices": [{"delta": {"content": word}}]}
    yield {"choices": [{"finish_reason": "stop"}]}
