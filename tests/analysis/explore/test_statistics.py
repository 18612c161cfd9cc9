"""Control limits, best ranges, capability and unusual values, against noise and against what was planted."""

import numpy as np
import pandas as pd
import pytest

from analysis.explore.control import control_limits
from analysis.explore.levels import levels_of
from analysis.explore.unusual import standing_of
from analysis.explore.values import bar_edges, best_range, capability, glance, range_edges
from analysis.quality.options import Measure


def out_of_control(failed, parts):
    return failed / parts >= control_limits(failed, parts, np.ones(len(parts), bool)).high


@pytest.mark.parametrize("periods", [14, 100])
@pytest.mark.parametrize(
    ("size", "usual", "drift"), [(60, 0.004, 0), (5000, 0.02, 0), (5000, 0.02, 0.25), (300, 0.3, 0.1)]
)
def test_chance_and_drift_seldom_pass_the_control_limit_and_a_bad_spell_does(periods, size, usual, drift):
    rng, false, found = np.random.default_rng(1), [], []
    for _ in range(150):
        parts, rates = rng.integers(size // 2, size * 2, periods), usual * rng.lognormal(0, drift, periods)
        false.append(out_of_control(rng.binomial(parts, rates), parts).mean())
        rates[-(spell := periods // 7) :] = 0.15 + 2 * usual
        found.append(out_of_control(rng.binomial(parts, rates), parts)[-spell:].mean())
    assert np.mean(false) < 0.01
    assert np.mean(found) > 0.9


def best(values, failed):
    edges = range_edges(glance(values))
    return best_range(np.searchsorted(edges, values, "right"), failed, edges)


def test_the_range_with_least_scrap_is_the_planted_one_and_noise_has_none():
    rng = np.random.default_rng(2)
    values = rng.uniform(100, 110, 8000)
    found = best(values, failed := rng.random(8000) < np.where((values > 103) & (values < 107), 0.005, 0.05))
    assert (found.low, found.high, found.steady) == (pytest.approx(103, abs=0.3), pytest.approx(107, abs=0.3), True)
    assert found.inside.failed == failed[(values >= found.low) & (values < found.high)].sum()
    assert np.mean([best(rng.normal(size=3000), rng.random(3000) < 0.03) is not None for _ in range(300)]) < 0.05


def test_a_few_extreme_parts_get_a_range_of_their_own():
    rng = np.random.default_rng(6)
    failed = (values := rng.normal(size=20_000)) < -2.9
    assert best(values, failed).outside.share > 0.5


def test_a_range_that_only_shares_its_time_with_low_scrap_is_not_steady():
    rng = np.random.default_rng(3)
    late = np.arange(8000) >= 5000
    assert not best(rng.normal(3 * late), rng.random(8000) < np.where(late, 0.08, 0.01)).steady


def test_drift_lowers_ppk_and_not_cpk():
    rng = np.random.default_rng(4)
    values = 125.002 + rng.normal(0, 0.004, 20_000) + np.linspace(-1, 1, 20_000) * 0.003 * 3**0.5
    able = capability(values, Measure(lower=124.98, upper=125.02))
    assert (able.cp, able.cpk, able.pp, able.ppk) == pytest.approx((0.04 / 0.024, 1.5, 0.04 / 0.03, 1.2), rel=0.02)
    one_sided = capability(values, Measure(upper=125.01))
    assert (one_sided.cp, one_sided.outside) == (None, (values > 125.01).sum())
    assert capability(np.ones(100), Measure(upper=2)).cpk is None


@pytest.mark.parametrize(
    "values", [[5.0], [0.0] * 99 + [1], [*range(-50, 50), 1e12], [0.0] * 900 + [*range(100)], [1e-9, 2e-9]]
)
def test_odd_values_get_edges_in_order(values):
    ordered = glance(np.array(values, float))
    assert (np.diff(range_edges(ordered)) > 0).all()
    assert 1 <= (np.diff(edges := bar_edges(ordered)) > 0).sum() == len(edges) - 1 <= 45


def test_a_far_value_and_a_rare_name_are_unusual_but_not_a_skewed_tail_or_a_lot():
    rng = np.random.default_rng(5)
    normal, skewed = pd.Series(rng.normal(size=2000)), pd.Series(rng.lognormal(0, 0.5, 2000))
    assert [standing_of(value, normal).unusual for value in (-4.5, 0, 2.5, 4.5)] == [True, False, False, True]
    assert not standing_of(3.0, skewed).unusual
    assert [standing_of(value, pd.Series([80.0] * 100)).unusual for value in (80.0, 81.0)] == [False, True]
    assert standing_of("Z", pd.Series(["A", "B"] * 100, dtype="category")).unusual
    assert not standing_of("L1", pd.Series([f"L{n // 5}" for n in range(2000)], dtype="category")).unusual


def test_rare_levels_are_taken_together_and_blanks_apart():
    number, names = levels_of(pd.Series(["10", "9", "9", None, "x", "10"], dtype="category"), most=2)
    assert [names[at] for at in number] == ["10", "9", "9", "(not recorded)", "(all others)", "10"]
    assert names[:2] == ["9", "10"]
