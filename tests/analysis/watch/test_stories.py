"""Whole stories of exposures, hold lists and fixes. Part number n is wound at minute n."""

from datetime import timedelta

import numpy as np
import pytest

from benchmarks.stories import CLEAN, FORCE, LIMIT, Line, minute

pytestmark = pytest.mark.slow
HOUR = timedelta(hours=1)


def missed(line):
    """The exposed parts, wound so far, that no list has."""
    return set(np.flatnonzero(line.exposed[: line.now + 1]).tolist()) - set(line.held)


def exposure(line, carrier):
    return next(own for own in reversed(line.exposures) if own.values[0].levels == (carrier,))


def number(time):
    return (time - minute(0)) // timedelta(minutes=1)


def kinds(line):
    return [event.event for event in line.events]


def test_a_carrier_that_goes_bad_as_another_is_fixed_is_held_from_its_own_start():
    line = Line(1)
    line.wear("17", CLEAN, 2100)
    line.wear("12", 2100)
    line.until(2099)
    line.mark("fixed")
    line.until(2580)
    assert abs(exposure(line, "12").since - minute(2100)) < HOUR
    assert (exposure(line, "17").fix.state, missed(line)) == ("verified", set())


def test_of_two_bad_carriers_the_one_that_is_swapped_keeps_its_span_and_parts():
    line = Line(2)
    line.wear("17", CLEAN, 2100)
    line.wear("12", CLEAN)
    line.until(2700)
    assert abs(exposure(line, "17").until - minute(2100)) < 2 * HOUR
    assert (exposure(line, "12").until, missed(line), len(line.watch.incidents)) == (None, set(), 1)


def test_a_second_carrier_has_its_own_onset_and_the_first_alert_keeps_its_time():
    line = Line(3)
    line.failed[line.carrier == "12"] = False
    line.wear("17", CLEAN)
    line.wear("12", 2100)
    line.until(2520)
    assert abs(exposure(line, "12").since - minute(2100)) < HOUR
    assert sum(line.carrier[part] == "12" and part < 2100 for part in line.held) < 20
    assert (line.watch.incidents[0].opened, missed(line)) == (line.events[0].time, set())


def test_the_onset_outlasts_the_look_back_and_is_not_drawn_to_chance_failures():
    line = Line(4, every=240, lookback=1200)
    line.failed[[604, 1004]] = True
    assert set(line.carrier[[604, 1004]]) == {"17"}
    line.wear("17", CLEAN)
    line.until(3400)
    assert abs(exposure(line, "17").since - minute(CLEAN)) < HOUR
    assert (min(line.held) > 1300, missed(line)) == (True, set())


def test_the_margin_takes_in_exposed_parts_that_passed_before_the_first_failure():
    line = Line(5)
    line.wear("17", CLEAN)
    line.failed[CLEAN : CLEAN + 40] = False
    line.until(1920)
    assert (missed(line), line.held[CLEAN]) == (set(), "winding.carrier 17, in the margin before its onset")
    assert min(line.held) > CLEAN - 150


def drifted(seed, stop):
    line = Line(seed)
    line.force += 0.2 * line.during(CLEAN, stop)
    line.hurt(line.force > LIMIT, 0.4)
    return line


def test_a_fix_that_puts_the_mean_back_is_verified_though_the_range_still_hurts():
    line = drifted(6, 2100)
    line.until(2099)
    line.mark("fixed")
    line.until(2700)
    [incident] = line.watch.incidents
    assert (incident.feature, incident.state, incident.exposures[-1].absence) == (FORCE, "verified", "rare")


def test_a_limit_that_an_engineer_sets_stays_and_decides_what_is_held():
    line = drifted(7, 6000)
    line.until(1800)
    line.mark("limit", above=4.15)
    line.until(2100)
    assert line.watch.incidents[0].cause.conditions[0].above == 4.15
    assert set(np.flatnonzero((line.force > 4.15) & line.during(1600, 2100))) <= set(line.held)


@pytest.mark.parametrize("unread", [None, "0"])
def test_a_carrier_that_still_fails_but_is_no_longer_read_is_not_verified(unread):
    line = Line(8)
    line.wear("17", CLEAN)
    line.carrier[(line.carrier == "17") & line.during(2100)] = unread
    line.until(2099)
    line.mark("fixed")
    line.until(2700)
    assert "cause_gone" not in kinds(line)
    if unread is None:
        assert exposure(line, "17").fix.sentence.startswith("Not verified yet: the bad values no longer show")
    else:
        assert exposure(line, unread).until is None


def test_a_cause_that_returns_after_a_verified_fix_is_a_new_span_with_its_own_counts():
    line = Line(9)
    line.wear("17", CLEAN, 2000)
    line.wear("17", 2800)
    line.until(1999)
    line.mark("fixed")
    line.until(3240)
    first, back = line.exposures
    assert (first.fix.state, back.fix.state, missed(line)) == ("verified", "reopened", set())
    assert back.fix.after.low < 0.45 < back.fix.after.high
    assert sum(2000 <= part < 2800 for part in line.held) < 20


