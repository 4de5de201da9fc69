"""The test of task 2."""

from cart import total
from receipt import receipt

CART = {"tea": 1, "cake": 1}

for got, expected in [
    (total(CART), 775),
    (total(CART, discount=250), 525),
    (total(CART, discount=5000), 0),
    (receipt(CART), "1 x tea\n1 x cake\nTotal: $7.75"),
    (receipt(CART, discount=250), "1 x tea\n1 x cake\nDiscount: $2.50\nTotal: $5.25"),
]:
    assert got == expected, f"got {got!r}, and expected {expected!r}"

print("PASSED")
