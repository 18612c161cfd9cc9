import numpy as np
import pandas as pd
import pytest

from analysis.stations import natural, station_health, stations_of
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


@pytest.mark.parametrize(
    ("names", "pattern", "stations"),
    [
        (["L3_S29_F3348", "L3_S30_F3494", "L0_S2_F36", "L0_S10_F219"], None, ["L0_S2", "L0_S10", "L3_S29", "L3_S30"]),
        (["Station10_mp_1", "Station5_mp_89", "lot", "mould", "shift"], None, ["Station5", "Station10"]),
        (["Line1_OP20A force", "Line1_OP10 gap.max"], None, ["Line1_OP10", "Line1_OP20A"]),
        (["S1_temp", "S2_temp", "Max. force", "Temp.1", "stroke_1_max"], None, []),
        (["force_Z10", "gap_Z2", "lot"], r"_(Z\d+)$", ["Z2", "Z10"]),
        (["force_Z10", "gap_Z2", "lot"], r"Z\d+", ["Z2", "Z10"]),
    ],
)
def test_names_tell_their_stations_and_their_order(names, pattern, stations):
    found = stations_of(dict.fromkeys(names, ""), pattern=pattern)
    assert sorted(set(found.values()) - {""}, key=natural) == stations
    assert all(station in name for name, station in found.items())
