"""Readings in a monitor: stored once, joined wherever parts are read, and never taken for parts."""

import asyncio
import json
import time
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from analysis.options import Options
from analysis.schedule import Duration
from scrapwatch.engine import ledger_upkeep
from scrapwatch.engine.conditions import with_readings
from scrapwatch.engine.engine import Engine
from scrapwatch.engine.intake import HTTP, Message
from scrapwatch.engine.ledger import Ledger
from scrapwatch.engine.scheduler import Attempt, is_due
from scrapwatch.engine.workers import OwnThread
from scrapwatch.settings import Service, Settings
from storage import readings
from storage.archive import archive_line, archive_paths
from storage.arrivals import newest_arrivals
from storage.backup import restore_backup, write_backup
from storage.database import Database
from storage.dating import EARLIEST
from storage.records import LATEST, read_window
from storage.retractions import Choice
from storage.slices import SliceFiles
from stream.histories import parts_of
from tests.scrapwatch.lines import START, message

MINUTE = timedelta(minutes=1)
SETTINGS = Settings(analysis=Options(conditions_from=("hall",), method="select-k-best"))


def reading(minute, line="hall", **conditions):
    return json.dumps({"line": line, "time": (START + minute * MINUTE).isoformat(), "conditions": conditions}).encode()


def made(minutes, line="a"):
    return [message(f"P{n}", START + n * MINUTE, line=line, values={"x": n % 7}, result="OK") for n in minutes]


def hall(minutes, line="hall"):
    return [reading(n, line, rh=n + 0.5) for n in minutes]


class Shop:
    def __init__(self, folder, settings=SETTINGS):
        self.database, self.settings = Database(folder), settings
        self.restart()

    def restart(self):
        self.engine = Engine(self.database, self.settings, OwnThread())
        self.board = self.engine.board

    def post(self, payloads, send=None):
        return self.engine.intake.take(Message(HTTP, own, send=send) for own in payloads)

    def analyse(self):
        for line in self.board.lines.values():
            asyncio.run(self.engine.rewind(line))
            asyncio.run(self.engine.attend(line, self.engine.windows.clock(line.name), line.seq))
            assert not line.failure

    def values(self, name="rh", line="a"):
        """As a window has them, and the pages agree."""
        span = read_window(self.database, line, EARLIEST, LATEST, 10_000)
        features = parts_of(with_readings(self.database, self.settings, line, span)).features
        index = ledger_upkeep.brought_up_to_date(self.database, self.settings, line, lambda share: None)
        ledger = Ledger(SliceFiles(self.database.folder, line), index, self.settings.analysis, [name])
        found = features.reindex(columns=[name])[name].astype(object).fillna(-1).tolist()
        assert ledger.read(EARLIEST, LATEST, [name]).values[name].astype(object).fillna(-1).tolist() == found
        return found

    def take_back(self, **choice):
        choice = Choice(**choice, through=self.engine.intake.arrivals())
        return self.engine.retracting.take_back(choice, skip_missing=False)


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setattr(ledger_upkeep, "FEWEST_PARTS", 1)
    monkeypatch.setattr(ledger_upkeep, "SLICE_PARTS", 8)
    shop = Shop(tmp_path / "data")
    yield shop
    shop.database.close()


def test_a_hall_is_stored_once_serves_several_lines_and_is_no_line(shop):
    assert shop.post([*hall(range(0, 30, 10)), *made([5, 25]), *made([15], "b")]).stored == 6
    assert shop.post(hall(range(0, 30, 10))).duplicates == 3
    assert (shop.values(), shop.values(line="b")) == ([0.5, 20.5], [10.5])
    shop.post([reading(0, "b", rh=99.5)])
    assert (shop.values(), shop.values(line="b")) == ([0.5, 20.5], [99.5])
    for _ in range(2):
        assert {name: line.records for name, line in shop.board.lines.items()} == {"a": 2, "b": 1}
        assert (shop.board.readings, shop.board.records) == ({"hall": 3, "b": 1}, 7)
        shop.restart()


def test_late_readings_and_corrections_reach_parts_that_were_counted_long_ago(shop):
    shop.post(made(range(30)))
    assert shop.values() == [-1] * 30
    shop.post([reading(-20 * 1440, recipe="A"), reading(12, rh=1.5)])
    assert (shop.values(), shop.values("recipe")) == ([-1] * 12 + [1.5] * 18, ["A"] * 30)
    for value in (2.5, None, 1.5):
        shop.post([reading(12, rh=value)])
        assert shop.values()[-1] == (value or -1)


@pytest.mark.parametrize("source", ["a", "hall"])
def test_readings_make_a_line_due_only_where_parts_have_passed_them(shop, source):
    shop.post(made(range(100)))
    shop.analyse()
    line, clock, arrivals = shop.board.lines["a"], START + 99 * MINUTE, newest_arrivals(shop.database, 0)
    line.newest, now, heard = None, time.monotonic(), line.last_arrival
    last = Attempt(now, line.seq, line.records, 0, clock)

    shop.post(hall(range(100, 3000, 10), source))  # the line stands
    assert shop.engine.is_analysed(line)
    assert not is_due(line, last, 15 * MINUTE, now + 10_000)
    assert (shop.engine.windows.clock("a"), line.last_arrival) == (clock, heard)
    assert newest_arrivals(shop.database, 0) == arrivals

    shop.post(hall([90], source))
    assert [is_due(line, last, 15 * MINUTE, now + seconds) for seconds in (600, 1000)] == [False, True]
    shop.post(hall(range(0, 90, 10), source))  # a backlog does not wait
    assert is_due(line, last, 15 * MINUTE, time.monotonic() + 2)
    shop.restart()
    assert not shop.engine.is_analysed(shop.board.lines["a"])


