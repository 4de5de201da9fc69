"""Time the checker's stages on our solution: python tests/benchmarks/stage.py 1.1 3.8

Each is set against a bare `import openai` and one request. The two run in turn, nine times, and
the median of the ratios is shown.
"""

import json
import statistics
import subprocess
import sys
import time

from lessons._shared.mock.environment import scripted_environment
from lessons._shared.mock.responses import response_to
from lessons._shared.mock.server import serve
from lessons.check import solution

BARE = """
import openai
openai.OpenAI().chat.completions.create(model="m", messages=[{"role": "user", "content": "Hi"}])
"""


def seconds(*arguments, env=None):
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], env=env, check=True, capture_output=True)
    return time.perf_counter() - start


with serve(lambda _, body: response_to(json.loads(body), "Hello", [], 18)) as url:
    for stage in sys.argv[1:] or ["1.1"]:
        ratios = []
        for _ in range(9):
            bare = seconds("-c", BARE, env=scripted_environment(url))
            graded = seconds("-m", "lessons.check", solution.__file__, "--stage", stage)
            ratios.append(graded / bare)
        print(f"{stage:5}{statistics.median(ratios):.2f} times a bare request")
