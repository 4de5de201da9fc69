"""A cart says how many of each item there are, such as {"tea": 2, "cake": 1}."""

from prices import PRICES


def total(cart: dict[str, int]) -> int:
    return sum(PRICES[item] * count for item, count in cart.items())
