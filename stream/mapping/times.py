"""A plant's own way to write a time, read as a moment. The same cells always give the same moment."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from dateutil import parser

from stream.errors import InputError
from stream.mapping.batch import text_of
from stream.mapping.mapping import DateOrder, Mapping, TimeUnit
from stream.names import shown

NANOSECONDS: dict[TimeUnit, int] = {"d": 86_400 * 10**9, "s": 10**9, "ms": 10**6, "us": 10**3, "100ns": 100, "ns": 1}
PLAUSIBLE_YEARS = range(1980, 2200)  # a count in the wrong unit lands outside
COUNT = re.compile(r"-?[0-9]{1,30}(\.[0-9]{1,30})?")
IN_FIGURES = r"\d{1,4}[./-] ?\d\d?[./-] ?(?:\d{4}|\d\d?)"
WITH_MONTH = r"(?:\d\d?\.?[ -]?[a-zä]{3,9}\.?[ -]?(?:\d{4}|\d\d)|[a-z]{3,9}\.? \d\d?,? \d{4})"
CLOCK = (
    r"(?P<clock>\d\d?[:.]\d\d?(?:[:.]\d\d?)?)(?:[.,:](?P<fraction>\d+))? ?(?P<half>[ap]\.?m\.?)? ?"
    r"(?:(?:utc|gmt)?(?P<offset>[+-]\d\d(?::?\d\d)?)|(?P<zone>[a-z]{1,5}))?"
)
MOMENT = re.compile(rf"(?:[a-z]+,? )??(?P<day>{IN_FIGURES}|{WITH_MONTH})(?:[ t/,_-]+{CLOCK})?", re.IGNORECASE)
FORMATS: dict[DateOrder, tuple[str, ...]] = {
    "day": ("%d %m %Y", "%d %m %y"),
    "month": ("%m %d %Y", "%m %d %y"),
    "year": ("%y %m %d",),
}
GERMAN_MONTHS = [
    "Januar",
    "Februar",
    "Mär Mrz März",
    "",
    "Mai",
    "Juni",
    "Juli",
    "",
    "",
    "Okt Oktober",
    "",
    "Dez Dezember",
]


class _Months(parser.parserinfo):
    MONTHS = [(*own, *more.split()) for own, more in zip(parser.parserinfo.MONTHS, GERMAN_MONTHS, strict=True)]  # noqa: RUF012


def read_time(mapping: Mapping, *cells: Any) -> datetime:
    """In UTC, from one cell or from a date and a time of day."""
    cell = cells[0] if len(cells) == 1 else " ".join(text_of(cell, "time") for cell in cells)
    moment = as_written(cell, mapping)
    if isinstance(cell, str) and not (mapping.time_format or mapping.time_unit) and moment.time() == time.min:
        match = MOMENT.fullmatch(cell.strip())
        if match and not match["clock"]:
            raise InputError(
                f'the time {shown(cell)} is only a date: name both fields, as in `time = ["day", "clock"]`'
            )
    return in_utc(moment, mapping)


def as_written(cell: Any, mapping: Mapping) -> datetime:
    """With a zone only where the cell has one."""
    if isinstance(cell, datetime):
        return cell
    if isinstance(cell, bool) or not isinstance(cell, str | int | float):
        raise InputError(f"the time is {shown(cell)}")
    text = " ".join(text_of(cell).split())
    if mapping.time_format:
        try:
            return datetime.strptime(text, mapping.time_format)  # noqa: DTZ007
        except ValueError as error:
            raise InputError(f"the time {shown(cell)} does not fit `time_format` {mapping.time_format!r}") from error
    if not isinstance(cell, str) or COUNT.fullmatch(text):
        return _counted(text, mapping)
    match = MOMENT.fullmatch(text)
    if not match or (text[4] == "-" and "." not in (match["clock"] or "")):  # to ISO 8601, 18.05 is not five past six
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    if not match:
        raise InputError(f"{shown(cell)} is no time such as 2026-03-02 06:00:00: set `time_format`")
    if not mapping.date_order and has_open_order(match["day"]):
        raise InputError(f"the time {shown(cell)} may have the day or the month first: set `date_order`")
    try:
        if day := read_day(match["day"], mapping.date_order):
            return _zoned(
                datetime.combine(day, time.min) + _since_midnight(*match.group("clock", "fraction", "half")),
                match,
                mapping,
            )
    except (ValueError, OverflowError):
        pass
    order = f", read with the {mapping.date_order} first" if mapping.date_order else ""
    raise InputError(f"{shown(cell)} is no real date and time{order}")


def has_open_order(day: str) -> bool:
    return re.match(r"\d\d?[./-] ?\d", day) is not None


@lru_cache(4_096)
def read_day(text: str, order: DateOrder | None) -> date | None:
    if re.fullmatch(IN_FIGURES, text):
        for form in ("%Y %m %d", *(FORMATS[order] if order else ())):
            with suppress(ValueError):
                return datetime.strptime(re.sub(r"\D+", " ", text), form).date()  # noqa: DTZ007
    elif any(map(_Months().month, re.findall(r"[^\W\d]+", text))):
        with suppress(ValueError, OverflowError):
            return parser.parse(text, _Months(dayfirst=True)).date()
    return None


def read_clock(text: str) -> timedelta:
    """Since midnight."""
    with suppress(ValueError):
        if (match := re.fullmatch(CLOCK, " ".join(text.split()), re.IGNORECASE)) and not (
            match["zone"] or match["offset"]
        ):
            return _since_midnight(*match.group("clock", "fraction", "half"))
    raise InputError(f"{shown(text)} is no time of day such as 06:00:00")


def _since_midnight(clock: str | None, fraction: str | None, half: str | None) -> timedelta:
    """No library reads 18.05.00, or the 24:00 that ends a shift."""
    hour, minute, second = map(int, [*(clock or "0:0").replace(".", ":").split(":"), "0"][:3])
    if minute > 59 or second > 60 or (hour, minute, second) > ((12, 60) if half else (24, 0, 0)):
        raise ValueError(clock)
    hour = hour % 12 + 12 * (half[0] in "pP") if half else hour
    return timedelta(0, (hour * 60 + minute) * 60 + second, int((fraction or "")[:6].ljust(6, "0")))


def _zoned(wall: datetime, match: re.Match[str], mapping: Mapping) -> datetime:
    word = (match["zone"] or "").upper()
    if match["offset"] or word in ("Z", "UTC", "GMT"):
        return datetime.fromisoformat(wall.isoformat() + (match["offset"] or "Z"))
    for fold in (0, 1) if word and mapping.timezone else ():
        if (moment := wall.replace(tzinfo=ZoneInfo(str(mapping.timezone)), fold=fold)).tzname() == word:
            return moment
    if word:  # CST is Chicago's, Shanghai's and Havana's
        raise InputError(f"{shown(match.string)} is in {word}: set `timezone` to a place whose time has that name")
    return wall


def _counted(count: str, mapping: Mapping) -> datetime:
    if mapping.time_unit and (moment := since_epoch(count, mapping.time_unit, mapping.epoch)):
        return moment.replace(tzinfo=None) if mapping.epoch_is_local else moment
    problem = f"is no plausible date in {mapping.time_unit}" if mapping.time_unit else "is a number: set `time_unit`"
    for unit in NANOSECONDS:
        if moment := since_epoch(count, unit, mapping.epoch):
            problem += f'; with `time_unit = "{unit}"` it is {moment:%Y-%m-%d %H:%M}'
    raise InputError(f"the time {shown(count)} {problem}")


def since_epoch(count: str, unit: TimeUnit, epoch: date) -> datetime | None:
    with suppress(ValueError, ArithmeticError):
        # A float would lose the last digits of a count in nanoseconds, and days are written with too few.
        microseconds = round(Decimal(count) * NANOSECONDS[unit] / 1000, -3 if unit == "d" else 0)
        moment = datetime.combine(epoch, time.min, UTC) + timedelta(microseconds=int(microseconds))
        if moment.year in PLAUSIBLE_YEARS:
            return moment
    return None


def in_utc(moment: datetime, mapping: Mapping) -> datetime:
    if not (moment.tzinfo or mapping.timezone):
        raise InputError(f"the time {moment} has no zone: set `timezone`")
    try:
        if moment.tzinfo:
            return moment.astimezone(UTC)
        # Near a change of the clocks, fold 0 has the offset from before it and fold 1 the offset from after.
        zone = ZoneInfo(str(mapping.timezone))
        before, after = (moment.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
    except OverflowError as error:
        raise InputError(f"the time {moment} is outside the years 1 to 9999") from error
    if before < after and mapping.repeated_hour == "reject":
        raise InputError(
            f"the time {moment} came twice in {zone}, as the clocks went back: "
            'set `repeated_hour` to "first" or "second"'
        )
    if before > after and mapping.skipped_hour == "reject":
        raise InputError(
            f"the time {moment} never came in {zone}, as the clocks went forward: "
            'set `skipped_hour = "shift"` if the station changed its clock late'
        )
    return after if before < after and mapping.repeated_hour == "second" else before
