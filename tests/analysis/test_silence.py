"""Whole weeks of a line's sending, against the clock on its wall."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from analysis.options import Options
from analysis.shifts import NO_SHIFT, Shift, Shutdown, shift_numbers, wall_times
from analysis.silence import DAY, HOUR, SLOT, WEEK, is_silent, sending_slots

ZONE = "Europe/Berlin"
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri")
DAYS = Shift(name="day", start="06:00", end="14:00", days=WEEKDAYS)
NIGHTS = Shift(name="night", start="22:00", end="06:00", days=WEEKDAYS)
LEARNED, PLANNED = Options(timezone=ZONE), Options(timezone=ZONE, shifts=(DAYS,))
BOTH = pytest.mark.parametrize("options", [LEARNED, PLANNED], ids=["learned", "planned"])


def slot(time):
    return int(pd.Timestamp(time, tz=ZONE).timestamp()) // SLOT.seconds


def wall(slots):
    return pd.to_datetime(np.asarray(slots) * SLOT.seconds, unit="s", utc=True).tz_convert(ZONE)


def day_shifts(first, last, hours=(6, 14)):
    """On weekdays, with half an hour for lunch at ten."""
    slots = np.arange(slot(first), slot(last))
    hour = wall(slots).hour + wall(slots).minute / 60
    return slots[
        (wall(slots).day_of_week < 5) & (hour >= hours[0]) & (hour < hours[1]) & ~((hour >= 10) & (hour < 10.5))
    ]


def silent(sent, time, options):
    return is_silent(sent, sent[-1], slot(time), options)


def false_alerts(sent, options, after):
    """The pauses at whose end the line counts as silent."""
    ends = np.flatnonzero((np.diff(sent) > HOUR / 2) & (sent[1:] > slot(after))) + 1
    assert len(ends)
    return [str(wall([sent[end]])[0]) for end in ends if is_silent(sent[:end], sent[end - 1], sent[end], options)]


@BOTH
def test_a_line_that_dies_on_friday_is_silent_within_the_hour_and_all_weekend(options):
    sent = day_shifts("2026-02-02", "2026-02-27 12:00")
    assert not silent(sent, "2026-02-27 12:30", options)
    for time in ("2026-02-27 13:00", "2026-02-28 03:00", "2026-03-01 12:00", "2026-03-02 05:00", "2056-01-01"):
        assert silent(sent, time, options), time


@BOTH
def test_a_line_that_does_not_start_on_monday_is_silent_only_then(options):
    sent = day_shifts("2026-02-02", "2026-02-28")
    assert not silent(sent, "2026-03-02 06:30", options)
    assert silent(sent, "2026-03-02 07:00", options)


@pytest.mark.parametrize("options", [LEARNED, PLANNED, Options()], ids=["learned", "planned", "no zone"])
@pytest.mark.parametrize(("first", "last"), [("2026-03-02", "2026-04-11"), ("2026-09-28", "2026-11-07")])
def test_nights_weekends_breaks_and_daylight_saving_raise_nothing(options, first, last):
    sent = day_shifts(first, last)
    assert false_alerts(sent, options, after=pd.Timestamp(first) + pd.Timedelta(hours=36)) == []
    assert silent(sent[: -3 * HOUR], pd.Timestamp(last) - pd.Timedelta(hours=10), options)


@BOTH
def test_days_off_raise_nothing_and_a_shutdown_does_not_blind_the_weeks_after_it(options):
    before = day_shifts("2026-07-06", "2026-07-25")
    assert silent(before, "2026-07-27 08:00", options)
    days_off = (Shutdown(date(2026, 7, 27), date(2026, 8, 21)), date(2026, 8, 24))
    options = Options(timezone=ZONE, shifts=options.shifts, days_off=days_off)
    assert not silent(before, "2026-08-25 06:15", options)
    assert silent(before, "2026-08-25 07:00", options)
    assert silent(np.append(before, day_shifts("2026-08-25", "2026-08-27 08:00")), "2026-08-27 09:00", options)


@BOTH
def test_an_earlier_outage_does_not_hide_the_next(options):
    sent = np.append(day_shifts("2026-02-02", "2026-02-26 07:00"), day_shifts("2026-02-26 09:30", "2026-03-05 07:00"))
    assert silent(sent, "2026-03-05 08:00", options)


def test_crews_that_alternate_by_week_raise_nothing_and_are_still_missed():
    mondays = pd.date_range("2026-01-05", periods=7, freq="7D")
    hours = [(6, 14), (14, 22)] * 4
    sent = np.concatenate([day_shifts(d, d + pd.Timedelta(days=5), h) for d, h in zip(mondays, hours, strict=False)])
    assert false_alerts(sent, LEARNED, after="2026-01-20") == []
    assert silent(sent, "2026-02-23 23:00", LEARNED)


@pytest.mark.parametrize(("every", "noticed_after"), [(1, HOUR), (HOUR, 2 * HOUR), (DAY, 2 * DAY)])
@pytest.mark.parametrize("sends", [4, 40, 3000])
def test_a_line_is_judged_by_how_often_it_sends(every, noticed_after, sends):
    sent = slot("2026-01-05 03:00") + np.arange(0, min(sends * every, 8 * WEEK), every)
    assert not is_silent(sent, sent[-1], sent[-1] + every + every // 4, LEARNED)
    assert is_silent(sent, sent[-1], sent[-1] + noticed_after, LEARNED)


def test_a_line_without_shifts_to_run_is_never_silent():
    assert not silent(day_shifts("2026-02-02", "2026-02-27 12:00"), "2026-06-01", Options(shifts=()))


def test_files_of_the_past_connect_no_line():
    made = day_shifts("2026-02-02", "2026-03-02 08:00")
    sends = made[-1] + np.array([0, 1, 2, 5, 6])
    assert not len(sending_slots(sends[:1], made[-1:], made)), "one file, up to this minute"
    assert not len(sending_slots(sends, np.full(5, made[-1]), made)), "a file for each station"
    assert not len(sending_slots(sends, made[-1] - DAY * np.arange(5)[::-1], made)), "a file for each day"


def test_the_demo_connects_no_line_while_it_runs_at_speed():
    arrivals = slot("2026-03-02 08:00") + np.arange(14)
    newest = arrivals[0] - 30 * DAY + 600 * np.arange(14)
    assert not len(sending_slots(arrivals, newest, np.arange(newest[0], newest[-1])))


@pytest.mark.parametrize("behind", [0, 9 * HOUR])
def test_its_past_teaches_a_connected_line_its_hours_also_with_a_wrong_zone(behind):
    made, live = day_shifts("2026-02-02", "2026-02-28"), day_shifts("2026-03-02 08:00", "2026-03-03")
    sent = sending_slots(live, live - behind, np.append(made, live - behind))
    assert not silent(sent, "2026-03-03 06:00", LEARNED)
    assert silent(sent, "2026-03-03 07:00", LEARNED)


@pytest.mark.parametrize("every", [HOUR, DAY])
def test_its_past_does_not_make_a_line_that_sends_in_batches_late(every):
    batches = slot("2026-03-02 02:00") + every * np.arange(3)
    sent = sending_slots(batches, batches - 1, np.arange(slot("2026-02-02"), batches[-1]))
    assert not is_silent(sent, sent[-1], sent[-1] + every + 2, LEARNED)
    assert is_silent(sent, sent[-1], sent[-1] + 2 * every + 2, LEARNED)


def test_a_night_shift_belongs_to_the_day_on_which_it_starts():
    expected = {
        "2026-03-02 05:59": NO_SHIFT,
        "2026-03-02 06:00": 0,
        "2026-03-02 14:00": NO_SHIFT,
        "2026-03-02 22:00": 1,
        "2026-03-04 05:00": 1,
        "2026-03-04 06:00": NO_SHIFT,
        "2026-03-05 05:00": NO_SHIFT,
        "2026-03-07 05:59": 1,
        "2026-03-07 22:00": NO_SHIFT,
    }
    numbers = shift_numbers(pd.DatetimeIndex(expected), (DAYS, NIGHTS), (date(2026, 3, 4),))
    assert dict(zip(expected, numbers, strict=True)) == expected


@pytest.mark.parametrize(("saturday", "hours"), [("2026-03-21", 8), ("2026-03-28", 7), ("2026-10-24", 9)])
def test_a_night_shift_ends_by_the_wall_clock_when_the_clocks_change(saturday, hours):
    times = wall_times(pd.date_range(f"{saturday} 12:00", periods=24, freq="h", tz="UTC"), ZONE)
    assert (shift_numbers(times, [Shift(name="night", start="22:00", end="06:00")], ()) == 0).sum() == hours
    assert (shift_numbers(times, [Shift(name="all", start="00:00", end="24:00")], ()) == 0).all()
