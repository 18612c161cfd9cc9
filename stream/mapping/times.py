"""A plant's own way to write a time, read as a moment."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from fractions import Fraction
from typing import Any
from zoneinfo import ZoneInfo

from stream.errors import InputError
from stream.formats.paths import shown
from stream.mapping.fields import FieldMapping, TimeUnit

NANOSECONDS: dict[TimeUnit, int] = {"d": 86_400 * 10**9, "s": 10**9, "ms": 10**6, "us": 10**3, "100ns": 100, "ns": 1}
PLAUSIBLE_YEARS = range(1980, 2200)  # a count in the wrong unit lands outside
COUNT = re.compile(r"-?[0-9]{1,30}(\.[0-9]{1,30})?")
DATE_LENGTH = len("2026-03-02")


def read_time(value: Any, mapping: FieldMapping) -> datetime:
    """In UTC. The same value always gives the same moment, so that a message sent twice stays a duplicate."""
    try:
        moment = _written(value, mapping)
        return (moment if moment.tzinfo else _localised(moment, mapping)).astimezone(UTC)
    except OverflowError as error:
        raise InputError(f"the time {shown(value)} is outside the years 1 to 9999") from error


def _written(value: Any, mapping: FieldMapping) -> datetime:
    if isinstance(value, datetime):
        return value
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise InputError(f"the time is {shown(value)}")
    text = str(value).strip()
    if mapping.time_format:
        try:
            return datetime.strptime(text, mapping.time_format)  # noqa: DTZ007 - the zone is added by the caller
        except ValueError as error:
            raise InputError(f"the time {shown(value)} does not fit `time_format` {mapping.time_format!r}") from error
    if not isinstance(value, str) or COUNT.fullmatch(text):
        return _counted(text, mapping)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError as error:
        raise InputError(f"the time {shown(value)} is not like 2026-03-02T06:00:00: set `time_format`") from error
    if len(text) <= DATE_LENGTH:
        raise InputError(f'the time {shown(value)} is only a date: name both fields, as in `time = ["day", "clock"]`')
    return moment


def _counted(count: str, mapping: FieldMapping) -> datetime:
    if mapping.time_unit and (moment := _since_epoch(count, mapping.time_unit, mapping)):
        return moment.replace(tzinfo=None) if mapping.epoch_is_local else moment
    problem = f"is no plausible date in {mapping.time_unit}" if mapping.time_unit else "is a number: set `time_unit`"
    for unit in NANOSECONDS:
        if moment := _since_epoch(count, unit, mapping):
            problem += f'; with `time_unit = "{unit}"` it is {moment:%Y-%m-%d %H:%M}'
    raise InputError(f"the time {shown(count)} {problem}")


def _since_epoch(count: str, unit: TimeUnit, mapping: FieldMapping) -> datetime | None:
    with suppress(ValueError, OverflowError):
        # A float would lose the last digits of a count in nanoseconds.
        microseconds = round(Fraction(count) * NANOSECONDS[unit] / 1000)
        moment = datetime.combine(mapping.epoch, time(), UTC) + timedelta(microseconds=microseconds)
        if moment.year in PLAUSIBLE_YEARS:
            return moment
    return None


def _localised(wall: datetime, mapping: FieldMapping) -> datetime:
    if not mapping.timezone:
        raise InputError(f"the time {wall} has no zone: set `timezone`")
    # Near a change of the clocks, fold 0 has the offset from before it and fold 1 the offset from after.
    before, after = (wall.replace(tzinfo=ZoneInfo(mapping.timezone), fold=fold) for fold in (0, 1))
    if before.utcoffset() == after.utcoffset():
        return before
    if before.astimezone(UTC) < after.astimezone(UTC):
        if mapping.repeated_hour == "reject":
            raise InputError(
                f"the time {wall} came twice in {mapping.timezone}, as the clocks went back: "
                'set `repeated_hour` to "first" or "second"'
            )
        return before if mapping.repeated_hour == "first" else after
    if mapping.skipped_hour == "reject":
        raise InputError(
            f"the time {wall} never came in {mapping.timezone}, as the clocks went forward: "
            'set `skipped_hour = "shift"` if the station changed its clock late'
        )
    return before