def test_with_a_long_way_to_the_test_every_time_is_the_windings():
    line = Line(10, transit=360)
    line.wear("17", CLEAN, 2400)
    line.until(2399)
    own = exposure(line, "17")
    assert abs(own.since - minute(CLEAN)) < HOUR
    assert (minute(min(line.held)) >= own.hold_from, missed(line)) == (True, set())
    assert f"since {own.since:%Y-%m-%d %H:%M}" in line.watch.incidents[0].cause.sentence
    line.mark("fixed")
    line.until(3000)
    own = exposure(line, "17")
    assert (own.fix.state, own.fix.before.parts) == ("verified", line.exposed[number(own.since) :].sum())


def test_a_backdated_fix_is_checked_on_the_parts_made_since():
    line = Line(11)
    line.wear("17", CLEAN, 2000)
    line.until(2100)
    line.mark("fixed", at=minute(1999))
    line.window(2100)
    assert exposure(line, "17").fix.after.parts == (line.carrier[2000:2099] == "17").sum()


def test_a_fix_that_is_marked_late_is_compared_with_the_time_in_which_the_cause_lasted():
    line = Line(203)
    line.wear("17", CLEAN, 2100, risk=0.35)
    line.until(2040)
    line.mark("fixed", line_time=minute(2300))
    line.window(2400)
    own = exposure(line, "17")
    assert (own.fix.state, own.fix.before, own.fix.after.parts > 30) == ("verified", own.exposed, True)


@pytest.mark.parametrize("seed", [201, 202])
def test_the_usual_few_parts_past_a_limit_do_not_undo_a_fix_that_put_the_mean_back(seed):
    line = Line(seed)
    line.force += 0.15 * line.during(CLEAN, 2200)
    line.hurt(line.force > 4.22, 0.4)
    line.window(1900)
    line.window(2199)
    line.mark("fixed")
    for end in (2450, 2750, 4000):
        line.window(end)
    assert (kinds(line), line.watch.incidents[0].state) == (["new_cause", "cause_gone"], "verified")


@pytest.mark.parametrize("whole_feature", [False, True])
def test_a_rejection_mutes_its_carrier_alone_unless_it_is_of_the_feature(whole_feature):
    line = Line(12)
    line.wear("17", CLEAN)
    line.wear("12", 2000, risk=0.6)
    line.until(1920)
    line.mark("reject", whole_feature=whole_feature)
    line.until(2400)
    found = [own.cause.conditions[0].levels for own in line.watch.incidents if not own.closed]
    assert (found, len(line.events)) == (([], 1) if whole_feature else ([("12",)], 2))


def test_a_limit_that_moves_far_is_a_new_alert_and_the_first_range_keeps_its_parts():
    line = Line(13, every=120)
    line.hurt((line.force > 4.2) & line.during(600), 0.6)
    line.hurt((line.force > 4.0) & line.during(2100), 0.4)
    line.until(2100)
    assert kinds(line) == ["new_cause"]
    line.until(3000)
    narrow, *_, wide = line.exposures
    assert narrow.values[0].above > 4.1 > wide.values[0].above
    assert kinds(line).count("new_cause") == len(line.exposures)
    assert len(missed(line)) < 0.01 * line.exposed[:3000].sum()


def test_the_other_tail_of_a_range_is_an_alert_and_an_exposure_of_its_own():
    line = Line(16, every=120)
    line.hurt((line.force > 4.15) & line.during(600), 0.5)
    line.hurt((line.force < 3.85) & line.during(1800), 0.6)
    line.until(2700)
    high, low = line.exposures
    assert (high.values[0].below, high.until, low.values[0].above) == (None, None, None)
    assert (kinds(line), missed(line)) == (["new_cause", "new_cause"], set())


def test_a_warning_of_moving_values_gives_the_rate_of_the_limit_that_it_names():
    line = Line(14, every=120)
    line.force += 0.12 * line.during(2400)
    line.hurt(line.force > 4.15, 0.25)
    line.until(2640)
    [warning] = [event for event in line.events if event.event == "feature_shift"]
    limit = float(warning.sentence.split(":")[0].split()[-1])
    such = (line.force > limit) & line.during(0, number(warning.time) - line.transit + 1)
    told = float(warning.sentence.split("; ")[1].split("%")[0])
    assert told == pytest.approx(100 * line.failed[such].mean(), abs=1)


@pytest.mark.parametrize("fix", ["carrier", "mean"])
def test_the_parts_that_a_fix_is_said_to_need_are_roughly_what_it_takes(fix):
    line = drifted(15, 2100) if fix == "mean" else Line(15)
    line.wear("17", CLEAN, 2100 * (fix == "carrier"))
    line.until(2099)
    line.mark("fixed")
    line.window(2099)
    needed, line.every = line.watch.incidents[0].fix.parts_needed, 20
    while line.watch.incidents[0].fix.state == "waiting" and line.now < 2099 + 3 * needed:
        line.until(line.now + 20)
    assert line.watch.incidents[0].fix.state == "verified"
    assert needed / 2 <= line.now - 2099 <= 2 * needed + 20
