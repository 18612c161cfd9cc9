"""Components in the monitor's engine: stock, archives, and causes that outlast their making."""

from datetime import timedelta

import numpy as np
import pytest
from msgspec.structs import replace

from analysis.options import Options
from analysis.schedule import Duration, Schedule
from scrapwatch.engine.hold_lists import hold_list
from scrapwatch.engine.marks import take_mark
from scrapwatch.engine.replay import replaying
from scrapwatch.engine.spans import completed
from scrapwatch.public.types import NewMark
from scrapwatch.settings import Settings
from storage.archive import archive_line
from storage.database import Database
from storage.dating import EARLIEST
from storage.record import Component, Record
from storage.records import LATEST, read_window
from stream.decode import decode
from stream.histories import parts_of
from tests.scrapwatch.motor_plant import MotorPlant, minute
from tests.storage.appending import append

SETTINGS = Settings(windows=Schedule(every=Duration(hours=8)), analysis=Options(method="select-k-best"))
DAY = 1440


def motor(name, at, stator):
    return Record(line="motors", part=name, time=minute(at), components={"stator": Component("stators", stator)})


def stator(name, at, station="wind", **values):
    return Record(line="stators", part=name, time=minute(at), station=station, values=values)


def stored_motors(database):
    return parts_of(completed(database, SETTINGS, "motors", read_window(database, "motors", EARLIEST, LATEST, 1000)))


@pytest.mark.parametrize("archived_days", [0, 1, 15, 500])
def test_components_are_found_however_old_archived_or_often_their_serials_came_round(tmp_path, archived_days):
    rounds = [stator(f"R{n}", day * DAY + n, turns=float(day)) for day in range(12) for n in range(20)]
    cured = [stator("S1", 30, turns=77.0), stator("S1", 20 * DAY, "cure", hours=5.0)]
    motors = [motor("M1", 9 * DAY + 600, "R4"), motor("M2", 400 * DAY, "S1"), motor("M3", 401 * DAY, "S9")]
    with Database(tmp_path) as database:
        append(database, [*sorted([*rounds, *cured], key=lambda own: own.time), *motors])
        archive_line(database, "stators", minute(archived_days * DAY), 10**6)
        values = stored_motors(database).features[["stator/wind.turns", "stator/cure.hours"]]
    assert values.fillna(-1).to_numpy().tolist() == [[9, -1], [77, 5], [-1, -1]]


def test_a_component_brings_the_conditions_that_it_met(tmp_path):
    readings = [
        decode(b'{"line": "stators", "station": "oven", "time": "%s", "conditions": {"humidity": %d}}' % (time, value))
        for value in range(60)
        for time in [minute(value).isoformat().encode()]
    ]
    with Database(tmp_path) as database:
        append(database, [*readings, stator("S1", 10, "oven"), stator("S2", 40, "oven")])
        append(database, [motor("M1", DAY, "S2"), motor("M2", DAY + 1, "S1")])
        assert stored_motors(database).features["stator/oven.humidity"].tolist() == [40, 10]


class Story:
    def __init__(self, replay, plant):
        self.replay, self.engine, self.plant, self.built, self.seen = replay, replay.engine, plant, 0, set()
        self.play(sorted([*plant.cores, *plant.stators], key=lambda own: own.time))

    def play(self, records):
        events = [own for own in self.replay.events(records) if own.id not in self.seen]
        self.seen |= {own.id for own in events}
        return [own for own in events if own.event in ("new_cause", "cause_gone")]

    def build(self, count):
        first, self.built = self.built, count
        return self.play(self.plant.motors[first:count])

    @property
    def line(self):
        return self.engine.board.lines["motors"]

    @property
    def incident(self):
        [incident] = self.line.incidents()
        return incident

    def lists(self):
        return hold_list(self.engine.database, SETTINGS, self.line, self.incident, self.line.report.watch.end)

    def mark(self, action, **more):
        asked = NewMark(line="motors", incident=self.incident.id, action=action, **more)
        take_mark(self.engine.database, SETTINGS, self.line, self.incident, asked, self.line.report.watch.end)


@pytest.mark.slow
def test_a_cause_that_is_over_in_its_own_line_stays_open_until_the_stock_is_used_up():
    plant = MotorPlant(count=4000, wait=5000, bad=(1200, 2400), risk=0.7)
    good = [n for n in plant.taken if not plant.exposed[n]]
    with replaying(SETTINGS) as replay:
        story = Story(replay, plant)
        [alert] = story.build(2400)
        assert alert.sentence.startswith("stator/core/stack.carrier 3")
        assert "of line stators that are not yet built in" in alert.sentence
        [exposure] = story.incident.exposures
        assert story.incident.state == "open"
        assert abs(exposure.since - minute(1200)) < timedelta(hours=3) > abs(exposure.until - minute(2400))

        lists = story.lists()
        assert plant.exposed_motors(2400) <= set(lists.holds["part"])
        assert plant.exposed_in_stock(2400) <= set(lists.components["part"])
        assert lists.components["exposed"].sum() < 1.2 * len(plant.exposed_in_stock(2400))
        assert set(lists.components["part"]).isdisjoint(f"S{n}" for n in plant.taken[:2400])

        story.mark("fixed")
        assert story.build(2880) == []
        assert (story.incident.state, story.incident.fix.state) == ("checking", "waiting")
        assert plant.exposed_motors(2880) <= set(story.lists().holds["part"])

        held_back = [own for own in plant.motors[2880:] if int(own.components["stator"].part[1:]) not in good]
        [gone] = story.play([own for own in plant.motors[2880:] if own not in held_back])
        assert (gone.event, story.incident.state) == ("cause_gone", "verified")

        [again] = story.play([replace(own, time=minute(9100 + n)) for n, own in enumerate(held_back)])
        assert (again.event, story.incident.state) == ("new_cause", "returned")
        assert story.lists().components.empty


