"""Retraining, window by window."""

import msgspec
import numpy as np
import pandas as pd
import pytest

from analysis.quality.live import retrain
from analysis.quality.options import Measure
from analysis.quality.trained import Retraining
from tests.analysis.quality import cell
from tests.analysis.tables import parts_of

FIRST, ALL = 50, 140


def line(seed=0):
    """A measured part each hour, and what its Ra would be if it followed the microphone and not the force."""
    rng = np.random.default_rng(seed)
    table, ra = cell.planted(rng, ALL, 3)
    time = pd.date_range("2026-03-02", periods=ALL, freq="h", tz="UTC")
    return table.assign(Ra=ra, part=table.index.map("P{}".format), time=time), cell.roughness(rng, table, "mic_ts_max")


def window(before, table, count, **measure):
    """What was known is passed on as JSON, as it is when the monitor restarts."""
    known = msgspec.json.decode(msgspec.json.encode(before), type=Retraining).trained if before else {}
    end = table["time"][count - 1].to_pydatetime()
    return retrain(known, parts_of(table, ["Ra"]), end, {"Ra": Measure(**measure)})


TABLE, OTHER_RA = line()


def changed(ra):
    return TABLE.assign(Ra=TABLE["Ra"].where(TABLE.index < FIRST, ra))


@pytest.fixture(scope="module")
def first():
    return window(None, TABLE, FIRST, sensors={"dynamometer": ("f?_*",)})


def test_it_waits_for_enough_measurements_and_says_so():
    assert window(None, TABLE, 19) == Retraining({}, (), {"Ra": "19 measured parts so far; a predictor needs 20"})
    assert "no part has the feature 'tool'" in window(None, TABLE, FIRST, group="tool").waiting["Ra"]


def serials(keys):
    """A part is remembered by its serial and time, since serials may be used again."""
    return [key.partition("\n")[0] for key in keys]


def test_the_first_predictor_learns_from_no_part_after_the_window(first):
    assert serials(first.trained["Ra"].seen) == list(TABLE["part"][:FIRST])
    assert set(first.trained["Ra"].predictor.features) == {"feed", "fz_ts_max"}


def test_a_declared_sensor_gets_its_verdict(first):
    assert {own.name: own.needed for own in first.trained["Ra"].report.sensors} == {"dynamometer": True, "mic": False}


def test_a_few_more_measurements_change_nothing(first):
    assert window(first, TABLE, FIRST + 19) == first


def test_a_challenger_that_is_worse_on_parts_that_neither_saw_is_turned_away(first):
    faulty_gauge = TABLE.assign(Ra=TABLE["Ra"].mask(TABLE.index.isin(range(FIRST, 90)), 3 * OTHER_RA))
    after = window(first, faulty_gauge, 130)
    assert (after.trained["Ra"].predictor, after.events) == (first.trained["Ra"].predictor, ())
    assert len(after.trained["Ra"].checked) == 130 - FIRST
    assert window(after, faulty_gauge, 135) == after


def test_a_steady_process_raises_no_event(first):
    after = window(first, TABLE, ALL)
    assert (after.events, after.trained["Ra"].upset, after.trained["Ra"].since) == ((), None, None)


@pytest.mark.slow
def test_a_new_driver_is_one_event_and_a_new_predictor(first):
    table = changed(OTHER_RA)
    after = window(first, table, 130)
    ((event,), trained) = after.events, after.trained["Ra"]
    assert (event.event, event.code, event.features) == ("driver_shift", "Ra", ("mic_ts_max", "fz_ts_max"))
    assert event.sentence.startswith("Ra now depends on mic_ts_max and no longer follows fz_ts_max")
    assert abs(trained.since - TABLE["time"][FIRST]) <= pd.Timedelta(hours=3)
    assert set(serials(trained.seen)).isdisjoint(TABLE["part"][90:]), "the parts that judged it"
    assert cell.on_new_parts(trained.predictor, table[130:], table["Ra"][130:])[0] < 0.1
    assert window(after, table, ALL).events == ()


def test_a_recalibrated_gauge_gets_a_new_predictor_and_no_event(first):
    table = changed(1.4 * TABLE["Ra"])
    after = window(first, table, 130)
    assert after.events == ()
    assert cell.on_new_parts(after.trained["Ra"].predictor, table[130:], table["Ra"][130:])[0] < 0.12


def test_a_feature_that_the_settings_now_ignore_is_given_up_at_once(first):
    assert "fz_ts_max" not in window(first, TABLE, FIRST, ignore=("fz_ts_max",)).trained["Ra"].predictor.features
