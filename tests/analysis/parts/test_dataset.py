"""Which parts and columns make up a code's data set, when parts are sorted out along the line."""

import numpy as np
import pandas as pd
import pytest

from analysis.errors import AnalysisError
from analysis.parts.dataset import codes
from tests.analysis.sorting_line import (
    PARTS,
    STATIONS,
    columns_of,
    count,
    counts,
    data_of,
    reasons,
    records,
    sort_out,
    table,
    unprefixed,
)
from tests.analysis.tables import parts_of

NAMED = ("winding", "press", "gauge", "camera")  # against the alphabet
EXPECTED = [("A", 2, ("OK", "B", "C")), ("B", 3, ("OK", "C")), ("C", 4, ("OK",))]


@pytest.mark.parametrize("stations", [STATIONS, NAMED, ("op5", "op10", "op20", "op100")])
@pytest.mark.parametrize("form", [np.nan, 0, -999, "records"])
def test_each_code_has_the_parts_and_values_up_to_its_check(form, stations):
    frame = table(stations=stations)
    given = records(frame, stations) if form == "records" else sort_out(frame, form, stations)
    for code, reached, passing in EXPECTED:
        data = data_of(given, code)
        assert list(data.features) == columns_of(frame, *stations[:reached])
        assert sorted(reasons(data)) == columns_of(frame, *stations[reached:])
        assert counts(data) == (count(frame, code), count(frame, *passing))
        assert data.features.frame().min().min() > 5
        assert data.station == stations[reached - 1] or (stations == NAMED and data.station is None)


@pytest.mark.parametrize("filler", [np.nan, 0, -1, -999, 9999.99])
def test_later_values_are_left_out_where_names_show_no_station(filler):
    frame = table()
    for code, reached, passing in EXPECTED:
        data = data_of(unprefixed(sort_out(frame, filler)), code)
        assert list(data.features) == list(unprefixed(frame[columns_of(frame, *STATIONS[:reached])]))
        assert counts(data) == (count(frame, code), count(frame, *passing))


def test_a_controller_that_holds_its_last_value_leaks_nothing():
    data = data_of(unprefixed(sort_out(table()).ffill()), "A")
    assert {name[:3] for name in data.features} == {"st1", "st2"}
    assert "repeat" in reasons(data)["st3x"]


@pytest.mark.parametrize("word", ["0", "-", "N/A"])
def test_a_filler_in_a_later_category_is_no_perfect_cause(word):
    frame = sort_out(table(), 0)
    frame["st3.nest"] = np.where(frame["result"] == "A", word, np.resize(list("KLMN"), PARTS))
    assert "filler" in reasons(data_of(unprefixed(frame), "A"))["st3nest"]


def test_a_later_flag_filled_with_zero_is_left_out():
    frame = table()
    frame["st3.side"] = np.arange(PARTS) % 2
    frame["st3.slot"] = np.arange(PARTS) % 24
    assert {"st3side", "st3slot"} <= set(reasons(data_of(unprefixed(sort_out(frame, 0)), "A")))


@pytest.mark.parametrize("bad", [0, 17, 47])
def test_a_carrier_with_all_the_failures_is_not_taken_for_a_filler(bad):
    frame = table()
    frame["carrier"] = np.where(frame["result"] == "C", bad, np.random.default_rng(1).integers(48, size=PARTS))
    assert "carrier" in data_of(unprefixed(frame), "C").features


def test_a_zero_at_a_station_that_the_part_got_past_is_a_reading():
    frame = sort_out(table())
    frame.loc[frame["result"] == "B", "st1.x"] = 0
    assert "st1.x" in data_of(frame, "B").features


def test_one_failure_is_enough_to_place_the_check():
    frame = table().assign(result="OK")
    frame.loc[700, "result"] = "A"
    for filler in (np.nan, 0, -999):
        assert list(data_of(sort_out(frame, filler), "A").features) == columns_of(frame, "st1", "st2")


def test_settings_place_the_check_where_failed_parts_travel_on():
    frame = table(stations=NAMED)
    data = data_of(frame, "B", stations=NAMED, checks={"A": "press", "B": "gauge", "C": "camera"})
    assert (data.station, list(data.features)) == ("gauge", columns_of(frame, *NAMED[:3]))
    assert counts(data) == (count(frame, "B"), count(frame, "OK", "C"))


def test_a_variant_that_skips_a_station_keeps_it_in_the_search():
    frame = table()
    short = np.random.default_rng(1).random(PARTS) < np.where(frame["result"] == "B", 0.8, 0.4)
    frame.loc[short, columns_of(frame, "st2")] = np.nan
    frame.loc[short & (frame["result"] == "A"), "result"] = "OK"
    data = data_of(sort_out(frame), "B")
    assert list(data.features) == columns_of(frame, "st1", "st2", "st3")
    assert counts(data) == (count(frame, "B"), count(frame, "OK", "C"))


