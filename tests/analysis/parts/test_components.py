"""Which component's values a part gets."""

from datetime import UTC, datetime, timedelta

import pandas as pd

from analysis.options import Options
from analysis.parts.assembly import assemble
from analysis.parts.components import DEEPEST, Made, joined_lines
from analysis.parts.dataset import dataset
from analysis.stations import station_health
from storage.record import Component, Record
from stream.histories import archive_histories, as_archive

START = datetime(2026, 3, 2, tzinfo=UTC)


def record(line, part, hour, station="", result=None, parts=None, **values):
    """A role is named after its line."""
    named = {role: Component(role, serial) for role, serial in (parts or {}).items()}
    time = START + timedelta(hours=hour)
    return Record(line=line, part=part, time=time, station=station, result=result, values=values, components=named)


def motors(*records):
    return joined_lines(
        {line: Made(assemble(own), own) for line, own in archive_histories(as_archive(records)).items()}, "motor"
    )


def column(parts, name):
    return [None if pd.isna(value) else value for value in parts.features[name]]


def stators(count):
    return [record("stator", f"S{n}", 0, "wind", turns=float(n)) for n in range(count)]


def test_values_come_from_any_depth_up_to_the_limit_whichever_record_is_first():
    lines = ["motor", *"abcde"]
    records = [record(own, "1", -at, parts={lines[at + 1]: "1"}, x=float(at)) for at, own in enumerate(lines[:-1])]
    records.append(record("e", "1", -9, x=5.0))
    for order in (records, records[::-1]):
        values = motors(*order).features.iloc[0]
        assert values.filter(regex="x$").to_dict() == {"a/b/c/d/x": DEEPEST, "a/b/c/x": 3, "a/b/x": 2, "a/x": 1, "x": 0}


def test_a_serial_that_came_round_means_the_last_part_that_had_it():
    made = [record("stator", f"S{n}", 240 * week + n / 60, turns=float(week)) for week in range(3) for n in range(20)]
    built = [record("motor", f"M{week}", 240 * week + 100, parts={"stator": "S5"}) for week in range(3)]
    parts = motors(*made, *built)
    assert (column(parts, "stator/turns"), parts.components.faults) == ([0, 1, 2], ())


def test_a_clock_may_be_hours_ahead_but_a_much_later_namesake_or_a_stand_in_is_no_component():
    made = [record("stator", serial, hour, turns=1.0) for serial, hour in (("S1", 9), ("S2", 90), ("NOREAD", 0))]
    built = [
        record("motor", f"M{n}", 1, result="OK", parts={"stator": s}) for n, s in enumerate(["S1", "S2", "NOREAD"])
    ]
    parts = motors(*made, *built)
    assert column(parts, "stator/turns") == [1, None, None]
    assert parts.components.faults == (
        "2 parts name a component of which there is no record: for one, M1 names stator S2 of line stator",
    )


def test_a_component_in_two_parts_counts_for_the_first():
    parts = motors(*stators(2), *(record("motor", f"M{n}", 1 + n, parts={"stator": f"S{min(n, 1)}"}) for n in range(4)))
    assert column(parts, "stator/wind.turns") == [0, 1, None, None]
    [fault] = parts.components.faults
    assert fault.startswith("2 parts name a component that an earlier part names too")


def test_the_component_at_the_verdict_counts_and_a_correction_is_no_swap():
    parts = motors(
        *stators(6),
        *(record("motor", f"M{n}", 1, "marry", parts={"stator": f"S{n}"}) for n in range(3)),
        record("motor", "M0", 3, "test", "NOISE"),
        record("motor", "M0", 4, "rework", parts={"stator": "S3"}),
        record("motor", "M0", 5, "test", "OK"),
        record("motor", "M1", 2, "rework", parts={"stator": "S4"}),
        record("motor", "M1", 3, "test", "OK"),
        record("motor", "M2", 1, "marry", parts={"stator": "S5"}),
    )
    assert column(parts, "stator/wind.turns") == [0, 4, 5]
    assert [fault.partition(":")[0] for fault in parts.components.faults] == [
        "2 parts name a second component in place of the first"
    ]


def test_rework_before_building_in_is_a_feature_and_rework_after_the_verdict_is_none():
    tested = [(0, 0, "OK"), (1, 0, "SHORT"), (1, 1, "OK"), (2, 0, "OK"), (2, 9, "OK")]
    parts = motors(
        *(record("stator", f"S{n}", hour, "test", result) for n, hour, result in tested),
        record("stator", "S2", 8, "teardown", "CRACK", depth=1.0),
        *(record("motor", f"M{n}", 5, result="NOISE", parts={"stator": f"S{n}"}) for n in range(3)),
    )
    assert column(parts, "stator/first_verdict") == ["OK", "SHORT", "OK"]
    assert column(parts, "stator/retested") == ["no", "yes", "no"]
    assert "stator/teardown.depth" not in parts.features


def test_a_cycle_is_cut_and_the_rest_of_the_component_stays():
    parts = motors(
        record("stator", "S1", 0, parts={"motor": "M1"}, turns=7.0),
        record("motor", "M1", 1, result="NOISE", parts={"stator": "S1"}, gap=1.0),
        record("motor", "M2", 2, result="OK", parts={"motor": "M2"}, gap=2.0),
    )
    assert list(parts.features) == ["gap", "stator/line", "stator/turns"]
    [fault] = parts.components.faults
    assert fault.startswith("2 parts name a component that is or contains the part itself")


def test_a_component_is_upstream_of_where_it_is_built_in_and_never_the_checks_own():
    records = []
    for n in range(200):
        bad, at = n % 10 == 0, 10 + n
        records += [
            record("stator", f"S{n}", n / 100, "wind", turns=n % 7 + 100.5 * bad),
            record("cover", f"C{n}", n / 100, "mould", weight=n % 11 + 0.5),
            record("motor", f"M{n}", at, "marry", parts={"stator": f"S{n}"}),
            record("motor", f"M{n}", at + 0.1, "test", "NOISE" if bad else "OK"),
            record("motor", f"M{n}", at + 0.2, "close", parts={"cover": f"C{n}"}),
        ]
    data = dataset(parts := motors(*records), "NOISE", Options())
    assert (list(data.features), data.defining, data.station) == (["stator/wind.turns"], (), "test")
    assert "cover/mould.weight" in {own.reason: own.features for own in data.left_out}["recorded after the check"]
    assert [own.station for own in station_health(parts, {})] == ["close", "marry", "test"]
