"""A line's plan: its shifts and its days off, as the clock on its wall reads them."""

import re
from collections.abc import Sequence
from datetime import date
from typing import Annotated, Literal, get_args

import numpy as np
import pandas as pd
from msgspec import Meta, Struct, field

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEK: tuple[Day, ...] = get_args(Day)
NO_SHIFT = -1


class Shift(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: Annotated[str, Meta(min_length=1)]
    start: str
    end: str  # on the next day, unless it is later than the start
    days: Annotated[tuple[Day, ...], Meta(min_length=1)] = WEEK  # on which it starts

    def __post_init__(self) -> None:
        for text in (self.start, self.end):
            if not re.fullmatch(r"([01]?\d|2[0-3]):[0-5]\d|24:00", text):
                raise ValueError(f'{text!r} is not a time of day, such as "06:00" or "22:30"')


class Shutdown(Struct, frozen=True, forbid_unknown_fields=True):
    first: date = field(name="from")
    last: date = field(name="to")

    def __post_init__(self) -> None:
        if self.last < self.first:
            raise ValueError("`to` is before `from`")


DaysOff = tuple[date | Shutdown, ...]


def wall_times(times: pd.DatetimeIndex, timezone: str | None) -> pd.DatetimeIndex:
    """Without a zone, so that 06:00 is 06:00 on both sides of a change to daylight saving."""
    return times.tz_convert(timezone or "UTC").tz_localize(None)


def on_days_off(wall: pd.DatetimeIndex, days_off: DaysOff) -> np.ndarray:
    days, off = wall.to_numpy().astype("datetime64[D]"), np.zeros(len(wall), bool)
    for entry in days_off:
        first, last = (entry.first, entry.last) if isinstance(entry, Shutdown) else (entry, entry)
        off |= (days >= np.datetime64(first)) & (days <= np.datetime64(last))
    return off


def shift_numbers(wall: pd.DatetimeIndex, shifts: Sequence[Shift], days_off: DaysOff) -> np.ndarray:
    """For each time, the place in `shifts` of the first that holds it, or `NO_SHIFT`."""
    numbers = np.full(len(wall), NO_SHIFT)
    for number, shift in enumerate(shifts):
        start, end = (pd.Timedelta(f"{text}:00") for text in (shift.start, shift.end))
        length = (end - start) % pd.Timedelta(days=1) or pd.Timedelta(days=1)
        day = (wall - start).normalize()  # on which the shift last started, or would have
        planned = day.day_of_week.isin([WEEK.index(name) for name in shift.days]) & ~on_days_off(day, days_off)
        numbers[planned & (wall - start - day < length) & (numbers == NO_SHIFT)] = number
    return numbers
