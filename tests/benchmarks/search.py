"""Time the workspace's search against `grep -r`, and its diff as the input grows.

    python tests/benchmarks/search.py [FOLDER]

The default folder is this Python's site-packages. Each time is the best of three, so the files are
in the system's cache. The patterns are rare: a search that stopped at its limit would be unfair.
"""

import subprocess
import sys
import sysconfig
import timeit
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from lessons.workspace.diff import make_diff
from lessons.workspace.fence import Fence
from lessons.workspace.search import Search

PATTERNS = ["def safe_load_all", r"class \w+Timeout\w*\(", "(?i)levenshtein", "zebra|giraffe"]
TARGET = 10


def seconds(action):
    return min(timeit.repeat(action, number=1, repeat=3))


def compare(folder):
    sizes = [path.stat().st_size for path in folder.rglob("*") if path.is_file()]
    print(f"{len(sizes)} files, {sum(sizes) / 1e6:.0f} MB. The target is {TARGET} times grep.")
    search = Search(Fence(folder, deny=["*.pem"])).search_files
    worst = 0
    for pattern in PATTERNS:
        flags = "-rnIEi" if pattern.startswith("(?i)") else "-rnIE"
        command = ["grep", flags, pattern.removeprefix("(?i)"), folder]
        grep = partial(subprocess.run, command, capture_output=True)
        rows = search(pattern).split("\n")
        assert not any(row.startswith(("[cut", "[stopped")) for row in rows), rows[-1]
        found = sum(not row.startswith("[") for row in rows)
        expected = grep().stdout.count(b"\n")

        ours, theirs = seconds(partial(search, pattern)), seconds(grep)
        worst = max(worst, ours / theirs)
        times = f"{ours:.2f} s, grep {theirs:.2f} s: {ours / theirs:.1f} times"
        print(f"  {pattern:24} {times}; {found} lines, grep {expected}")
    return worst


def time_diffs():
    print("A diff in which every second line is changed:")
    for count in (1000, 10_000, 100_000):
        old = b"".join(b"%d\n" % number for number in range(count))
        new = b"".join(b"%d\n" % (number if number % 2 else -number - 1) for number in range(count))
        print(f"  {count:7} lines  {seconds(partial(make_diff, 'a', old, new, 60)):.2f} s")


if __name__ == "__main__":
    worst = compare(Path(sys.argv[1] if sys.argv[1:] else sysconfig.get_path("purelib")))
    time_diffs()
    sys.exit(worst > TARGET)
