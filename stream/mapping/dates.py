"""Dates and times of day as exports spell them."""

import re
from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from stream.errors import InputError
from stream.formats.layout import DateOrder, Layout
from stream.mapping.numbers import Where
from stream.mapping.zones import in_utc

CLOCK = (
    r"(?P<hour>\d{1,2})[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,:](?P<fraction>\d{1,9}))?)?"
    r"\s?(?P<half>[ap]\.?m\.?)?\s?(?P<zone>z|utc|gmt|(?:utc|gmt)?[+-]\d\d(?::?\d\d)?)?"
)
IN_FIGURES = r"(\d{1,4})([./-]) ?(\d{1,2})[./-] ?(\d{4}|\d{1,2})"
WITH_MONTH = r"(?:[a-z]+,? )?(?:\d{1,2}\.?[ -]?[a-zä]{3,9}\.?[ -]?(?:\d{4}|\d\d)|[a-z]{3,9}\.? \d{1,2},? \d{4})"
MOMENT = rf"^(?P<day>\d{{1,4}}[./-] ?\d{{1,2}}[./-] ?(?:\d{{4}}|\d{{1,2}})|{WITH_MONTH})(?:[ t/,_-]+{CLOCK})?$"
LOOKS_LIKE_DATE = re.compile(
    rf"(?:\d{{4}}[./-]\d\d?[./-]\d\d?|\d\d?([./-])\d\d?\1\d{{4}}|\d\d([./-])\d\d\2\d\d|\d\d?/\d\d?/\d\d|{WITH_MONTH})(?:\D.*)?",
    re.I,
)
LOOKS_LIKE_CLOCK = re.compile(r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?|\d\d\.\d\d\.\d\d", re.I)
ORDER_OPTIONS = "give --day-first, --month-first or --year-first"
ORDERS: tuple[DateOrder, ...] = ("day", "month", "year")
FIRST_ROWS = 100
CENTURY_TURN = 70  # 69 is 2069 and 70 is 1970


class _Months(parser.parserinfo):
    MONTHS = [  # noqa: RUF012 (dateutil's own way to add names)
        (*english, *german.split())
        for english, german in zip(
            parser.parserinfo.MONTHS,
            ["Januar", "Februar", "Mär Mrz März", "", "Mai", "Juni", "Juli", "", "", "Okt Oktober", "", "Dez Dezember"],
            strict=True,
        )
    ]


def read_dates(name: str, texts: pd.Series, layout: Layout, where: Where, notes: list[str]) -> pd.Series:
    """In UTC where the texts name a zone, otherwise as written. Raises InputError."""
    cells = pa.array(texts)
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        try:
            cells.slice(0, FIRST_ROWS).cast(kind)  # a cast that fails is slow, so fail on a few
            return cells.cast(kind).to_pandas()
        except pa.ArrowInvalid:
            continue
    pieces = _pieces(texts, MOMENT)
    _refuse(name, texts, texts.notna() & pieces["day"].isna(), "is no date such as 2026-03-02 06:00:00", where)
    index, spellings = pd.factorize(pieces["day"])
    order = layout.date_order or _order(name, list(spellings), notes)
    days = pd.Series(np.array([*(_day(day, order) for day in spellings), None], dtype="datetime64[us]")[index])
    times = days + _since_midnight(pieces)
    _refuse(name, texts, texts.notna() & times.isna(), f"is no real date and time, read with the {order} first", where)
    zoned = pieces["zone"].fillna("") != ""
    if not zoned.any():
        return times
    offsets = {zone: _offset(zone) for zone in pieces["zone"][zoned].unique()}
    absolute = (times - pd.to_timedelta(pieces["zone"].map(offsets).astype(float), unit="m")).dt.tz_localize("UTC")
    if not layout.timezone:
        _refuse(name, texts, texts.notna() & ~zoned, "names no zone, though other rows do: give --timezone", where)
    return absolute.where(zoned, in_utc(name, times.mask(zoned), layout.timezone, where, notes)).dt.as_unit("us")


def read_clock(name: str, texts: pd.Series, where: Where) -> pd.Series:
    """The time since midnight. Raises InputError."""
    pieces = _pieces(texts, f"^{CLOCK}$")
    clock = _since_midnight(pieces).where(pieces["zone"] == "")
    _refuse(name, texts, texts.notna() & clock.isna(), "is no time of day such as 06:00:00", where)
    return clock


def has_times_of_day(values: pd.Series) -> bool:
    """Of a table's column: it holds dates, and not only midnights."""
    return values.dtype.kind == "M" and bool((values > values.dt.normalize()).any())


def is_clock(values: pd.Series) -> bool:
    """Of a table's column: it holds times of day without dates."""
    if values.dtype != "str":
        return False
    first = values.iloc[:FIRST_ROWS].dropna()
    return len(first) > 0 and all(":" in text and LOOKS_LIKE_CLOCK.fullmatch(text) for text in first)


def _pieces(texts: pd.Series, pattern: str) -> pd.DataFrame:
    plain = pc.replace_substring_regex(pc.utf8_lower(pa.array(texts)), r"[\s\x{a0}\x{202f}]+", " ")
    found = pc.extract_regex(plain, pattern)
    return pd.DataFrame({field.name: pd.array(pc.struct_field(found, field.name), "str") for field in found.type})


def _refuse(name: str, texts: pd.Series, wrong: pd.Series, reason: str, where: Where) -> None:
    if wrong.any():
        row = int(wrong.to_numpy().argmax())
        raise InputError(f"{name}, {where(row)}: {texts.iloc[row]!r} {reason}")


def _since_midnight(pieces: pd.DataFrame) -> pd.Series:
    def figures(texts: pd.Series) -> pd.Series:
        return pc.utf8_lpad(pa.array(texts.fillna("")), 1, "0").cast(pa.int64()).to_pandas()

    hour, minute, second = (figures(pieces[field]) for field in ("hour", "minute", "second"))
    micros = figures(pieces["fraction"].str.pad(6, "right", "0").str.slice(0, 6))
    half = pieces["half"].fillna("").str.slice(0, 1)
    real = (minute < 60) & (second <= 60) & ((hour < 24) | ((hour == 24) & (minute + second == 0)))
    real &= (half == "") | (hour <= 12)
    hour = hour.where(half == "", hour % 12 + 12 * (half == "p"))
    return (((hour * 60 + minute) * 60 + second) * 10**6 + micros).astype("timedelta64[us]").where(real)


def _offset(zone: str) -> int:
    """In minutes."""
    figures = re.sub(r"\D", "", zone).ljust(4, "0")
    return (int(figures[:2]) * 60 + int(figures[2:])) * (-1 if "-" in zone else 1)


def _day(text: str, order: DateOrder) -> date | None:
    try:
        if not (match := re.fullmatch(IN_FIGURES, text)):
            return _with_month_name(text)
        first, _, second, third = match.groups()
        if len(first) > 2 or (order == "year" and len(third) <= 2):
            year, month, day = first, second, third
        else:
            year, month, day = (third, first, second) if order == "month" else (third, second, first)
        century = 0 if len(year) > 2 else 2000 if int(year) < CENTURY_TURN else 1900
        return date(century + int(year), int(month), int(day)) if len(year) in (2, 4) else None
    except (ValueError, OverflowError):
        return None


def _with_month_name(text: str) -> date | None:
    months = _Months(dayfirst=True)
    named = any(months.month(word) for word in re.findall(r"[a-zä]+", text))
    return parser.parse(text, months).date() if named else None


def _order(name: str, spellings: Sequence[str], notes: list[str]) -> DateOrder:
    """The one order that fits every date. With dots, custom puts the day first."""
    short = [day for day in spellings if (match := re.fullmatch(IN_FIGURES, day)) and len(match[1]) <= 2]
    readings = {order: [_day(day, order) for day in short] for order in ORDERS}
    fitting = {order: real for order, days in readings.items() if len(real := [d for d in days if d]) == len(days)}
    if not short or not fitting:
        return min(ORDERS, key=lambda order: readings[order].count(None))
    spans = {order: (max(days) - min(days)).days for order, days in fitting.items()}
    dotted = all("." in day for day in short)
    # Two-digit years seldom come first, so it takes a sign: the dates then lie as close, or with dots far closer.
    if "year" in spans and len(spans) > 1:
        closest = min(span for order, span in spans.items() if order != "year")
        if 10 * spans["year"] >= closest if dotted else spans["year"] > closest:
            del fitting["year"]
    if "day" in fitting and dotted:
        fitting.pop("month", None)
    (order, days), *others = fitting.items()
    for _, other in others:
        for text, one, two in zip(short, days, other, strict=True):
            if one != two:
                raise InputError(f"{name}: {text} may be {one:%d %B %Y} or {two:%d %B %Y}; {ORDER_OPTIONS}")
    notes.append(f"{name}: {short[0]} is read as {days[0].day} {days[0]:%B %Y}")
    return order
