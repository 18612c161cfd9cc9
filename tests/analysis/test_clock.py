from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

from analysis.clock import line_clock, window_ends
from analysis.schedule import Duration, Schedule

NOW = datetime(2026, 6, 1, tzinfo=UTC)
HOUR, DAY = timedelta(hours=1), timedelta(days=1)


def running(start, hours, parts=100):
    return [(start + number * HOUR, parts) for number in range(hours)]


def test_one_record_of_today_does_not_move_the_clock_of_an_old_backlog():
    hours = running(NOW - 3000 * DAY, 24)
    assert line_clock([*hours, (NOW, 1)], None) == hours[-1][0]


def test_the_clock_follows_a_weekend_at_once_and_a_long_stop_after_a_few_parts():
    assert line_clock([(NOW, 1)], NOW - 3 * DAY) == NOW
    assert line_clock([(NOW, 1)], NOW - 30 * DAY) == NOW - 30 * DAY
    assert line_clock([(NOW, 5)], NOW - 30 * DAY) == NOW


def test_a_live_line_gets_one_window():
    assert window_ends([(NOW - timedelta(minutes=3), 40), (NOW, 10)], NOW, Schedule()) == [NOW]


@pytest.mark.parametrize(("days", "most"), [(2, 13), (365, 60)])
def test_a_backlog_is_crossed_in_few_steps_that_skip_no_part(days, most):
    hours = running(NOW - days * DAY, days * 24)
    ends = window_ends(hours, hours[-1][0], Schedule())
    assert 5 < len(ends) <= most
    assert all(timedelta() < b - a <= Schedule().lookback for a, b in pairwise([hours[0][0], *ends]))


def test_no_window_is_spent_on_a_stray_date_or_an_idle_year():
    hours = [(NOW - 9000 * DAY, 1), (NOW - 400 * DAY, 500), (NOW, 500)]
    assert window_ends(hours, NOW, Schedule()) == [NOW - 400 * DAY, NOW]


def test_a_window_reaches_back_for_a_rare_code_only_while_it_occurs():
    common, rare = [NOW - n * HOUR for n in range(60, 0, -1)], [NOW - n * DAY for n in range(60, 0, -1)]
    assert Schedule().start(NOW, [common]) == NOW - 14 * DAY
    assert NOW - Schedule().start(NOW, [common, rare]) == 50 * DAY + timedelta(microseconds=1)
    assert Schedule().start(NOW, [rare[-3:]]) == NOW - 90 * DAY
    assert Schedule().start(NOW, [common, rare[:3]]) == NOW - 14 * DAY


@pytest.mark.parametrize("text", ["", "15", "0m", "-1h", "1 fortnight"])
def test_a_bad_duration_is_refused(text):
    with pytest.raises(ValueError, match="not a duration"):
        Duration.parse(text)
