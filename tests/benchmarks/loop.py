"""Time whole processes against an instant scripted server: python tests/benchmarks/loop.py

Needs Linux or macOS. Prints medians, and exits 1 if one of them misses its target.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1]))

import agent  # noqa: E402
from tests.support.scripted import Raw, call, calling, reply, serve  # noqa: E402

ROUNDS = 21


def measure(argv, settings, status, folder):
    """Return the seconds and the peak megabytes of one process."""
    started = time.perf_counter()
    quiet = dict.fromkeys(["stdout", "stderr"], subprocess.DEVNULL)
    process = subprocess.Popen([sys.executable, *argv], env=settings, cwd=folder, **quiet)
    _, code, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    assert os.waitstatus_to_exitcode(code) == status, argv
    return seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def compare(steps, folder):
    def respond(_, body):
        step = 1 + sum(m["role"] == "tool" for m in json.loads(body)["messages"])
        response = calling(call(id=f"c{step}")) if step < steps else reply("done")
        return Raw(json.dumps(response).encode())

    with serve(respond) as url:
        settings = {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "scripted-key"}
        bare = [HERE / "bare_loop.py", json.dumps(agent.TOOL_SCHEMAS)]
        ours = ["agent.py", "--quiet", "--max-steps", str(steps), "Count."]
        cases = {"bare loop": (bare, settings, 0), "agent.py --quiet": (ours, settings, 0)}
        if steps == 8:
            cases["--help"] = (["agent.py", "--help"], {}, 0)
            cases["--demo"] = (["agent.py", "--demo"], {}, 0)
            cases["missing key"] = (["agent.py", "hi"], {}, 2)
        rounds = [[measure(*case, folder) for case in cases.values()] for _ in range(ROUNDS + 1)]

    met = True
    medians = [[median(run[i][k] for run in rounds[1:]) for k in (0, 1)] for i in range(len(cases))]
    for name, (seconds, megabytes) in zip(cases, medians, strict=True):
        slower, larger = seconds / medians[0][0], megabytes / medians[0][1]
        met &= max(slower, larger) <= 1.10 if cases[name][1] else slower < 0.25
        figures = f"{seconds:.3f} s ({slower:.2f}x)  {megabytes:5.1f} MB ({larger:.2f}x)"
        print(f"{steps:2} steps  {name:17} {figures}")
    return met


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:  # away from any real .env
        shutil.copy(agent.__file__, folder)
        sys.exit(0 if all([compare(8, folder), compare(80, folder)]) else 1)
