"""The fast drop-column ranking against the plain one, and on causes that are hard to see."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from analysis.ranking import drop_column
from analysis.ranking.leads import rank_leads
from analysis.ranking.sample import sample_of, sample_rows
from analysis.twins import twin_groups
from tests.analysis.ranking import plain_drop_column
from tests.analysis.ranking.cases import data_of, fails, names, noise


def top(frame, risk, count, seed):
    return set(names(rank_leads(data_of(frame, fails(risk, frame, seed)), "drop-column")[:count]))


@pytest.mark.parametrize("seed", range(2))
def test_it_orders_causes_as_the_plain_recipe_does(seed):
    frame = noise(seed, parts=2000, features=6)
    frame["m05"] = frame["m00"] + 0.1 * frame["m05"]
    # A stand-in looks important alone, and is not once its source is there.
    frame["m04"] = frame["m00"] + frame["m04"]
    failed = fails(expit(3 * frame["m00"] + 1.5 * frame["m01"] - 1), frame, seed)
    sample = sample_of(frame, failed, sample_rows(failed), twin_groups(frame))
    fast, plain = drop_column.importances(sample), plain_drop_column.importances(sample, trees=20, folds=3)
    assert list(np.argsort(-fast)[:2]) == list(np.argsort(-plain)[:2]) == [0, 1]
    assert np.corrcoef(fast, plain)[0, 1] > 0.9


@pytest.mark.parametrize("seed", range(2))
def test_both_tails_and_a_pair_are_found_among_many_features(seed):
    frame = noise(seed, parts=8000, features=80)
    assert top(frame, np.where(frame["m70"].abs() > 1.7, 0.08, 0.01), 1, seed) == {"m70"}
    assert top(frame, np.where(frame["m33"] * frame["m61"] > 0.5, 0.1, 0.01), 2, seed) == {"m33", "m61"}


@pytest.mark.parametrize("kind", [float, "category"])
def test_one_carrier_among_dozens_is_found(kind):
    frame, carrier = noise(0, parts=8000, features=30), np.arange(8000) % 48
    frame["carrier"] = pd.Series(carrier.astype(str)).astype(kind)
    assert top(frame, np.where(carrier == 17, 0.15, 0.01), 1, 0) == {"carrier"}


@pytest.mark.parametrize("parts", [2000, 100_000])
def test_forty_failures_and_thousands_show_their_cause(parts):
    frame = noise(0, parts, features=20)
    assert top(frame, np.where(frame["m07"] > 1.5, 0.15, 0.01), 1, 0) == {"m07"}


def test_a_category_with_many_levels_is_no_favourite_on_noise():
    wins = 0
    for seed in range(8):
        frame = noise(seed, parts=1500, features=7)
        frame["lot"] = pd.Categorical((np.arange(1500) // 50).astype(str))
        wins += top(frame, 0.05, 1, seed) == {"lot"}
    assert wins <= 3
