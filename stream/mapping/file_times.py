"""When each row was made: from a column of dates, a date and a time of day, or a count since an epoch."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from stream.errors import InputError
from stream.mapping.dates import read_clock, read_dates
from stream.mapping.numbers import NO_VALUE
from stream.mapping.table import Table
from stream.mapping.zones import in_utc
from stream.names import column, counted

UNIX_SECONDS = (631_152_000, 4_102_444_800)  # 1990 to 2100
UNIX_UNITS = {"seconds": 1, "milliseconds": 10**3, "microseconds": 10**6, "nanoseconds": 10**9}
SPREADSHEET_DAYS = (36_526, 55_153)  # 2000 to 2050
SPREADSHEET_EPOCH = pd.Timestamp("1899-12-30")
RUN_TOGETHER = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
DAY = pd.Timedelta(days=1)
SWAPS_TO_BE_SURE = 3  # days that the swap has moved


def time_columns(table: Table, names: Sequence[str] | str) -> list[str]:
    """The one or two columns that --time names."""
    found = [column(table.frame, name, "--time") for name in ([names] if isinstance(names, str) else names)]
    if len(found) > 2:
        raise InputError("--time takes one column, or two: the date and the time of day")
    return found


def utc_times(table: Table, names: Sequence[str] | str) -> pd.Series:
    """datetime64[us, UTC], with NaT for empty cells. Adds to the table's notes. Raises InputError.

    A running number that is no date gives only an order: a second each from 1970.
    """
    name, *clock = sorted(time_columns(table, names), key=lambda name: not _is_datetime(table.frame[name]))
    times = _moments(table, name)
    if times is None and not clock:
        order = table.frame[name].rank(method="dense") - 1
        return pd.to_datetime(order, unit="s", utc=True).dt.as_unit("us")
    if times is None:
        raise InputError(f"--time {name}: it holds no dates; give the date's column first")
    if clock:
        times = times.dt.tz_localize(None).dt.normalize() + _time_of_day(table, clock[0])
    if times.dt.tz is None and not table.layout.date_order:
        times = _unswapped(name, times, table.notes)
    return in_utc(name, times, table.layout.timezone, table.where, table.notes).dt.as_unit("us").rename(None)


def _is_datetime(values: pd.Series) -> bool:
    return values.dtype.kind == "M"


def _moments(table: Table, name: str) -> pd.Series | None:
    values = table.frame[name]
    if values.isna().all():
        raise InputError(f"--time {name}: the column is empty")
    if _is_datetime(values):
        return values
    if values.dtype != np.float64:
        values = values.mask(values.str.lower().isin(NO_VALUE))
        if not values.dropna().str.fullmatch(r"[0-9]{8,19}").all():
            return read_dates(name, values, table.layout, table.where, table.notes)
        values = values.astype(np.float64)
    low, high = values.min(), values.max()
    if pattern := RUN_TOGETHER.get(len(f"{high:.0f}")):
        times = pd.to_datetime(values.map("{:.0f}".format, na_action="ignore"), format=pattern, errors="coerce")
        if times.count() == values.count() and times.dt.year.between(1990, 2100).sum() == times.count():
            return times
    for unit, per_second in UNIX_UNITS.items():
        if UNIX_SECONDS[0] <= values.median() / per_second <= UNIX_SECONDS[1]:
            if (wild := ~(values / per_second).between(*UNIX_SECONDS) & values.notna()).any():
                row = int(wild.to_numpy().argmax())
                raise InputError(f"{name}, {table.where(row)}: {values.iloc[row]:.0f} is no time in {unit} since 1970")
            table.notes.append(f"{name}: read as {unit} since 1970")
            return pd.to_datetime((values * (10**6 / per_second)).round(), unit="us", utc=True)
    if SPREADSHEET_DAYS[0] <= low and high <= SPREADSHEET_DAYS[1]:
        table.notes.append(f"{name}: read as a spreadsheet's day numbers")
        return SPREADSHEET_EPOCH + pd.to_timedelta(values, unit="D").dt.round("ms")
    return None


def _time_of_day(table: Table, name: str) -> pd.Series:
    values = table.frame[name]
    if _is_datetime(values):
        return values - values.dt.normalize()
    if values.dtype != np.float64:
        return read_clock(name, values.mask(values.str.lower().isin(NO_VALUE)), table.where)
    if values.dropna().between(0, 1).all():  # a spreadsheet's share of the day
        return pd.to_timedelta(values, unit="D").dt.round("ms")
    raise InputError(f"--time {name}: it holds numbers, not times of day such as 06:00:00")


def _unswapped(name: str, times: pd.Series, notes: list[str]) -> pd.Series:
    """A program set to another country swaps day and month wherever it can, and saves the result as if sure.

    That shows as a file in order of time but for leaps, all of which vanish when the swap is undone.
    """
    known = times.dropna()
    if not _leaps(known) or (known.dt.day <= 12).all():
        return times
    open_to_swap = known[(known.dt.day <= 12) & (known.dt.day != known.dt.month)]
    if open_to_swap.dt.normalize().nunique() < SWAPS_TO_BE_SURE:
        return times
    days = pd.to_datetime({"year": open_to_swap.dt.year, "month": open_to_swap.dt.day, "day": open_to_swap.dt.month})
    mended = times.copy()
    mended[open_to_swap.index] = days + (open_to_swap - open_to_swap.dt.normalize())
    if _leaps(mended.dropna()):
        return times
    first = open_to_swap.index[0]
    notes.append(
        f"{name}: the order of the rows shows day and month swapped in {counted(len(open_to_swap), 'row')}, so "
        f"{times[first]:%Y-%m-%d} is read as {mended[first]:%Y-%m-%d} (--year-first takes them as written)"
    )
    return mended


def _leaps(times: pd.Series) -> int:
    """Steps of more than a day against the file's direction."""
    steps = times.diff()
    forwards = (steps > pd.Timedelta(0)).sum() >= (steps < pd.Timedelta(0)).sum()
    return int((steps < -DAY).sum() if forwards else (steps > DAY).sum())
