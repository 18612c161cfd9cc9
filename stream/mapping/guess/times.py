"""How a column's times are written, and what the order of a file's rows says about them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from msgspec.structs import replace

from analysis.parts.assembly import as_labels
from analysis.vocabulary import NO_VALUE, words
from stream.errors import InputError
from stream.mapping.mapping import UNIX_EPOCH, DateOrder, TimeUnit
from stream.mapping.table import Table
from stream.mapping.times import FORMATS, WITH_MONTH, as_written, in_utc, read_clock, read_day, since_epoch
from stream.names import column, counted

LOOKS_LIKE_DATE = re.compile(
    rf"(?:\d{{4}}[./-]\d\d?[./-]\d\d?|\d\d?([./-])\d\d?\1\d{{4}}|\d\d([./-])\d\d\2\d\d|\d\d?/\d\d?/\d\d"
    rf"|(?:[a-z]+,? )?{WITH_MONTH})(?:\D.*)?",
    re.IGNORECASE,
)
LOOKS_LIKE_CLOCK = re.compile(r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?|\d\d\.\d\d\.\d\d", re.IGNORECASE)
OPEN_ORDER = r"^(?:[A-Za-z]+,? )?(\d\d?[./-] ?\d\d?[./-] ?(?:\d{4}|\d\d?))"
CLOCK_WORDS = {"time", "tid", "zeit", "uhrzeit", "klokkeslæt", "hora", "heure"}
RUN_TOGETHER = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
COUNTS: list[tuple[TimeUnit, date, range, str]] = [  # with the years that each is believed in
    ("s", UNIX_EPOCH, range(1990, 2060), "seconds since 1970"),
    ("ms", UNIX_EPOCH, range(1990, 2100), "milliseconds since 1970"),
    ("us", UNIX_EPOCH, range(1990, 2100), "microseconds since 1970"),
    ("ns", UNIX_EPOCH, range(1990, 2100), "nanoseconds since 1970"),
    ("s", date(1904, 1, 1), range(1994, 2060), "seconds since 1904, as LabVIEW counts"),
    ("d", date(1899, 12, 30), range(2000, 2051), "a spreadsheet's day numbers"),
]
FIRST_CELLS = 20
DAY = pd.Timedelta(days=1)
CLOCKS_GO_BACK = pd.Timedelta(minutes=20)  # a smaller step back is only a row out of turn
SWAPS_TO_BE_SURE = 3  # days that the swap has moved


def has_times_of_day(values: pd.Series) -> bool:
    return values.dtype.kind == "M" and bool((values > values.dt.normalize()).any())


def is_clock(values: pd.Series) -> bool:
    """It holds times of day without dates."""
    first = pa.array(values.array)[: 5 * FIRST_CELLS].drop_null().to_pylist() if values.dtype == "str" else []
    return len(first) > 0 and all(":" in text and LOOKS_LIKE_CLOCK.fullmatch(text) for text in first)


def recognise_times(table: Table, name: str) -> None:
    """Dates become datetimes, and times of day get one spelling. What is in doubt stays text until it is needed."""
    first = [
        text
        for text in pa.array(table.frame[name].array).drop_null()[:FIRST_CELLS].to_pylist()
        if text.lower() not in NO_VALUE
    ]
    dated, clocked = (bool(first) and all(map(p.fullmatch, first)) for p in (LOOKS_LIKE_DATE, LOOKS_LIKE_CLOCK))
    readers = [_dates] * dated + [_clocks] * clocked
    for read in reversed(readers) if words(name) & CLOCK_WORDS else readers:
        with suppress(InputError):
            table.frame[name] = read(table, _filled(table.frame[name]))
            return


def utc_times(table: Table, names: Sequence[str]) -> pd.Series:
    """datetime64[us, UTC], with NaT for empty cells, of one column or of a date and a time of day. Raises InputError.

    A running number that is no date gives only an order: a second each from 1970.
    """
    found = [_filled(table.frame[column(table.frame, name, "--time")]) for name in names]
    cells, *clock = found if table.mapping.time_format else sorted(found, key=lambda own: own.dtype.kind != "M")
    table.propose(time=tuple(own.name for own in (cells, *clock)))
    if cells.isna().all():
        raise InputError(f"--time {cells.name}: the column is empty")
    if table.mapping.time_format and clock and cells.dtype.kind != "M":
        cells = (as_labels(cells) + " " + as_labels(clock.pop())).rename(cells.name)
    if (times := _moments(table, cells)) is None:
        if clock:
            raise InputError(f"--time {cells.name}: it holds no dates; give the date's column first")
        return pd.to_datetime(cells.astype(float).rank(method="dense") - 1, unit="s", utc=True).dt.as_unit("us")
    if clock:
        times = times.dt.tz_localize(None).dt.normalize() + _time_of_day(table, clock[0])
    if times.dt.tz is None and not (table.mapping.date_order or table.mapping.time_format):
        times = _unswapped(times.rename(cells.name), table.notes)
    table.propose(date_order=table.mapping.date_order or table.date_orders.get(cells.name))
    return (times if times.dt.tz else _localised(table, times.rename(cells.name))).dt.as_unit("us")


def _filled(cells: pd.Series) -> pd.Series:
    return cells.mask(cells.str.lower().isin(NO_VALUE)) if cells.dtype == "str" else cells


def _moments(table: Table, cells: pd.Series) -> pd.Series | None:
    if cells.dtype.kind == "M":
        return cells
    if table.mapping.time_format or table.mapping.time_unit:
        return _written(table, cells)
    if cells.dtype == "str" and not cells.dropna().str.fullmatch(r"[0-9]{8,19}").all():
        return _dates(table, cells)
    numbers = cells.astype(float)
    if (form := RUN_TOGETHER.get(len(f"{numbers.max():.0f}"))) and "1990" <= f"{numbers.min():.0f}" < "2101":
        with suppress(InputError):
            times = _written(table, cells, time_format=form)
            table.propose(time_format=form)
            return times
    for unit, epoch, years, meaning in COUNTS:
        ends = (numbers.min(), numbers.max()) if unit == "d" else [numbers.median()]
        if all((moment := since_epoch(str(end), unit, epoch)) and moment.year in years for end in ends):
            table.notes.append(f"{cells.name}: read as {meaning}")
            zone = table.mapping.timezone or ("UTC" if unit == "d" else None)
            table.propose(time_unit=unit, epoch=epoch, timezone=zone, epoch_is_local=unit == "d")
            return _written(table, cells)
    return None


def _written(table: Table, cells: pd.Series, **keys: Any) -> pd.Series:
    """In UTC where any cell names a zone, and otherwise as on the wall clock."""
    mapping = replace(table.mapping, **keys)
    moments = table.each(cells, partial(as_written, mapping=mapping))
    if zoned := any(moment and moment.tzinfo for moment in moments):
        moments = table.each(cells, lambda cell: in_utc(as_written(cell, mapping), mapping))
    return pa.array(moments, pa.timestamp("us", "UTC" if zoned else None)).to_pandas()


def _dates(table: Table, texts: pd.Series) -> pd.Series:
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            pa.array(texts.iloc[:FIRST_CELLS]).cast(kind)  # a cast that fails is slow, so fail on a few
            return pa.array(texts).cast(kind).to_pandas()
    days = [] if table.mapping.date_order else list(texts.str.extract(OPEN_ORDER)[0].dropna().unique())
    order = _order(texts.name, days) if days else table.mapping.date_order
    times = _written(table, texts, date_order=order, time_format=None)
    if days and order and (day := read_day(days[0], order)):
        table.notes.append(f"{texts.name}: {days[0]} is read as {day.day} {day:%B %Y}")
        table.date_orders[texts.name] = order
    return times


def _order(name: str, texts: Sequence[str]) -> DateOrder:
    """The one order that fits every date. With dots, custom puts the day first."""
    readings = {order: [read_day(text, order) for text in texts] for order in FORMATS}
    fitting = {order: real for order, days in readings.items() if len(real := [d for d in days if d]) == len(days)}
    if not fitting:
        return min(FORMATS, key=lambda order: readings[order].count(None))
    spans = {order: (max(days) - min(days)).days for order, days in fitting.items()}
    dotted = all("." in text for text in texts)
    # Two-digit years seldom come first, so it takes a sign: the dates then lie as close, or with dots far closer.
    if "year" in spans and len(spans) > 1:
        closest = min(span for order, span in spans.items() if order != "year")
        if 10 * spans["year"] >= closest if dotted else spans["year"] > closest:
            del fitting["year"]
    if "day" in fitting and dotted:
        fitting.pop("month", None)
    (order, days), *others = fitting.items()
    for _, other in others:
        for text, one, two in zip(texts, days, other, strict=True):
            if one != two:
                options = "give --day-first, --month-first or --year-first"
                raise InputError(f"{name}: {text} may be {one:%d %B %Y} or {two:%d %B %Y}; {options}")
    return order


def _clocks(table: Table, texts: pd.Series) -> pd.Series:
    table.each(texts, read_clock)
    return texts.str.replace(r"^(\d\d)\.(\d\d)\.", r"\1:\2:", regex=True)


def _time_of_day(table: Table, cells: pd.Series) -> pd.Series:
    if cells.dtype.kind == "M":
        return cells - cells.dt.normalize()
    if cells.dtype == "str":
        return pa.array(table.each(cells, read_clock), pa.duration("us")).to_pandas()
    if cells.dropna().between(0, 1).all():  # a spreadsheet's share of the day
        return pd.to_timedelta(cells, unit="D").dt.round("ms")
    raise InputError(f"--time {cells.name}: it holds numbers, not times of day such as 06:00:00")


def _localised(table: Table, wall: pd.Series) -> pd.Series:
    """In the hour that comes twice, the order of the rows tells the first pass from the second."""
    if not (zone := table.mapping.timezone):
        table.propose(timezone="UTC")
        return wall.dt.tz_localize("UTC")
    quarter = wall.dt.floor("15min")  # clocks change only between these

    def placed(choice: str) -> pd.Series:
        mapping = replace(table.mapping, repeated_hour=table.mapping.repeated_hour or choice)
        starts = table.each(quarter, lambda start: in_utc(start.to_pydatetime(), mapping))
        return pa.array(starts, pa.timestamp("us", "UTC")).to_pandas() + (wall - quarter)

    times, later = placed("first"), placed("second")
    if (skipped := wall.notna() & (times.dt.tz_convert(zone).dt.tz_localize(None) != wall)).any():
        first = table.where(skipped.idxmax(), wall.name)
        table.notes.append(f"clocks in {zone} skipped the time of {counted(skipped.sum(), 'row')}, first {first}")
    twice = wall[times < later]
    for day, hour in (twice[::-1] if is_newest_first(wall) else twice).groupby(twice.dt.date):
        if (steps_back := (hour.diff() < -CLOCKS_GO_BACK).cumsum()).max() == 1:
            times.update(later.loc[hour.index[steps_back == 1]])
        else:
            table.notes.append(f"an hour came twice on {day}; its {counted(len(hour), 'row')} count as the first")
    return times


def is_newest_first(times: pd.Series) -> bool:
    return bool(np.sign(times.dropna().diff() / DAY).sum() < 0)


def _unswapped(times: pd.Series, notes: list[str]) -> pd.Series:
    """A program set to another country swaps day and month wherever it can, and saves the result as if sure.

    That shows as a file in order of time but for leaps, all of which vanish when the swap is undone.
    """

    def leaps(own: pd.Series) -> bool:
        return bool((own.dropna().diff() * (1 if is_newest_first(own) else -1) > DAY).any())

    if not leaps(times) or not (times.dt.day > 12).any():
        return times
    doubtful = times[(times.dt.day <= 12) & (times.dt.day != times.dt.month)]
    if doubtful.dt.normalize().nunique() < SWAPS_TO_BE_SURE:
        return times
    days = pd.to_datetime({"year": doubtful.dt.year, "month": doubtful.dt.day, "day": doubtful.dt.month})
    mended = (days + (doubtful - doubtful.dt.normalize())).reindex(times.index).fillna(times)
    if leaps(mended):
        return times
    first = doubtful.index[0]
    notes.append(
        f"{times.name}: the order of the rows shows day and month swapped in {counted(len(doubtful), 'row')}, so "
        f"{times[first]:%Y-%m-%d} is read as {mended[first]:%Y-%m-%d} (--year-first takes them as written)"
    )
    return mended
