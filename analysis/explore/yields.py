"""A line's yield: in all, over time, by a category, and by error code."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

import numpy as np
import pandas as pd
from msgspec import Struct

from analysis.explore.control import control_limits
from analysis.explore.levels import levels_of
from analysis.explore.part_rows import FATES, GOOD, PENDING, RECOVERED, SCRAPPED, PartRows
from analysis.explore.periods import Periods
from analysis.options import Options
from analysis.parts.history import CODE_SEPARATOR

Spans = Sequence[tuple[datetime, datetime | None]]
UNSETTLED = 0.1  # of a period's parts, pending beyond the line's usual share


class Tally(Struct, frozen=True):
    parts: int  # that have passed, or failed a check
    failed: int
    scrapped: int  # those of the failed ones that passed no retest
    pending: int

    @classmethod
    def of(cls, fates: np.ndarray) -> "Tally":
        """From the number of parts with each fate."""
        return cls(*map(int, (fates[GOOD:].sum(), fates[RECOVERED:].sum(), fates[SCRAPPED], fates[PENDING])))


class Point(Struct, frozen=True, kw_only=True):
    start: datetime
    end: datetime
    shift: str | None
    tally: Tally
    settled: bool
    limits: tuple[float, float] | None  # of the failure rate
    out: bool


class CodeTally(Struct, frozen=True, kw_only=True):
    code: str
    failed: int
    scrapped: int
    cost: float | None


def over_time(rows: PartRows, periods: Periods, troubles: Spans) -> tuple[list[Point], float | None]:
    """With the usual failure rate, where there are periods enough to tell."""
    fates = np.array([periods.sums(rows.fate == fate) for fate in FATES]).T
    return points_of(fates, periods.start, periods.end, periods.shifts, troubles)


def points_of(
    fates: np.ndarray, start: pd.DatetimeIndex, end: pd.DatetimeIndex, shifts: list[str | None], troubles: Spans
) -> tuple[list[Point], float | None]:
    """`fates` has a row for each period. Those within `troubles` have a known cause, and so are not usual."""
    if not len(fates):
        return [], None
    parts, failed = fates[:, GOOD:].sum(axis=1), fates[:, RECOVERED:].sum(axis=1)
    pending = fates[:, PENDING] / np.maximum(parts + fates[:, PENDING], 1)
    # A part fails sooner than it passes, so the newest periods may read too low.
    waiting = (pending > pending.min() + UNSETTLED) | (pending > 0.5)
    settled = ~np.logical_and.accumulate(waiting[::-1])[::-1] & (parts > 0)
    ordinary = settled.copy()
    for since, until in troubles:
        ordinary &= (end <= since) | (start >= (until or end[-1]))
    limits = control_limits(failed, parts, ordinary) or control_limits(failed, parts, settled)
    points = [
        Point(
            start=first,
            end=last,
            shift=shifts[at],
            tally=Tally.of(fates[at]),
            settled=bool(settled[at]),
            limits=(float(limits.low[at]), min(float(limits.high[at]), 1)) if limits and parts[at] else None,
            out=bool(limits and settled[at] and failed[at] / parts[at] >= limits.high[at]),
        )
        for at, (first, last) in enumerate(zip(start.to_pydatetime(), end.to_pydatetime(), strict=True))
    ]
    return points, limits.usual if limits else None


def by_level(rows: PartRows, name: str) -> list[tuple[str, Tally]]:
    number, names = levels_of(rows.values[name])
    fates = np.bincount(number * len(FATES) + rows.fate, minlength=len(names) * len(FATES)).reshape(-1, len(FATES))
    return [(level, Tally.of(own)) for level, own in zip(names, fates, strict=True)]


def by_code(rows: PartRows, options: Options) -> list[CodeTally]:
    """The most frequent first. A part counts under each of its codes, and costs once."""
    failed: Counter[str] = Counter()
    scrapped: Counter[str] = Counter()
    paid: Counter[str] = Counter()
    results, number = rows.result.cat.categories, rows.result.array.codes
    counts = (np.bincount(number[own], minlength=len(results)) for own in (rows.failed, rows.fate == SCRAPPED))
    for result, parts, lost in zip(results, *(own.tolist() for own in counts), strict=True):
        if parts:
            codes = set(result.split(CODE_SEPARATOR))
            failed.update(dict.fromkeys(codes, parts))
            scrapped.update(dict.fromkeys(codes, lost))
            paid[dearest(result, options)] += lost
    return [
        CodeTally(code=code, failed=failed[code], scrapped=scrapped[code], cost=cost and cost * paid[code])
        for code in sorted(failed, key=lambda code: (-failed[code], code))
        for cost in [cost_of(code, options)]
    ]


def cost_of(code: str, options: Options) -> float | None:
    return options.code_costs.get(code, options.scrap_cost)


def dearest(result: str, options: Options) -> str:
    """The code that a part's cost is put down to."""
    return max(result.split(CODE_SEPARATOR), key=lambda code: cost_of(code, options) or 0)


def has_costs(options: Options) -> bool:
    return options.scrap_cost is not None or bool(options.code_costs)
