import numpy as np
import pandas as pd

from analysis.stations import station_health
from tests.analysis.tables import parts_of

PARTS = 2000


def health(change=lambda press: press, delays=None):
    rng = np.random.default_rng(0)
    times = pd.date_range("2026-03-02", periods=PARTS, freq="30s", tz="UTC")
    base = pd.DataFrame({"part": [f"P{i}" for i in range(PARTS)], "time": times, "result": "OK"})
    wind = base.assign(station="wind", **{"wind.turns": rng.normal(size=PARTS), "wind.set": 5.0})
    press = base.assign(station="press", time=times + pd.Timedelta("10s"), **{"press.force": rng.normal(size=PARTS)})
    found = station_health(parts_of(pd.concat([wind, change(press)])), delays or {})
    return {(s.station, fault) for s in found for fault in ("silent", "frozen") if getattr(s, fault)}


def test_a_healthy_line_has_no_faults():
    assert health() == set()


def test_a_station_that_stops_is_silent():
    assert health(lambda press: press[:-300]) == {("press", "silent")}


def test_a_station_that_always_reports_hours_late_is_not():
    assert health(lambda press: press[:-300], {"press": 4 * 3600}) == set()


def test_a_station_of_one_variant_is_not():
    assert health(lambda press: press[press.index // 250 % 2 == 0]) == set()


def test_a_station_that_repeats_itself_is_frozen():
    assert health(
        lambda press: press.assign(**{"press.force": press["press.force"].mask(press.index > 1900, 1.0)})
    ) == {("press", "frozen")}


def test_a_set_point_that_seldom_changes_is_not():
    assert health(lambda press: press.assign(**{"press.force": press.index // 400})) == set()


def test_a_station_stays_silent_however_many_parts_it_has_missed(monkeypatch):
    monkeypatch.setattr("analysis.stations.RECENT_PARTS", 500)
    assert health(lambda press: press[:600]) == {("press", "silent")}
