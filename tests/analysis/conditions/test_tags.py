from datetime import timedelta

import numpy as np
import pytest

from analysis.conditions.tags import Course, Tag

START = np.datetime64("2026-03-02T00:00", "us")


def at(minutes):
    return START + (np.asarray(minutes, dtype=float) * 60e6).astype("timedelta64[us]")


def tag(minutes, values, station=""):
    values = list(values)
    texts = np.array([own if isinstance(own, str) else None for own in values], dtype=object)
    numbers = np.array([np.nan if isinstance(own, str) else own for own in values], dtype=float)
    return Tag.of(station, at(minutes), numbers, texts if any(own is not None for own in texts) else None)


def read(own, *minutes, max_age=None):
    return [None if value != value else value for value in Course(own, max_age).at(at(minutes))]


def on_change(values, band):
    kept = [0]
    for minute, value in enumerate(values):
        if abs(value - values[kept[-1]]) >= band:
            kept.append(minute)
    return tag(kept, values[kept])


def test_a_reading_holds_from_its_time_until_the_next_and_the_last_word_stands():
    assert read(tag([20, 10, 10], [3.0, 1.0, 2.0]), 9.99, 10, 19.99, 20, 500) == [None, 2, 2, 3, 3]


@pytest.mark.parametrize("digits", [0, 3], ids=["coarse", "fine"])
def test_a_clocked_tag_is_stale_after_three_pauses_however_many_outages_it_has_had(digits):
    minutes = np.concatenate([start + 10 * np.arange(100) for start in range(0, 10_000, 2000)])
    values = np.round(50 + np.random.default_rng(0).normal(0, 0.6, len(minutes)), digits)
    assert read(tag(minutes, values), 1019, 1021, 1999, 2000) == [values[99], None, None, values[100]]


def test_a_measurement_that_is_logged_on_change_holds_through_its_quiet_hours_but_not_for_weeks():
    day = np.r_[np.linspace(20, 180, 60), np.full(900, 180), np.linspace(180, 20, 120), np.full(360, 20)]
    oven = on_change(np.tile(day, 5), band=2)
    assert None not in read(oven, *range(0, 5 * 1440, 7))
    assert read(oven, 15 * 1440) == [None]


def test_a_heartbeat_tells_how_quiet_a_tag_may_be():
    minutes = [*np.arange(0, 30, 0.1), *range(60, 1000, 60)]
    own = tag(minutes, [*np.linspace(20, 180, 300), *[180.0] * 16])
    assert read(own, 119, 960 + 179, 960 + 181) == [180, 180, None]


@pytest.mark.parametrize("values", [[170.0, 175.0, 180.0] * 2, list("ABCABC")], ids=["set point", "mode"])
def test_what_is_seldom_changed_holds_for_weeks_unless_a_setting_says_otherwise(values):
    own = tag(range(6), values)
    assert read(own, 29 * 1440, 31 * 1440) == [values[-1], None]
    assert read(own, 64, 66, max_age=timedelta(hours=1)) == [values[-1], None]
    assert read(own, 80 * 1440, max_age=timedelta(days=90)) == [values[-1]]


@pytest.mark.parametrize("fault", ["", "Bad", "I/O Timeout", "Shutdown", -9999.0, 9.9e37])
def test_a_fault_ends_the_reading_before_it(fault):
    assert read(tag([0, 10, 20], [61.5, fault, 62.5]), 5, 15, 25) == [61.5, None, 62.5]


def test_texts_stay_texts_and_numbers_in_quotes_are_numbers():
    assert read(tag([0, 1, 2], ["0017", "Comm Fail", "Shutdown"]), 0, 1, 2) == ["0017", None, "Shutdown"]
    assert read(tag([0, 1], [1.5, "2.5"]), 0, 1) == [1.5, 2.5]


def test_summaries_of_stays_equal_those_of_the_value_at_each_second():
    rng = np.random.default_rng(1)
    seconds = np.sort(rng.choice(6000, 150, replace=False))
    values = np.where(rng.random(150) < 0.1, np.nan, rng.normal(180, 5, 150))
    course = Course(
        Tag("", START + seconds.astype("timedelta64[s]"), tag(range(150), values).values), timedelta(seconds=60.5)
    )
    starts = rng.integers(-200, 6200, 300)
    ends = starts + rng.integers(1, 400, 300)
    found = course.over(*(START + own.astype("timedelta64[s]") for own in (starts, ends)))
    for row, (start, end) in enumerate(zip(starts, ends, strict=True)):
        quarters = START + (np.arange(4 * start, 4 * end + 1) * 250).astype("timedelta64[ms]")
        inside = course.at(quarters[:-1] + np.timedelta64(125, "ms"))
        expected = [np.nan] * 3
        if np.isnan(inside).mean() <= 0.5:
            seen = course.at(quarters)
            expected = [np.nanmean(inside), np.nanmin(seen), np.nanmax(seen)]
        assert [own[row] for own in found.values()] == pytest.approx(expected, nan_ok=True)
    assert 100 < np.isfinite(found["mean"]).sum() < 300
