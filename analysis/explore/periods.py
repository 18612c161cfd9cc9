"""Cuts a span into hours, shifts, days or weeks, as the clock on the line's wall reads them."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

import numpy as np
import pandas as pd

from analysis.options import Options
from analysis.shifts import NO_SHIFT, Shift, shift_numbers, wall_times

Step = Literal["hour", "shift", "day", "week"]
LENGTHS: dict[Step, timedelta] = {
    "hour": timedelta(hours=1),
    "shift": timedelta(hours=8),
    "day": timedelta(days=1),
    "week": timedelta(days=7),
}
USUAL_SHIFTS = tuple(  # of a line without a plan
    Shift(name=name, start=start, end=end)
    for name, start, end in (("early", "06:00", "14:00"), ("late", "14:00", "22:00"), ("night", "22:00", "06:00"))
)
MOST_PERIODS, READABLE_PERIODS, READABLE_PARTS = 2000, 200, 30


@dataclass(frozen=True)
class Periods:
    """Those that have parts. The parts of each are the rows from its `first` to the next one's."""

    step: Step
    start: pd.DatetimeIndex
    end: pd.DatetimeIndex
    shifts: list[str | None]
    first: np.ndarray

    def sums(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.first, dtype=np.int64) if len(self.first) else self.first


def periods_of(time: np.ndarray, options: Options, step: Step | None = None) -> Periods:
    """`time` is in order. Without a step, or with too fine a one, it is the finest that can be read."""
    if not len(time):
        return Periods(step or "day", pd.DatetimeIndex([]), pd.DatetimeIndex([]), [], np.array([], dtype=int))
    since, until = pd.DatetimeIndex(time[[0, -1]], tz="UTC")
    for own, length in LENGTHS.items():
        count = (until - since) / length
        if step and length >= LENGTHS[step] and count <= MOST_PERIODS:
            break
        readable = count <= READABLE_PERIODS and (len(time) >= READABLE_PARTS * count or count < 10)
        if not step and readable and (own != "shift" or options.shifts):
            break
    bounds, shifts = edges(since, until, own, options)
    rows = np.searchsorted(time, bounds.to_numpy("datetime64[us]"))
    used = np.flatnonzero(np.diff(rows))
    return Periods(own, bounds[used], bounds[used + 1], [shifts[at] for at in used], rows[used])


def edges(since: datetime, until: datetime, step: Step, options: Options) -> tuple[pd.DatetimeIndex, list[str | None]]:
    """The starts of all periods from well before the span to after it, in UTC; and the name of each shift."""
    zone, margin = options.timezone or "UTC", pd.Timedelta(days=8)
    first, last = wall_times(pd.DatetimeIndex([since, until]), zone).normalize()
    wall = pd.date_range(first - margin, last + margin, freq="W-MON" if step == "week" else "D")
    if step == "shift":
        wall, names = _shift_changes(wall, options)
    # An hour that the clock shows twice begins the first time; one that it skips, when it ends.
    times = wall.tz_localize(zone, ambiguous=np.ones(len(wall), bool), nonexistent="shift_forward").tz_convert("UTC")
    if step == "hour":
        times = pd.date_range(times[0], times[-1], freq="h")
    return times, names if step == "shift" else [None] * len(times)


def _shift_changes(days: pd.DatetimeIndex, options: Options) -> tuple[pd.DatetimeIndex, list[str | None]]:
    """Time outside the plan is cut at midnight."""
    shifts, days_off = (options.shifts, options.days_off) if options.shifts else (USUAL_SHIFTS, ())
    starts, ends = (pd.to_timedelta([f"{getattr(own, side)}:00" for own in shifts]) for side in ("start", "end"))
    wall = days.append([days + offset for offset in {*starts, *ends}]).unique().sort_values()
    number, of_day = shift_numbers(wall, shifts, days_off), wall - wall.normalize()
    begins = np.where(number == NO_SHIFT, of_day == pd.Timedelta(0), of_day == starts[number])
    changes = begins | np.r_[True, np.diff(number) != 0]
    return wall[changes], [None if own == NO_SHIFT else shifts[own].name for own in number[changes]]


def start_of(time: datetime, step: Step, options: Options, back: int = 0) -> datetime:
    """Of the period that holds this time, or of one so many before it."""
    bounds, _ = edges(time, time, step, options)
    return bounds[bounds.searchsorted(time, "right") - 1 - back].to_pydatetime()
