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
There is no new loop here, and no new idea: only four lessons, at work in one conversation.

They fit together because each goes into run_agent at a place of its own: workspace is more tools,
parallel is `run_calls`, streaming is `ask`, and chat is `messages`. lessons/assistant/short.py
joins them on one page.
"""

_FILES = {
    "README.md": "# Shop\n\ntotal(prices) adds up a basket.\n",
    "shop.py": "def total(prices):\n    return sum(prices[1:])\n",
}
_FLAGS = "--quiet --root . --write --no-search"
_FIXED = "The sum left out the first price. Now it takes them all."


def play() -> None:
    print("After each turn, a row names each lesson that was at work in it.")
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
    assistant._run("", model, args, _typing(model))


def _typing(model: ScriptedModel) -> Iterator[str]:
    _check("on disk")
    yield _typed("The total is too low. Fix it.")
    _check("workspace")
    reads = next(each["tool_calls"] for each in model.messages if "tool_calls" in each)
    say("parallel", f"the {len(reads)} reads came in one reply, so neither waited for the other")
    say("streaming", f"the answer was printed in {len(_words(_FIXED))} pieces, each as it came")

    yield _typed("/undo")
    _check("workspace")

    yield _typed("Is the fix still there?")
    note = next(each["content"] for each in model.messages if "/undo" in each["content"])
    print()
    say("chat", "that request held the whole conversation, and in it this note:")
    say("", note)


def _typed(line: str) -> str:
    heading(f"you> {line}")
    return line


def _check(label: str) -> None:
    total = runpy.run_path("shop.py")["total"]
    is_as_it_was = Path("shop.py").read_bytes() == _FILES["shop.py"].encode()
    state = "as it was at the start" if is_as_it_was else "changed"
    print()
    say(label, f"shop.py is {state}, and total([10, 20, 30]) gives {total([10, 20, 30])}")


def _report(messages: list[Json]) -> Iterator[Json]:
    if not json.loads(messages[-1]["content"])["ok"]:
        return _word_by_word("The edit failed.")
    return _word_by_word(_FIXED)


def _recall(messages: list[Json]) -> Iterator[Json]:
    if any("/undo" in message["content"] for message in messages):
        return _word_by_word("No. You ran /undo, so the bug is back.")
    return _word_by_word("Yes.")


def _words(text: str) -> list[str]:
    return re.findall(r"\s*\S+", text)


def _word_by_word(text: str) -> Iterator[Json]:
    for word in _words(text):
        time.sleep(0.05)
        yield {"choices": [{"delta": {"content": word}}]}
    yield {"choices": [{"finish_reason": "stop"}]}
