"""The practice project's tests mean something, and the page's commands work as they are written."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import PROJECT
from scripted import call, calling, chunk, reply, stream

PAGE = (PROJECT / "docs/first-run.md").read_text("utf-8")

ORDERS = """\
from prices import PRICES

def parse(text):
    cart = {}
    for part in text.split(","):
        count, item = part.split()
        if item not in PRICES:
            raise ValueError(item)
        cart[item] = cart.get(item, 0) + int(count)
    return cart
"""
SHOW_DISCOUNT = 'if discount:\n        lines.append(f"Discount: {as_money(discount)}")\n    '

# For each task, a right change: the file, the old text and the new.
CHANGES = {
    1: [("prices.py", "% 100}", "% 100:02}")],
    2: [
        ("cart.py", "int]) ->", "int], discount=0) ->"),
        ("cart.py", "return sum", "return max(0, -discount + sum"),
        ("cart.py", "items())", "items()))"),
        ("receipt.py", "int]) ->", "int], discount=0) ->"),
        ("receipt.py", "total(cart)", "total(cart, discount)"),
        ("receipt.py", "lines.append", SHOW_DISCOUNT + "lines.append"),
    ],
    3: [("orders.py", "", ORDERS)],
}


def passes(task, changes):
    """Run the task's test on a fresh copy. -S leaves Python only its standard library."""
    for file in PROJECT.glob("docs/practice/*.py"):
        shutil.copy(file, ".")
    for name, old, new in changes:
        text = Path(name).read_text("utf-8") if old else ""
        assert text.count(old) == 1
        Path(name).write_text(text.replace(old, new), "utf-8")
    done = subprocess.run([sys.executable, "-BS", f"check{task}.py"], capture_output=True)
    assert (done.returncode == 0) == (done.stdout.strip() == b"PASSED")
    return done.returncode == 0


@pytest.mark.parametrize("task", CHANGES)
def test_a_task_fails_as_shipped_and_passes_with_its_own_change_alone(task):
    assert f"python check{task}.py" in PAGE
    assert not passes(task, []) and passes(task, CHANGES[task])


@pytest.mark.parametrize("name", ["cart.py", "receipt.py"])
def test_the_second_task_needs_both_files(name):
    assert not passes(2, [change for change in CHANGES[2] if change[0] == name])


def test_the_three_changes_go_together():
    everything = [change for changes in CHANGES.values() for change in changes]
    assert all(passes(task, everything) for task in CHANGES)


def in_either_form(response):
    def respond(request):
        if not request.get("stream"):
            return response | {"usage": response["usage"] | {"total_tokens": 18}}
        message = response["choices"][0]["message"]
        calls = [{"index": 0, **each} for each in message.get("tool_calls", [])]
        return stream(chunk(**message | {"tool_calls": calls}))

    return respond


@pytest.mark.skipif(os.name == "nt", reason="needs sh")
@pytest.mark.parametrize("provider", [0, 1], ids=["Ollama", "DeepSeek"])
def test_the_commands_take_the_solution_through_the_first_task(model, provider):
    *providers, start, copy, task, _, _ = re.findall(r"(?s)```sh\n(.*?)```", PAGE)
    settings, replaced = re.subn(r"http\S+", os.environ.pop("OPENAI_BASE_URL"), providers[provider])
    assert replaced == 1

    clone = Path("my clone")
    shutil.copytree(PROJECT / "docs/practice", clone / "docs/practice")
    shutil.copy(PROJECT / "lessons/check/solution.py", clone / "my_agent.py")
    (clone / ".venv/bin").mkdir(parents=True)
    (clone / ".venv/bin/python").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    (clone / ".venv/bin/python").chmod(0o755)

    [(path, old, new)] = CHANGES[1]
    steps = [("read", {"path": path}), ("edit", {"path": path, "old": old, "new": new})]
    replies = [calling(call(name, json.dumps(arguments), name)) for name, arguments in steps]
    model.play(*map(in_either_form, [*replies, reply("Fixed.")]))
    script = f"{settings}{start}{copy}{task}'{sys.executable}' check1.py"
    options = dict(cwd=clone, env=os.environ | {"HOME": os.getcwd()}, capture_output=True)
    done = subprocess.run(["sh", "-ec", script], input="", text=True, **options)
    assert "Fixed." in done.stdout and done.stdout.endswith("PASSED\n"), done.stderr
    assert new in Path("practice/prices.py").read_text("utf-8")
