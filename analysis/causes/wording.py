"""Findings in words that an engineer can check."""

from collections.abc import Sequence
from math import ceil, floor

import numpy as np

from analysis.causes.exposure import is_band
from analysis.findings import Condition, Driver, Rate
from analysis.parts.when import HOUR, SETTLED, SINCE_CHANGEOVER, SINCE_STOP

MOST_LEVELS_NAMED = 6
COUNTED_BY_CLOCK = (HOUR, SINCE_STOP, SINCE_CHANGEOVER)


def bad_values(conditions: Sequence[Condition]) -> str:
    first, *others = [_condition(condition) for condition in conditions] or [""]
    return f"{first} together with {' and '.join(others)}" if others else first


def main_links(drivers: Sequence[Driver]) -> list[Driver]:
    """The largest driver at each step back."""
    return [drivers[0], *main_links(drivers[0].upstream)] if drivers else []


def chain(drivers: Sequence[Driver]) -> str:
    """To follow a cause's sentence."""
    steps = [bad_values(driver.conditions) + ended_span(driver) for driver in main_links(drivers)]
    return f". It goes back to {', and that to '.join(steps)}" if steps else ""


def ended_span(driver: Driver) -> str:
    """Empty unless its span has ended. Then it must be told, or the reader would look for it on today's line."""
    span = driver.sentence.removeprefix(bad_values(driver.conditions)).partition(": ")[0]
    return span * (" until " in span)


def stretches(count: int) -> str:
    return "one stretch" if count == 1 else f"{count} stretches"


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


def clock_span(name: str, first: int, last: int) -> str:
    """Values of one of COUNTED_BY_CLOCK, with both ends. They count from 0, and people count parts from 1."""
    if name == HOUR:
        return f"{first:02}:00 to {last + 1:02}:00"
    if last >= SETTLED:
        return f"part {first + 1} or later"
    return f"part {first + 1}" if first == last else f"parts {first + 1} to {last + 1}"


def _by_clock(name: str, first: int, last: int) -> str:
    if name == HOUR:
        return f"parts made from {clock_span(name, first, last)} ({name})"
    parts = clock_span(name, first, last) if first else f"the first {last + 1} parts" if last > 0 else "the first part"
    return f"{parts} after a {name.rpartition('_')[2]} ({name})"


def _run(levels: Sequence[str]) -> tuple[int, int] | None:
    """The ends of whole numbers that follow one another."""
    numbers = sorted(int(level) for level in levels if level.isdecimal())
    return (numbers[0], numbers[-1]) if len(numbers) == len(levels) == numbers[-1] - numbers[0] + 1 else None


def _condition(condition: Condition) -> str:
    name, levels = subject(condition), condition.levels
    if condition.recorded is not None:
        return f"{name} {'recorded' if condition.recorded else 'not recorded'}"
    if levels and name in COUNTED_BY_CLOCK and (run := _run(levels)):
        return _by_clock(name, *run)
    if len(levels) > MOST_LEVELS_NAMED:
        return f"{name} {', '.join(levels[: MOST_LEVELS_NAMED - 1])} or {len(levels) - MOST_LEVELS_NAMED + 1} others"
    if levels:
        return f"{name} {', '.join(levels[:-1])}{' or ' * (len(levels) > 1)}{levels[-1]}"
    if name in COUNTED_BY_CLOCK and (name == HOUR or is_band(condition) or None in (condition.above, condition.below)):
        stop = ceil(condition.below or (24 if name == HOUR else SETTLED + 1))
        return _by_clock(name, floor(-1 if condition.above is None else condition.above) + 1, stop - 1)
    sides = {"below": condition.below, "above": condition.above}
    limits = {side: number(limit) for side, limit in sides.items() if limit is not None}
    if is_band(condition):
        return f"{name} above {limits['above']} and below {limits['below']}"
    return f"{name} " + " or ".join(f"{side} {limit}" for side, limit in limits.items())