@pytest.mark.parametrize("form", [np.nan, 0, "records"])
def test_a_variant_that_skips_the_check_has_not_passed_it(form):
    frame = table()
    skips = (np.random.default_rng(1).random(PARTS) < 0.4) & (frame["result"] != "B")
    if form == "records":
        given = records(frame)
        given = given[(given["station"] != "st3") | ~given["part"].isin(frame["part"][skips])]
    else:
        given = sort_out(frame, form)
        given.loc[skips, columns_of(frame, "st3")] = form
    data = data_of(given, "B")
    assert counts(data) == (count(frame, "B"), count(frame[~skips], "OK", "C"))
    assert list(data.features) == columns_of(frame, "st1", "st2", "st3")


def test_good_parts_that_read_zero_at_the_check_have_passed_it():
    frame = table().drop(columns=["st4.x", "st4.y", "st4.z"])
    frame["st4.scratches"] = np.random.default_rng(1).poisson(0.2, PARTS) + 3 * (frame["result"] == "C")
    assert counts(data_of(sort_out(frame), "C")) == (count(frame, "C"), count(frame, "OK"))


def test_parts_pass_either_of_two_testers_side_by_side():
    frame = table()
    given = records(frame)
    second = (given["station"] == "st4") & given["part"].isin(frame["part"][::2])
    moved = given[second].dropna(axis=1).rename(columns=lambda name: name.replace("st4", "st4b"))
    data = data_of(pd.concat([given[~second], moved.assign(station="st4b")]), "C")
    assert counts(data) == (count(frame, "C"), count(frame, "OK"))


def test_columns_that_cannot_be_causes_are_left_out_with_their_reasons():
    frame = table()
    scrap = frame["result"] != "OK"
    frame = frame.assign(
        serial=np.arange(PARTS),
        label="S" + frame["part"],
        recipe=7,
        verdict=np.where(scrap, "NOK", "OK"),
        repair_minutes=frame["st1.x"].where(scrap),
    )
    assert reasons(data_of(frame, "C")) == {
        "serial": "names or counts the parts",
        "label": "names or counts the parts",
        "recipe": "the same in every part",
        "verdict": "restates the verdict",
        "repair_minutes": "recorded only for failed parts",
    }


def test_settings_ignore_columns_and_name_categories():
    data = data_of(table().assign(nest=np.arange(PARTS) % 3), "C", ignore=("st1.x",), categories=("nest",))
    assert reasons(data) == {"st1.x": "ignored as asked"}
    assert list(data.features["nest"].cat.categories) == ["0", "1", "2"]


def test_the_order_of_rows_and_columns_does_not_matter():
    given = records(table())
    plain, shuffled = data_of(given, "B"), data_of(given.sample(frac=1, random_state=0).iloc[:, ::-1], "B")
    pd.testing.assert_frame_equal(plain.features.frame(), shuffled.features.frame())
    assert (plain.failed == shuffled.failed).all()
    assert plain.time.is_monotonic_increasing


def test_an_unknown_code_is_refused_with_the_known_ones():
    assert codes(parts_of(table())) == ["A", "B", "C"]
    with pytest.raises(AnalysisError, match=r"'Z'.*A, B, C"):
        data_of(table(), "Z")


@pytest.mark.parametrize("parts", [1, 2, 50])
def test_a_line_with_failures_alone_has_no_good_parts(parts):
    assert counts(data_of(table(parts=parts).assign(result="A"), "A")) == (parts, 0)


@pytest.mark.parametrize(
    ("name", "good", "bad", "restates"),
    [("state", "OK", "C", True), ("st3.error", "NONE", "E7", True), ("st3.nest", "left", "right", False)],
)
def test_with_one_code_a_restated_verdict_is_told_from_a_perfect_cause(name, good, bad, restates):
    frame = table()
    failed = frame["result"] == "C"
    data = data_of(frame.assign(result=np.where(failed, "C", "OK"), **{name: np.where(failed, bad, good)}), "C")
    assert (name not in data.features) == restates


@pytest.mark.parametrize(
    ("pattern", "stations"),
    [("Station{}", ()), ("L3_S{}", ()), ("OP{}0", ()), ("cell{}", ("cell1", "cell2", "cell3", "cell4"))],
)
def test_a_station_before_an_underscore_is_known_by_its_number_or_from_the_settings(pattern, stations):
    frame = sort_out(table())
    renamed = frame.rename(columns=lambda name: f"{pattern.format(name[2])}_{name[4:]}" if "." in name else name)
    assert data_of(renamed, "A", stations=stations).station == pattern.format(data_of(frame, "A").station[2])
