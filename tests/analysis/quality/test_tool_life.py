import numpy as np
import pandas as pd
import pytest

from analysis.errors import AnalysisError
from analysis.quality.options import Measure
from analysis.quality.tool_changes import tools_of
from analysis.quality.tool_life import Wear
from benchmarks.tool_life import SHAPES, planted, scores


def cuts(*ages, life=100, seed=0):
    """Tools whose wear rises from 0.1 to 0.3 within `life` parts. Every fifth part is measured."""
    age = np.concatenate([np.arange(1.0, last + 1) for last in ages])
    wear = 0.1 + 0.2 * age / life + np.random.default_rng(seed).normal(0, 0.004, len(age))
    tool = np.repeat(np.arange(len(ages), dtype=float), ages)
    return pd.DataFrame({"tool": tool, "age": age, "VB": np.where(age % 5, np.nan, wear)})


def forecast(table, predicted=None, error=0, **measure):
    measure = Measure(**{"upper": 0.3, "tool": "tool"} | measure)
    predicted = np.full(len(table), np.nan) if predicted is None else predicted
    wear = Wear.of(table.drop(columns="VB"), table["VB"].to_numpy(), measure, predicted)
    (tool,) = wear.in_use()
    return Wear(**vars(wear) | {"error": error}).parts_left(tool)


@pytest.mark.slow
@pytest.mark.parametrize("earlier", [0, 4])
def test_planted_curves_are_covered_and_beat_the_mean_life(earlier):
    rows = [row for seed, shape in enumerate([*SHAPES] * 4) for row in planted(shape, seed, earlier)]
    found = scores(rows)
    assert found["covered %"] >= 85
    assert not earlier or found["error"] < 0.85 * found["plain error"]


def test_a_tool_comes_due_before_its_end_and_a_change_resets_it():
    half, late, over, new = (forecast(cuts(105, 105, 105, *ages)) for ages in ([50], [92], [120], [120, 1]))
    assert (half.low <= 50 <= half.high, half.left, half.due) == (True, pytest.approx(50, abs=8), False)
    assert (late.left, late.due, over.high) == (pytest.approx(8, abs=4), True, 0)
    assert (new.tool, new.age, new.left, new.due) == ("4", 1, pytest.approx(99, abs=8), False)


@pytest.mark.parametrize("last", [0.5, 1.5, 5])
def test_a_tool_that_was_run_far_past_its_limit_is_worn_out(last):
    table = cuts(105, 105, 105, 75)
    own = table["tool"] == 3
    table.loc[own, "VB"] += last * (table.loc[own, "age"] / 75) ** 2
    assert forecast(table).high == 0
    sensed = table["VB"].interpolate().where(own).to_numpy()
    assert forecast(table.assign(VB=table["VB"].mask(own)), sensed, error=0.02).high == 0


def test_a_broken_edge_has_nothing_left():
    table = cuts(105, 105, 105, 50)
    table.loc[len(table) - 1, "VB"] = 0.6
    assert forecast(table).left == 0


@pytest.mark.parametrize("measure", [{"tool": None, "tool_age": "age"}, {"tool": None}], ids=["counter", "wear"])
def test_a_change_shows_without_a_new_name(measure):
    table = cuts(105, 105, 40)
    assert forecast(table, **measure).left == forecast(table).left


def test_one_slip_of_the_gauge_is_no_change():
    table = cuts(90)
    table.loc[69, "VB"] = 0.0
    assert forecast(table).age == 90


def test_a_size_that_falls_meets_the_lower_of_two_limits():
    table = cuts(105, 105, 60)
    falling = forecast(table.assign(VB=25 - table["VB"]), lower=24.7, upper=25.1)
    assert (falling.limit, falling.left) == (24.7, forecast(table).left)


def test_roughness_is_forecast_for_the_hardest_feed():
    table = cuts(105, 105, 105, 60)
    rng = np.random.default_rng(1)
    feed = rng.choice([0.1, 0.15, 0.2], len(table))
    found = forecast(table.assign(VB=table["VB"] * feed / 0.2, feed=feed, nest=rng.choice([1.0, 2.0], len(table))))
    assert (found.settings, found.left) == ({"feed": "0.2"}, pytest.approx(40, abs=8))


def test_predictions_show_a_tool_that_wears_fast_before_it_is_measured():
    table = pd.concat([cuts(105, 105, 105), cuts(50, life=60).assign(tool=9.0, VB=np.nan)], ignore_index=True)
    predicted = np.where(table["tool"] == 9, 0.1 + 0.2 * table["age"] / 60, np.nan)
    assert (forecast(table).left, forecast(table, predicted, 0.01).left) == pytest.approx((50, 10), abs=7)


def test_a_tool_that_was_at_work_before_the_records_began_teaches_no_short_life():
    assert forecast(cuts(105, 105, 10)[60:]).earlier_tools == 1


def test_noise_gets_no_forecast():
    for seed in range(20):
        table = cuts(100, 100, 50).assign(VB=np.random.default_rng(seed).normal(0.25, 0.02, 250))
        with pytest.raises(AnalysisError, match="do not move towards the limit"):
            forecast(table)


@pytest.mark.parametrize(("parts", "in_use"), [("AAAB", "B"), ("ABABAB", "AB"), ("ABABC", "BC"), ("ABABCBCB", "CB")])
def test_tools_that_take_turns_stay_in_use(parts, in_use):
    tools = tools_of(pd.Series(list(parts)), None, np.full(len(parts), np.nan))
    assert "".join(tool.name for tool in tools if tool.in_use(len(parts) - 1)).endswith(in_use)
    assert tools[0].in_use(len(parts) - 1) == (parts in ("ABABAB", "ABABC"))