@pytest.mark.slow
def test_every_part_with_an_exposed_component_is_on_one_list_or_the_other():
    plant = MotorPlant(count=1200)
    spare, twice, abroad, *_ = sorted(plant.exposed_in_stock(900))
    loose = next(own for own in plant.cores[600:] if own.values["carrier"] == "3")
    plant.cores.append(replace(loose, part="loose"))
    second = next(n for n in plant.taken[:900] if plant.exposed[n])  # made on another line
    plant.stators[second] = replace(plant.stators[second], line="stators 2")
    at = list(plant.taken).index(second)
    plant.motors[at] = replace(plant.motors[at], components={"stator": Component("stators 2", f"S{second}")})
    unexposed = min({f"M{n}" for n in range(900)} - plant.exposed_motors(900))
    with replaying(SETTINGS) as replay:
        story = Story(replay, plant)
        story.build(900)
        pump = replace(motor("P1", 3950, abroad), line="pumps")
        story.play([motor(unexposed, 3910, spare), motor("X1", 3920, twice), motor("X2", 3930, twice), pump])
        lists = story.lists()
        assert {unexposed, "X1", "X2"} <= set(lists.holds["part"])
        stock = lists.stock_sheet().set_index("part")
        assert set(stock.index) == plant.exposed_in_stock(900) - {spare, twice} | {"loose"}
        assert stock.loc[abroad, ["where", "built into"]].tolist() == ["built in elsewhere", "P1"]
        assert stock.loc["loose", ["line", "where"]].tolist() == ["cores", "not built in"]

        story.mark("release", parts=["loose", "X1"])
        assert "loose" not in set(story.lists().stock_sheet()["part"])
        assert "X1" not in set(story.lists().sheet()["part"])


@pytest.mark.slow
def test_hold_lists_say_which_component_is_in_a_part_and_which_part_a_component_is_in():
    plant = MotorPlant(count=1200)
    for n in np.flatnonzero(plant.exposed)[::2]:
        plant.stators[n] = replace(plant.stators[n], result="SURGE")
    with replaying(SETTINGS) as replay:
        story = Story(replay, plant)
        story.build(900)
        built = {f"S{own}": f"M{n}" for n, own in enumerate(plant.taken[:900]) if plant.exposed[own]}
        assert story.lists().sheet().set_index("stator serial")["part"].to_dict() == built

        line = story.engine.board.lines["stators"]
        [incident] = line.incidents()
        held = hold_list(story.engine.database, SETTINGS, line, incident, line.report.watch.end).sheet()
        assert held.set_index("part")["built into"].dropna().to_dict() == built
        assert set(held["part"][held["built into"].isna()]) == plant.exposed_in_stock(900)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "value", "pallets"),
    [("lot", lambda n: n // 1000, [0, 1, 2, 3, 11, 16, 17, 18]), ("carrier", lambda n: n % 7, [10, 11, 12, 13, 14])],
)
def test_pallets_that_no_part_has_tried_yet_are_held_too(name, value, pallets):
    """Stators wait on pallets of 200. Lot 2 or carrier 2 is bad throughout, but was built in from some pallets only."""
    rng, plant = np.random.default_rng(1), MotorPlant(count=0)
    plant.stators = [stator(f"S{n}", n, **{name: f"No. {value(n)}"}) for n in range(4000)]
    taken = np.concatenate([200 * own + rng.permutation(200) for own in pallets])
    for at, n in enumerate(taken):
        result = "NOISE" if rng.random() < (0.4 if value(n) == 2 else 0.004) else "OK"
        plant.motors.append(replace(motor(f"M{at}", 5000 + at, f"S{n}"), result=result))
    waiting = {f"S{n}" for n in set(range(4000)).difference(taken) if value(n) == 2}
    with replaying(SETTINGS) as replay:
        story = Story(replay, plant)
        events = story.build(len(taken))
        assert "of line stators that are not yet built in" in events[0].sentence
        assert name != "lot" or events[-1].sentence.endswith(
            "The cause still applies to 800 components of line stators that are not yet built in"
        )
        assert story.lists().both["exposed"].all()  # so releasing the margins lets none go
        assert set(story.lists().stock_sheet()["part"]) == waiting

        story.play([motor("late", 7000, oldest := min(waiting))])
        assert "late" in set(story.lists().sheet()["part"])
        assert set(story.lists().stock_sheet()["part"]) == waiting - {oldest}
