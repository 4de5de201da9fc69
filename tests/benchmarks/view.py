"""Measure a page against its steps: python tests/benchmarks/view.py (it needs chromium)

Each step of a made-up history reads 2,000 characters. Writing is the whole command, with Python's
start. Opening lasts until the last step is painted. Each is a median of five.
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

from playwright.sync_api import sync_playwright

from lessons.scripted import call

PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def history(steps):
    messages = [{"role": "user", "content": "Read every file."}]
    for number in range(steps):
        reading = call("read", path=f"{number}.py")
        result = json.dumps({"ok": True, "result": f"x = {number:5}\n" * 200})
        messages.append({"role": "assistant", "content": "", "tool_calls": [reading]})
        messages.append({"role": "tool", "tool_call_id": reading["id"], "content": result})
    return messages


def seconds(work):
    return statistics.median(timeit.repeat(work, number=1, repeat=5))


def measure(steps, folder, tab):
    saved, page = Path(folder, "chat.json"), Path(folder, "run.html")
    saved.write_text(json.dumps(history(steps)))

    def write():
        command = [sys.executable, "-m", "lessons.view", saved, "--out", page]
        subprocess.run(command, check=True, capture_output=True)

    def show():
        tab.goto("about:blank")
        tab.goto(f"{page.as_uri()}#{steps}")
        tab.evaluate(PAINTED)

    times = f"written in {seconds(write):.2f} s, opened in {seconds(show):.2f} s"
    print(f"{steps:5} steps: {page.stat().st_size / 1000:6,.0f} kB, {times}")


with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
    for steps in (4, 40, 400, 4000):
        measure(steps, folder, tab)
