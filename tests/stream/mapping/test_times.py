from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from stream.errors import InputError
from tests.stream.mapping.messages import read

BERLIN = 'timezone = "Europe/Berlin"\n'
SIX = datetime(2026, 3, 2, 6, tzinfo=UTC)


def time_of(settings, written):
    return read(settings, {"part": "P1", "time": written}).time


@pytest.mark.parametrize(
    ("settings", "written", "moment"),
    [
        ('time_unit = "s"', 1772431200.25, SIX + timedelta(seconds=0.25)),
        ('time_unit = "ms"', "1772431200000", SIX),
        ('time_unit = "us"', 1772431200000001, SIX + timedelta(microseconds=1)),
        ('time_unit = "ns"', 1772431200999999000, SIX + timedelta(microseconds=999_999)),
        ('time_unit = "100ns"\nepoch = 1601-01-01', (1772431200 + 11644473600) * 10**7, SIX),
        ('time_unit = "d"\nepoch = 1899-12-30', 46083.25, SIX),
        (BERLIN + 'time_unit = "s"\nepoch_is_local = true', 1772431200 + 3600, SIX),
        (BERLIN + 'time_unit = "s"\nepoch_is_local = false', 1772431200, SIX),
        (BERLIN, "2026-03-02 07:00:00", SIX),
        (BERLIN, "2026-07-02T08:00:00.0000000", SIX.replace(month=7)),
        (BERLIN, "2026-03-02T01:00:00-05:00", SIX),
        (BERLIN + 'time_format = "%d.%m.%Y %H:%M"', "02.03.2026 07:00", SIX),
        (BERLIN + 'time_format = "%Y%m%d%H%M%S"', 20260302070000, SIX),
        ('time_format = "%m/%d/%y %I:%M %p %z"', "03/02/26 03:00 PM +0900", SIX),
    ],
)
def test_a_plants_time_is_read_in_utc(settings, written, moment):
    assert time_of(settings, written) == moment


def test_date_and_time_may_be_two_fields():
    record = read(BERLIN + 'time = ["day", "clock"]', {"part": "P1", "day": "2026-03-02", "clock": "07:00:00"})
    assert (record.time, record.values) == (SIX, {})


@pytest.mark.parametrize(
    ("settings", "written", "reason"),
    [
        ("", "2026-03-02T06:00:00", "set `timezone`"),
        ("", 1772431200000, 'with `time_unit = "ms"` it is 2026-03-02 06:00'),
        ('time_unit = "ms"', 1772431200, 'no plausible date in ms; with `time_unit = "s"`'),
        ('time_unit = "s"', 0, "no plausible date"),
        (BERLIN, "02/03/2026 06:00", "set `date_order`"),
        (BERLIN, "6h00, day 61", "set `time_format`"),
        (BERLIN, "2026-03-02", "only a date"),
        (BERLIN, "0001-01-01T00:00:00", "outside the years"),
        (BERLIN, None, "the time is null"),
        (BERLIN + 'time_format = "%d.%m.%Y %H:%M"', "2026-03-02 06:00", "does not fit `time_format`"),
        (BERLIN + 'repeated_hour = "reject"', "2026-10-25T02:30:00", "came twice.*`repeated_hour`"),
        (BERLIN + 'skipped_hour = "reject"', "2026-03-29T02:30:00", "never came.*`skipped_hour"),
    ],
)
def test_a_doubtful_time_is_never_guessed(settings, written, reason):
    with pytest.raises(InputError, match=reason):
        time_of(settings, written)


@pytest.mark.parametrize(
    ("choice", "written", "utc"),
    [
        ("", "2026-10-25T02:30:00", "2026-10-25T00:30:00Z"),
        ("", "2026-03-29T02:30:00", "2026-03-29T01:30:00Z"),
        ('repeated_hour = "first"', "2026-10-25T02:30:00", "2026-10-25T00:30:00Z"),
        ('repeated_hour = "second"', "2026-10-25T02:30:00", "2026-10-25T01:30:00Z"),
        ('skipped_hour = "shift"', "2026-03-29T02:30:00", "2026-03-29T01:30:00Z"),
    ],
)
def test_no_record_is_lost_when_the_clocks_change(choice, written, utc):
    assert time_of(BERLIN + choice, written) == datetime.fromisoformat(utc)


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Europe/Dublin", "America/Detroit", "Australia/Lord_Howe"])
def test_every_moment_around_the_changes_comes_back_from_its_wall_time(zone):
    days = [SIX + timedelta(days=day) for day in range(300)]
    offset = ZoneInfo(zone).utcoffset
    changes = [
        day for day in days if offset(day.replace(tzinfo=None)) != offset(day.replace(tzinfo=None) - timedelta(1))
    ]
    assert len(changes) == 2
    for moment in (day + timedelta(minutes=minutes) for day in changes for minutes in range(-2880, 1440, 20)):
        wall = moment.astimezone(ZoneInfo(zone))
        settings = f'timezone = "{zone}"\nrepeated_hour = "{"second" if wall.fold else "first"}"'
        assert time_of(settings, wall.replace(tzinfo=None).isoformat()) == moment
