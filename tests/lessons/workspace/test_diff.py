"""A diff is true, and its cost grows with its input."""

import difflib
import random
import re
from unittest import mock

from lessons.workspace import diff


def rows_of(old, new):
    before, after = ("".join(f"{line}\n" for line in lines).encode() for lines in (old, new))
    return diff.make_diff("a", before, after, max_rows=10**6)[0].split("\n")[2:]


def patched(old, rows):
    new, done = [], 0
    for row in rows:
        if row.startswith("@@"):
            start = max(int(re.match(r"@@ -(\d+)", row)[1]) - 1, 0)
            new += old[done:start]
            done = start
            continue
        if row[0] in " -":
            assert old[done] == row[1:]
            done += 1
        if row[0] in " +":
            new.append(row[1:])
    return new + old[done:]


def test_to_apply_the_diff_gives_the_new_file(monkeypatch):
    monkeypatch.setattr(diff, "_WINDOW", 7)
    dice = random.Random(3)
    for _ in range(500):
        old = dice.choices("abcdefgh", k=dice.randint(0, 60))
        new = list(old)
        for _ in range(dice.randint(1, 4)):
            place = dice.randint(0, len(new))
            new[place : place + dice.randint(0, 9)] = dice.choices("abxyz", k=dice.randint(0, 9))
        assert patched(old, rows_of(old, new)) == new


def test_changes_far_apart_stay_small():
    old = [str(number) for number in range(5000)]
    new = ["first", *old[:2500], *old[2501:], "last"]
    assert [row for row in rows_of(old, new) if row[0] in "-+"] == ["+first", "-2500", "+last"]


def test_difflib_never_gets_more_than_a_window():
    old = [str(number) for number in range(3000)]
    new = [line + "x" * (number % 2) for number, line in enumerate(old)]
    with mock.patch.object(difflib, "SequenceMatcher", wraps=difflib.SequenceMatcher) as matcher:
        rows = rows_of(old, new)
    assert sum(row[0] == "+" for row in rows) == 1500
    assert [len(call.args[1]) <= 500 for call in matcher.call_args_list] == [True] * 7
