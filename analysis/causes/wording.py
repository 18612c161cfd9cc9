"""Findings in words that an engineer can check."""

from collections.abc import Sequence

import numpy as np

from analysis.causes.exposure import is_band
from analysis.findings import Condition, Rate
from analysis.zones import moment as moment

MOST_LEVELS_NAMED = 6


def bad_values(conditions: Sequence[Condition]) -> str:
    first, *others = [_condition(condition) for condition in conditions] or [""]
    return f"{first} together with {' and '.join(others)}" if others else first


def counts(rate: Rate) -> str:
    return f"{rate.failed:,} of {rate.parts:,}" + f" ({percent(rate.share)})" * bool(rate.failed)


def comparison(exposed: Rate, others: Rate) -> str:
    interval = f"95% interval {percent(exposed.low)} to {percent(exposed.high)}"
    own = f"{exposed.failed:,} of {exposed.parts:,} failed ({percent(exposed.share)}, {interval})"
    return f"{own}, against {counts(others)} elsewhere"


def percent(share: float) -> str:
    """Two digits, but never 100% for less than all."""
    if 0.995 <= share < 1:
        return "over 99%"
    return np.format_float_positional(100 * share, 2, fractional=False, trim="-") + "%"


def number(value: float) -> str:
    return f"{value:.10g}"


def subject(condition: Condition) -> str:
    if condition.by is not None:
        return f"{condition.feature} minus its median by {condition.by}"
    if condition.minus is None:
        return condition.feature
    factor = "" if abs(condition.times) == 1 else f"{number(abs(condition.times))} × "
    return f"{condition.feature} {'minus' if condition.times > 0 else 'plus'} {factor}{condition.minus}"


def _condition(condition: Condition) -> str:
    name, levels = subject(condition), condition.levels
    if condition.recorded is not None:
        return f"{name} {'recorded' if condition.recorded else 'not recorded'}"
    if len(levels) > MOST_LEVELS_NAMED:
        return f"{name} {', '.join(levels[: MOST_LEVELS_NAMED - 1])} or {len(levels) - MOST_LEVELS_NAMED + 1} others"
    if levels:
        return f"{name} {', '.join(levels[:-1])}{' or ' * (len(levels) > 1)}{levels[-1]}"
    sides = {"below": condition.below, "above": condition.above}
    limits = {side: number(limit) for side, limit in sides.items() if limit is not None}
    if is_band(condition):
        return f"{name} between {limits['above']} and {limits['below']}"
    return f"{name} " + " or ".join(f"{side} {limit}" for side, limit in limits.items())
