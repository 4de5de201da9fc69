"""The text that the customer gets."""

from cart import total
from prices import as_money


def receipt(cart: dict[str, int]) -> str:
    lines = [f"{count} x {item}" for item, count in cart.items()]
    lines.append(f"Total: {as_money(total(cart))}")
    return "\n".join(lines)
