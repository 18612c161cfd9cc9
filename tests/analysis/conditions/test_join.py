"""A tag whose value is its own minute shows just which moment each part was given."""

from datetime import timedelta

import numpy as np
import pandas as pd

from analysis.conditions.join import with_conditions
from analysis.conditions.rules import Rules
from analysis.options import Options
from analysis.parts.assembly import assemble
from analysis.parts.dataset import Datasets, dataset
from analysis.stations import station_health
from tests.analysis.conditions.test_tags import at, tag
from tests.analysis.tables import history_of

MINUTES = np.arange(-100, 2000)
PARTS = np.arange(300)
FAILED = PARTS % 10 == 3


def minute(station=""):
    return tag(MINUTES, MINUTES + 0.0, station)


def station(name, delay, result=None, rows=PARTS >= 0, **values):
    columns = {f"{name}.{own}" if name else own: cells for own, cells in values.items()}
    table = pd.DataFrame({"part": [f"P{n:03}" for n in PARTS], "time": at(PARTS + delay), "station": name, **columns})
    return table.assign(result=result)[rows]


def noise(seed=0):
    return np.random.default_rng(seed).normal(size=len(PARTS))


def joined(line, tags, **rules):
    history = history_of(pd.concat(line))
    return with_conditions(assemble(history), history, tags, Rules(**rules))


def delays(parts):
    """For each condition, how many minutes after their start the parts were given it."""
    return {name: set((parts.features[name] - PARTS).dropna()) for name in parts.conditions}


def verdicts(code="A", failed=FAILED):
    return np.where(failed, code, "OK")


def test_a_station_s_tags_are_taken_there_and_the_line_s_at_the_start_and_at_far_stations():
    line = [station("wind", 0), station("glue", 5), station("oven", 200), station("test", 210, verdicts())]
    parts = joined(line, {"hall": minute(), "oven.zone": minute("oven"), "glue.pot": minute()})
    assert delays(parts) == {"hall": {0}, "hall at oven": {200}, "oven.zone": {200}, "glue.pot": {5}}
    assert [parts.stations[name] for name in ("hall", "hall at oven", "glue.pot")] == ["", "oven", "glue"]


def test_a_stay_is_from_two_records_a_setting_or_the_stations_on_either_side():
    def stay(name, first, last):
        return {f"{name} (lowest)": {first}, f"{name} (highest)": {last}, f"{name} (mean)": {(first + last - 1) / 2}}

    before, after, tags = station("wind", 0), station("test", 50, verdicts()), {"oven.zone": minute("oven")}
    in_and_out = [before, station("oven", 10), station("oven", 30), after]
    assert delays(joined(in_and_out, tags)) == {"oven.zone": {10}} | stay("oven.zone", 10, 30)
    stated = joined([before, station("oven", 30), after], tags, stays={"oven": timedelta(minutes=20)})
    assert delays(stated) == {"oven.zone": {30}} | stay("oven.zone", 10, 30)
    between = joined([before, after], tags, stations=("wind", "oven", "test"))
    assert delays(between) == {"oven.zone": {0}} | stay("oven.zone", 0, 50)


def test_neither_a_rework_nor_a_late_measurement_lengthens_a_stay():
    line = [station("oven", 0), station("oven", 20), station("test", 30, verdicts()), station("oven", 50, rows=FAILED)]
    assert delays(joined(line, {"oven.zone": minute("oven")}))["oven.zone (highest)"] == {20}
    history = history_of(pd.concat([station("", 0, x=noise()), station("", 300, Ra=noise())]), ["Ra"])
    assert with_conditions(assemble(history), history, {"hall": minute()}, Rules()).conditions == {"hall"}


def test_each_code_gets_only_what_came_before_its_own_check():
    early, late = FAILED, PARTS % 10 == 7
    line = [station("wind", 0, x=noise()), station("leak", 100, verdicts("A", early))]
    line += [station("oven", 200), station("final", 300, verdicts("B", late))]  # failed parts travel on
    parts = joined(line, {"hall": tag(MINUTES, np.sin(MINUTES)), "oven.zone": tag(MINUTES, np.cos(MINUTES), "oven")})
    assert set(dataset(parts, "A", Options()).features) == {"wind.x", "hall", "hall at leak"}
    assert set(dataset(parts, "B", Options()).features) == {"wind.x", *parts.conditions}
    assert {"oven.zone", "hall at oven"} < parts.conditions


def test_nothing_is_taken_after_the_verdict_on_the_whole_part():
    line = [station("wind", 0), station("", 10, verdicts()), station("pack", 200)]
    assert delays(joined(line, {"hall": minute(), "pack.heat": minute("pack")})) == {"hall": {0}}


def test_when_a_verdict_is_reported_does_not_decide_which_readings_a_part_gets():
    reported = np.where(FAILED, 70, 160)  # rejects at once, and good parts when their box is full
    parts = joined([station("wind", 0), station("test", reported, verdicts())], {"test.air": minute("test")})
    assert delays(parts) == {"test.air": {0}}
    cut_short = [station("", 0, x=noise()), station("", np.where(FAILED, 1, 3), verdicts())]
    assert delays(joined(cut_short, {"hall": minute()})) == {"hall": {0}}


def test_a_condition_that_decides_the_verdict_is_a_cause_and_not_the_check_s_own_measurement():
    humidity = np.round(60 + 10 * np.sin(PARTS / 9), 1)
    parts = joined([station("", 0, verdicts(failed=humidity > 68), x=noise())], {"humidity": tag(PARTS, humidity)})
    data = dataset(parts, "A", Options())
    assert (data.defining, list(data.features)) == ((), ["humidity", "x"])


def test_conditions_change_neither_the_route_nor_a_station_s_health():
    values = {"st1.x": noise(1), "st2.gap": noise(2), "st3.y": np.where(FAILED, np.nan, noise(3))}
    line = [station("", 0, verdicts(), **values)]
    tags = {f"tag {n}": minute() for n in range(9)} | {"chiller.flow": tag(range(60), noise()[:60], "chiller")}
    bare, parts = joined(line, {}), joined(line, tags)
    routes = [Datasets(own, Options()).route for own in (bare, parts)]
    assert (routes[1].steps, routes[1].checks) == (routes[0].steps, {"A": ("st2",)})
    assert station_health(parts, {}) == station_health(bare, {})

    stuck = [station("wind", 0, verdicts(), x=np.where(PARTS < 150, noise(), 1))]
    assert [own.frozen for own in station_health(joined(stuck, {"wind.air": minute("wind")}), {})] == [True]


def test_a_part_s_own_value_keeps_its_name():
    parts = joined([station("", 0, verdicts(), heat=noise())], {"heat": minute()})
    assert delays(parts) == {"heat (condition)": {0}}
    assert parts.features["heat"].tolist() == noise().tolist()
