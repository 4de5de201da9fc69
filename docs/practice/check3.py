"""The test of task 3."""

from orders import parse

for text, expected in [
    ("2 tea", {"tea": 2}),
    ("12 tea, 1 cake", {"tea": 12, "cake": 1}),
    ("1 milk, 2 tea, 3 milk", {"milk": 4, "tea": 2}),
]:
    got = parse(text)
    assert got == expected, f"parse({text!r}) is {got!r}, and should be {expected!r}"

try:
    parse("1 soup")
except ValueError:
    print("PASSED")
else:
    raise AssertionError("soup is not in PRICES, so parse('1 soup') should raise ValueError")
