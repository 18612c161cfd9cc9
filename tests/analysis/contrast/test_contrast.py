"""Planted differences and pure noise. benchmarks/contrast.py measures the same with more runs."""

import numpy as np
import pandas as pd
import pytest

from analysis.contrast import compare
from analysis.contrast.compare import contrast
from analysis.errors import AnalysisError
from benchmarks.contrast import covers, population, slow, trial

PARTS = 2400
AT = np.arange(PARTS)
NEST, LATER = AT % 2 == 0, AT >= PARTS // 2


@pytest.fixture
def rng():
    return np.random.default_rng(11)


def between(these, result=None, **columns):
    return contrast(population(pd.DataFrame(columns, range(len(these))), result), these, ~these)


def told(differences):
    return [(own.features, own.aspect) for own in differences]


@pytest.mark.parametrize("column", ["steady0", "slow1", "stepping2"])
def test_half_a_deviation_between_two_nests_is_named_and_nothing_else(column):
    assert [trial("two of four nests", seed, column) for seed in range(3)] == [{column}] * 3


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["two of four nests", "two spans", "a stretch and the rest"])
def test_drifting_columns_without_a_difference_are_seldom_named(layout):
    assert sum(bool(trial(layout, seed)) for seed in range(1000, 1050)) <= 4


@pytest.mark.slow
@pytest.mark.parametrize("drift", [(0, 0), (0.98, 3), (0.998, 2)], ids=["none", "bursts", "slow"])
def test_the_interval_of_a_trial_holds_the_true_change_while_scrap_drifts(drift):
    own, textbook = np.mean([covers(seed, *drift) for seed in range(1000, 1150)], axis=0)
    assert own >= 0.91
    assert textbook < 0.85 or drift == (0, 0)


def test_the_interval_of_a_mean_holds_while_it_drifts_and_still_shows_a_real_step(rng):
    def interval(values):
        return contrast(population(pd.DataFrame({"Ra": values})), LATER, ~LATER, measures=["Ra"]).measures[0].interval

    drifting = [interval(slow(rng, PARTS, 0.995) + rng.normal(size=PARTS) + LATER) for _ in range(40)]
    assert sum(low <= 1 <= high for low, high in drifting) >= 35
    low, high = interval(1e-6 * (rng.normal(size=PARTS) + LATER))
    assert 0.7e-6 < low < 1e-6 < high < 1.3e-6


def test_each_kind_of_difference_is_told_as_what_it_is_largest_first_with_twins_together(rng):
    force = rng.normal(size=PARTS) + 2 * NEST
    wild = rng.normal(size=PARTS) + 0.8 * NEST
    wild[1:20:2] = 5000
    found = between(
        NEST,
        force=force,
        travel=3 * force + rng.normal(0, 0.3, PARTS),
        gap=rng.normal(size=PARTS) * np.where(NEST, 1.5, 1),
        heat=np.where(NEST & (rng.random(PARTS) < 0.5), np.nan, rng.normal(size=PARTS)),
        tray=pd.Categorical(np.where(rng.random(PARTS) < 0.2 * NEST, "C", rng.choice(list("ABC"), PARTS))),
        wild=wild,
        speed=rng.normal(size=PARTS),
        limit=np.full(PARTS, 0.1),
        shot=AT * 1.0,
    )
    assert told(found.differences)[:3] == [
        (("force", "travel"), "mean"),
        (("heat",), "recorded"),
        (("wild",), "median"),
    ]
    assert set(told(found.differences)[3:]) == {(("gap",), "spread"), (("tray",), "share")}
    assert found.differences[0].values == pytest.approx((force[NEST].mean(), force[~NEST].mean()))
    assert found.differences[0].size == pytest.approx(2, abs=0.2)
    assert found.left_out[0].features == ("shot",)


def test_a_changed_setting_is_named_and_steady_wear_is_only_shown_as_drift(rng):
    found = between(LATER, feed=np.where(LATER, 0.12, 0.1), wear=AT / 400 + rng.normal(size=PARTS))
    assert (told(found.differences), told(found.drifting)) == ([(("feed",), "mean")], [(("wear",), "mean")])


def test_a_machine_that_only_ran_more_while_the_hall_was_warm_does_not_differ(rng):
    these = rng.random(PARTS) < np.where(LATER, 0.7, 0.3)
    found = between(these, hall=5 * LATER + rng.normal(size=PARTS))
    assert found.side_by_side
    assert (found.differences, told(found.drifting)) == ((), [(("hall",), "mean")])


def test_a_gap_that_wanders_but_never_closes_is_a_difference(rng):
    found = between(NEST, heat=rng.normal(size=PARTS) + NEST * np.where(LATER, 8, 2))
    assert told(found.differences) == [(("heat",), "mean")]


def test_one_part_with_a_rare_value_is_no_difference():
    assert between(AT < 20, alarm=pd.Categorical(np.where(AT == 3, "yes", "no"))).differences == ()


def test_a_change_in_scrap_that_is_only_product_mix_is_put_down_to_it(rng):
    heavy = rng.random(PARTS) < np.where(LATER, 0.8, 0.2)
    failed = rng.random(PARTS) < np.where(heavy, 0.3, 0.02)
    result = np.where(failed, np.where(AT % 3, "LEAK", "DENT\nLEAK"), "OK").astype(object)
    result[-100:] = None
    found = between(LATER, result, mold_code=8000.0 + heavy, mold_temp=np.round(200.0 + 30 * failed))
    assert [own.code for own in found.rates] == [None, "LEAK", "DENT"]
    leak = found.rates[1]
    assert (leak.failed, leak.parts) == ((failed[1200:-100].sum(), failed[:1200].sum()), (1100, 1200))
    assert leak.clear
    assert leak.mix.feature == "mold_code"
    assert leak.mix.change == pytest.approx(leak.change, abs=0.04)


def test_a_sample_neither_makes_a_stretch_look_unusual_nor_changes_the_figures(rng, monkeypatch):
    monkeypatch.setattr(compare, "MOST_CELLS", 0)
    parts = 200_000
    these = (np.arange(parts) // 300) == 333
    columns = {f"slow{n}": slow(rng, parts, 0.97) for n in range(12)}
    found = between(these, force=(force := rng.normal(size=parts) + 2 * these), **columns)
    assert found.compared[1] <= 2000
    assert told(found.differences) == [(("force",), "mean")]
    assert found.differences[0].values == pytest.approx((force[these].mean(), force[~these].mean()))


@pytest.mark.parametrize("these", [np.arange(10) < 5, np.arange(10) % 2 == 0, np.arange(41) % 8 == 0, AT % 400 == 3])
def test_the_smallest_sides_and_gappy_columns_give_an_answer(these, rng):
    size = len(these)
    sparse = np.where(np.arange(size) % 3, np.nan, rng.normal(size=size))
    found = between(
        these, ["OK"] * size, force=rng.normal(size=size) + 100 * these, sparse=sparse, blank=[np.nan] * size
    )
    assert told(found.differences)[0] == (("force",), "mean")
    assert not found.rates[0].clear


def test_a_side_without_parts_of_its_own_is_refused():
    with pytest.raises(AnalysisError, match="they have 2,400 and 0"):
        contrast(population(pd.DataFrame({"force": AT * 0.5})), AT >= 0, NEST)