def test_a_historian_s_clock_has_no_say_in_the_dates_of_parts(shop):
    now = datetime.now(UTC)
    shop.post([json.dumps({"line": "a", "station": "oven", "time": now.isoformat(), "conditions": {"t": 1}}).encode()])
    shop.post([message("P1", now + timedelta(hours=8))])  # local time, labelled as UTC
    assert shop.database.rows("SELECT count(*) FROM records WHERE time != dated") == [(0,)]


@pytest.mark.parametrize("source", ["a", "hall"])
def test_readings_are_taken_back_and_put_back_for_every_line_that_they_serve(shop, source):
    shop.post([*made(range(10)), *made(range(10), "b")])
    shop.post([*hall([0], source), reading(5, source, rh=None)], send="wrong")
    shop.analyse()
    whole, served = shop.values(), {"a", "b"} if source == "hall" else {"a"}
    retraction = shop.take_back(send="wrong")
    assert {name for name, line in shop.board.lines.items() if line.recompute} == served
    assert (shop.values(), shop.board.readings, shop.board.lines["a"].records) == ([-1] * 10, {}, 10)
    shop.analyse()
    assert shop.engine.retracting.undo(retraction.id) == 2
    assert {name for name, line in shop.board.lines.items() if line.recompute} == served
    assert shop.values() == whole == [0.5] * 5 + [-1] * 5


def test_archived_readings_still_count_are_known_again_and_are_in_a_backup(shop, tmp_path):
    payloads = [*hall(range(0, 3000, 100)), reading(0, "a", recipe="A")]
    shop.post([*payloads, *made(range(2000, 3000, 100))])
    before = shop.values(), shop.values("recipe")
    for name in ("a", "hall"):
        archive_line(shop.database, name, START + 1990 * MINUTE, 10**9)
    assert shop.database.rows("SELECT count(*) FROM records") == [(20,)]
    assert shop.post(payloads).stored == 0
    with (tmp_path / "backup.tar").open("wb") as file:
        write_backup(shop.database, file)
    restore_backup(tmp_path / "backup.tar", tmp_path / "restored")
    restored = Shop(tmp_path / "restored")
    with restored.database:
        assert (restored.values(), restored.values("recipe")) == before
        assert before[1] == ["A"] * 10


def test_a_hall_s_old_readings_are_archived_though_it_has_no_windows(shop):
    shop.post([*hall([0, 200 * 1440]), *made(range(10))])
    shop.analyse()
    assert len(archive_paths(shop.database, "records", "hall", EARLIEST, LATEST)) == 1
    assert shop.values() == [0.5] * 10


def test_a_flood_of_readings_is_thinned_and_none_moves_earlier(shop, monkeypatch):
    monkeypatch.setattr(readings, "MOST_VALUES", 200)
    shop.post([*(reading(n / 10, rh=n / 10) for n in range(1000)), reading(3, mode="on"), *made([10, 50, 99])])
    span = with_readings(shop.database, SETTINGS, "a", read_window(shop.database, "a", EARLIEST, LATEST, 1000))
    assert sum(map(len, span.readings.tables)) < 350  # with the 100 from before the first part
    features = parts_of(span).features
    assert (np.array([10, 50, 99]) - features["rh"]).between(0, 1).all()
    assert features["mode"].tolist() == ["on"] * 3


def test_a_monitor_keeps_the_readings_of_the_halls_of_its_own_lines(tmp_path):
    options = Options(conditions_from=("hall",), max_reading_age={"r*": Duration(minutes=3)})
    shop = Shop(tmp_path, Settings(service=Service(lines=("a",)), line={"a": options}))
    with shop.database:
        receipt = shop.post([*hall([0]), *hall([0], "yard"), *made([3, 4])])
        assert (receipt.stored, len(receipt.rejected), shop.values()) == (3, 1, [0.5, -1])


@pytest.mark.slow
def test_a_cause_keeps_its_feature_when_the_way_to_its_station_falls_below_an_hour(tmp_path, monkeypatch):
    monkeypatch.setattr(ledger_upkeep, "SLICE_PARTS", 1000)
    shop, rng = Shop(tmp_path / "data"), np.random.default_rng(0)
    humidity = rng.normal(60, 8, 4000).round(1)
    shop.post(reading(10 * n, rh=value) for n, value in enumerate(humidity[:400]))

    def make(numbers, way):
        for n in numbers:
            result = "BLISTER" if rng.random() < (0.4 if humidity[(n + way) // 10] > 68 else 0.005) else "OK"
            yield message(f"P{n}", START + n * MINUTE, line="a", station="load", values={"x": n % 7})
            yield message(f"P{n}", START + (n + way) * MINUTE, line="a", station="paint", result=result)

    for numbers, way in ((range(1200), 62), (range(1200, 3500), 58)):
        shop.post(make(numbers, way))
        shop.analyse()
        [incident] = shop.board.lines["a"].incidents()
        assert (incident.cause.features[0], incident.state) == ("rh at paint", "open")
        assert incident.cause.exposed.parts + incident.cause.others.parts > 0.9 * numbers[-1]
    index = ledger_upkeep.brought_up_to_date(shop.database, SETTINGS, "a", lambda share: None)
    assert [own.conditions for own in index.slices] == [("rh", "rh at paint")] * 4
    shop.database.close()
