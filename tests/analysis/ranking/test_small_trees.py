"""The trees that are grown side by side, against scikit-learn's."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from analysis.ranking.bags import Bag, smallest_leaf
from analysis.ranking.small_trees import grow


def bag_of(weights, first=0):
    return Bag(first + np.arange(len(weights)), weights, np.array([], dtype=int))


def risks(values, failed, allowed, tried, seed=0):
    bag, rng = bag_of(np.ones(len(failed))), np.random.RandomState(seed)
    return grow(values.astype(np.float32), failed, [bag], np.array(allowed), tried, rng).risks(
        values.astype(np.float32)
    )


@pytest.mark.parametrize("parts", [10, 60, 400])
def test_each_tree_is_the_one_that_scikit_learn_grows_on_its_bag_and_columns(parts):
    rng = np.random.default_rng(parts)
    values = rng.normal(size=(parts + 5, 6)).astype(np.float32)
    values[:, 1], values[:, 2], values[:, 3] = values[:, 1].round(1), values[:, 2] > 0, 0
    failed = values[:, 0] + values[:, 1] + rng.normal(size=parts + 5) > 0
    bags = [bag_of(rng.uniform(0.5, 2, parts), first) for first in (0, 5)]  # odd weights, so that no two splits tie
    allowed = np.r_[np.eye(6, dtype=bool), np.tri(6, dtype=bool)]
    found = grow(values, failed, bags, allowed, 1.0, np.random.RandomState(0)).risks(values)
    for own, columns, bag in zip(found, allowed, np.repeat(bags, 6), strict=True):
        tree = DecisionTreeRegressor(min_samples_leaf=smallest_leaf(parts), random_state=0)
        seen = values[bag.rows][:, columns]
        np.testing.assert_allclose(own[bag.rows], tree.fit(seen, failed[bag.rows], bag.weights).predict(seen))


def test_a_tree_without_columns_gives_every_part_the_mean():
    assert (risks(np.arange(40.0)[:, None], np.arange(40) < 10, [[False]], 0.5) == 0.25).all()


def test_columns_that_cannot_split_do_not_end_a_tree():
    failed = np.arange(40) < 10
    values = np.c_[np.zeros((40, 3)), failed]
    assert (risks(values, failed, np.ones((20, 4), dtype=bool), 0.25) == failed).all()


@pytest.mark.parametrize("tried", [0.5, 1.0])
def test_of_two_equal_columns_neither_is_favoured(tried):
    failed = np.arange(40) < 20
    values, allowed = np.c_[failed, failed].astype(np.float32), np.ones((200, 2), dtype=bool)
    trees = grow(values, failed, [bag_of(np.ones(40))], allowed, tried, np.random.RandomState(0))
    assert np.mean([split.column for split in trees.splits]) == pytest.approx(0.5, abs=0.15)
