"""What the shop sells. Every amount is a whole number of cents."""

PRICES = {"tea": 450, "cake": 325, "milk": 120}


def as_money(cents: int) -> str:
    return f"${cents // 100}.{cents % 100}"
