"""The test of task 1."""

from prices import as_money

for cents, expected in [(450, "$4.50"), (1205, "$12.05"), (900, "$9.00"), (7, "$0.07")]:
    got = as_money(cents)
    assert got == expected, f"as_money({cents}) is {got!r}, and should be {expected!r}"

print("PASSED")
