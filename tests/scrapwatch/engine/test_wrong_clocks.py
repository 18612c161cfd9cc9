"""Stations whose clocks are wrong, and lines that recover."""

import json
import stat
from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from tests.released.frozen import ANSWERS, SETTINGS, unpack
from tests.scrapwatch.lines import CYCLE, START, message, production
from tests.scrapwatch.monitor import Monitor
from tests.servers.process import eventually

HOUR, DAY, MINUTE = timedelta(hours=1), timedelta(days=1), timedelta(minutes=1)


def window_end(monitor, line="a"):
    return datetime.fromisoformat(monitor.get("/api/status")["lines"][line]["window_end"])


@pytest.mark.parametrize("wrong", ["wind", "test"])
@pytest.mark.parametrize("off", [2 * HOUR, DAY, 30 * DAY, -50 * 365 * DAY])
@pytest.mark.slow
def test_a_station_with_a_wrong_clock_counts_at_the_time_that_its_records_come(plant, wrong, off):
    for hour in range(0, 40, 4):  # long enough for a date that was a day ahead to have come
        for station, now in (("wind", START + hour * HOUR), ("test", START + hour * HOUR + 5 * MINUTE)):
            with time_machine.travel(now, tick=False):
                plant.post(message(f"P{hour}", now + off * (station == wrong and hour > 0), station=station))
    visits = plant.parts().visits
    for station, after in (("wind", 0 * MINUTE), ("test", 5 * MINUTE)):
        real = [START + hour * HOUR + after for hour in range(0, 40, 4)]
        assert max(abs(seen - time) for seen, time in zip(visits[station], real, strict=True)) < MINUTE


def test_a_whole_line_that_labels_local_time_as_utc_keeps_its_times(plant):
    time = datetime.now(UTC) + 9 * HOUR
    plant.post(message("P", time, station="wind"), message("P", time + MINUTE, station="test"))
    assert plant.parts().visits.iloc[0].to_dict() == {"wind": time, "test": time + MINUTE}


def test_a_wrong_date_in_old_history_stays_among_its_neighbours(plant):
    plant.post(message("P0"), message("P1", datetime(2099, 1, 1, tzinfo=UTC)), message("P2", START + HOUR))
    parts = plant.parts()
    assert (parts.ids.tolist(), parts.time.max()) == (["P0", "P1", "P2"], START + HOUR)


@pytest.mark.slow
def test_dates_far_ahead_delete_nothing_and_hide_no_cause(tmp_path):
    start = datetime.now(UTC) - 1500 * CYCLE
    with Monitor(tmp_path, '[windows]\nevery = "4h"\n[retention]\ndelete_after = "180d"') as monitor:
        monitor.post(production(0, 600, start=start))
        monitor.post([message(f"F{n}", start + n * HOUR, station="pack") for n in range(200 * 24)])
        monitor.wait_for_windows()
        assert window_end(monitor) < datetime.now(UTC) + 15 * HOUR
        monitor.post(production(600, 900, "K", start=start))
        assert eventually(lambda: monitor.metric("scrapwatch_cause_active"))[0].labels["feature"] == "nest"
        assert monitor.stop() == 0
    assert not (monitor.data / "archive").exists()


@pytest.mark.slow
def test_a_line_that_the_first_release_left_in_the_future_recovers_and_its_folder_is_made_private(tmp_path):
    sent = max(row["arrived"] for row in ANSWERS["export records"] if row["line"] == "stranded")
    frozen_at = datetime.fromisoformat(sent)
    data = unpack(tmp_path)
    with Monitor(tmp_path, SETTINGS) as monitor:
        assert window_end(monitor, "stranded") < frozen_at + 15 * HOUR
        parts = production(600, 1200, "K", start=frozen_at - 16 * HOUR, line="stranded")
        assert datetime.fromisoformat(json.loads(parts[-1])["time"]) < frozen_at
        monitor.post(parts)
        eventually(lambda: monitor.metric("scrapwatch_cause_active", line="stranded", feature="nest"))
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) & 0o077 for path in data.iterdir()}
    assert modes == dict.fromkeys({"archive", "scrapwatch.duckdb", *modes}, 0)
