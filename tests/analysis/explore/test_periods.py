from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from analysis.explore.periods import periods_of, start_of
from analysis.options import Options
from analysis.shifts import Shift

BERLIN = Options(timezone="Europe/Berlin")


def minutes(first, last):
    return pd.date_range(first, last, freq="min", inclusive="left", unit="us").to_numpy()


def sizes(time, options, step):
    return periods_of(time, options, step).sums(np.ones(len(time), bool)).tolist()


def test_days_and_shifts_follow_the_wall_clock_through_daylight_saving():
    assert sizes(minutes("2026-03-27 23:00", "2026-03-30 22:00"), BERLIN, "day") == [24 * 60, 23 * 60, 24 * 60]
    assert sizes(minutes("2026-10-24 20:00", "2026-10-25 13:00"), BERLIN, "shift") == [9 * 60, 8 * 60]
    assert sizes(minutes("2026-10-24 20:00", "2026-10-25 13:00"), BERLIN, "hour") == [60] * 17


def test_hours_begin_on_the_hour_of_a_half_hour_zone_and_weeks_on_monday():
    assert sizes(minutes("2026-03-02 00:00", "2026-03-02 02:00"), Options(timezone="Asia/Kolkata"), "hour") == [
        30,
        60,
        30,
    ]
    assert start_of(datetime(2026, 3, 8, 12, tzinfo=UTC), "week", BERLIN) == datetime(2026, 3, 1, 23, tzinfo=UTC)


def test_a_plan_names_the_shifts_and_parts_outside_it_still_count():
    plan = (
        Shift(name="night", start="22:30", end="06:00", days=("mon",)),
        Shift(name="day", start="06:00", end="14:00"),
    )
    time, options = minutes("2026-03-02 06:00", "2026-03-04 06:00"), Options(timezone="UTC", shifts=plan)
    found = list(zip(periods_of(time, options, "shift").shifts, sizes(time, options, "shift"), strict=True))
    assert found == [("day", 480), (None, 510), ("night", 450), ("day", 480), (None, 600), (None, 360)]


@pytest.mark.parametrize(
    ("last", "asked", "step"), [("01-03", None, "hour"), ("02-01", None, "day"), ("06-01", "hour", "shift")]
)
def test_the_step_is_one_that_can_be_read(last, asked, step):
    assert periods_of(minutes("2026-01-01", f"2026-{last}"), BERLIN, asked).step == step
