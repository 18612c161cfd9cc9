"""A check's own measurements are set apart, and causes are not."""

import numpy as np
import pytest

from tests.analysis.sorting_line import PARTS, data_of, records, sort_out, table, unprefixed


def judged(frame, failed):
    """Code B for these parts, unless they were sorted out before."""
    result = frame["result"].replace("B", "OK")
    return frame.assign(result=result.mask(failed & (result != "A"), "B"))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("form", [sort_out, records, lambda frame: unprefixed(sort_out(frame, -999))])
def test_two_measurements_with_limits_define_the_code(form, seed):
    frame = table(seed)
    data = data_of(form(judged(frame, (frame["st3.x"] > 24.5) | ((frame["st3.y"] - 20).abs() > 5))), "B")
    assert [name.replace(".", "") for name in data.defining] == ["st3x", "st3y"]
    assert not set(data.defining) & set(data.features)


@pytest.mark.parametrize("seed", range(10))
def test_noise_and_a_strong_cause_at_the_check_define_nothing(seed):
    frame = table(seed)
    assert data_of(sort_out(frame), "B").defining == ()
    failed = (frame["st3.x"] > 23) & (np.random.default_rng(seed + 100).random(PARTS) < 0.5)
    assert data_of(sort_out(judged(frame, failed)), "B").defining == ()


@pytest.mark.parametrize("form", [sort_out, records, lambda frame: unprefixed(sort_out(frame))])
def test_a_column_from_an_earlier_station_that_separates_is_a_cause(form):
    frame = table()
    data = data_of(form(judged(frame, frame["st1.x"] > 24)), "B")
    assert data.defining == ()
    assert {"st1.x", "st1x"} & set(data.features)


@pytest.mark.parametrize("kind", [str, float])
@pytest.mark.parametrize("nests", [8, 24])
def test_a_nest_that_fails_every_part_is_a_cause(kind, nests):
    frame = table()
    frame["st3.nest"] = (np.arange(PARTS) % nests + 1).astype(kind)
    data = data_of(sort_out(judged(frame, frame["st3.nest"] == kind(nests))), "B")
    assert data.defining == ()
    assert "st3.nest" in data.features


def test_rounding_and_a_part_let_through_do_not_hide_the_limit():
    frame = table()
    failed = frame["st3.x"] > 23.52
    failed[frame["st3.x"].idxmax()] = False
    assert data_of(sort_out(judged(frame, failed).round({"st3.x": 1})), "B").defining == ("st3.x",)


def test_each_variant_may_have_its_own_limit():
    frame = table()
    frame["st1.variant"] = np.resize(["short", "long", "heavy"], PARTS)
    failed = frame["st3.x"] > 24
    frame["st3.x"] += frame["st1.variant"].map({"short": 0, "long": 10, "heavy": 20})
    assert data_of(sort_out(judged(frame, failed)), "B").defining == ("st3.x",)


def test_the_same_reading_in_other_units_defines_the_code_too():
    frame = table()
    frame["st3.inches"] = frame["st3.x"] / 25.4
    assert data_of(sort_out(judged(frame, frame["st3.x"] > 24)), "B").defining == ("st3.inches", "st3.x")


def test_settings_say_which_is_which():
    frame = table()
    frame = sort_out(judged(frame, frame["st3.x"] > 24))
    assert data_of(frame, "B", upstream=("st3.x",)).defining == ()
    stated = data_of(frame, "B", defining={"B": ("st3.y",)})
    assert stated.defining == ("st3.y",)
    assert "st3.x" in stated.features


def test_a_code_named_after_a_measurement_is_defined_by_it_from_the_first_failure():
    frame = table().drop(columns="result").pipe(unprefixed)
    worst = frame["st3x"] == frame["st3x"].max()
    assert data_of(frame.assign(result=np.where(worst, "st3x", "OK")), "st3x").defining == ("st3x",)
    assert data_of(frame.assign(result=np.where(worst, "st1x", "OK")), "st1x").defining == ()
