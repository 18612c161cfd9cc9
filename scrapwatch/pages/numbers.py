"""Figures as the pages print them."""

import numpy as np

from scrapwatch.wording.predictors import digits


def yield_percent(share: float | None) -> str:
    """Never 100% for less than all."""
    if share is None:
        return "–"
    if share in (0, 1):
        return f"{share:.0%}"
    return f"{min(share, 0.9999):.2%}" if share > 0.99 else f"{share:.1%}"


def money(amount: float | None, currency: str) -> str:
    if amount is None:
        return "–"
    return f"{amount:,.{2 if 0 < amount < 10 and amount % 1 else 0}f} {currency}".strip()


def reading(value: float | str | None, spread: float | None = None) -> str:
    """In full; or to a hundredth of `spread`, where it is a mean or the like. Never with an exponent."""
    if value is None or isinstance(value, str):
        return value or "–"
    if spread:
        return digits(value, spread)
    return np.format_float_positional(value + 0.0, 12, fractional=False, trim="-")
