"""A random forest for rare failures: each tree sees failed and good parts with equal weight.

Chen, Liaw and Breiman, "Using random forest to learn imbalanced data", 2004.
"""

from dataclasses import dataclass

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor

TREES = 200
GOOD_PER_FAILED = 2
SMALLEST_LEAF = 3
MOST_DRAWN = 1000  # parts of one class, for one tree


@dataclass(frozen=True)
class Bag:
    """The parts that a tree learns from, and the others, on which it can be judged."""

    rows: np.ndarray
    weights: np.ndarray
    unseen: np.ndarray


def draw_bag(failed: np.ndarray, rng: np.random.RandomState, most: int = MOST_DRAWN) -> Bag:
    classes = np.flatnonzero(failed), np.flatnonzero(~failed)
    weights = np.zeros(len(failed))
    for rows in classes:
        draws = min(len(rows), GOOD_PER_FAILED * min(map(len, classes)), most)
        weights += np.bincount(rng.choice(rows, draws), minlength=len(failed)) / draws
    return Bag(np.flatnonzero(weights), weights[weights > 0], np.flatnonzero(weights == 0))


def grow(
    values: np.ndarray, failed: np.ndarray, weights: np.ndarray, rng: np.random.RandomState, tried: float | str = "sqrt"
) -> DecisionTreeRegressor:
    """`values` must be float32 without gaps: checking that would take as long as growing the tree.

    `tried` is the share of the columns that each split chooses among.
    On two classes the squared error splits exactly as Gini impurity does, and spares the checks of a classifier.
    """
    leaf = max(SMALLEST_LEAF, int(np.sqrt(len(failed)) / 2))
    tree = DecisionTreeRegressor(max_features=tried, min_samples_leaf=leaf, random_state=rng)
    with config_context(skip_parameter_validation=True):
        return tree.fit(values, failed, sample_weight=weights, check_input=False)


def risk(tree: DecisionTreeRegressor, values: np.ndarray) -> np.ndarray:
    """The probability of failure, were failed and good parts equally common."""
    return tree.tree_.value[:, 0, 0][tree.tree_.apply(values)]


def balanced_loss(risks: np.ndarray, failed: np.ndarray) -> np.ndarray:
    """The squared error along the last axis, with both classes counting equally."""
    return (((1 - risks[..., failed]) ** 2).mean(axis=-1) + (risks[..., ~failed] ** 2).mean(axis=-1)) / 2


@dataclass(frozen=True)
class Forest:
    trees: list[DecisionTreeRegressor]
    bags: list[Bag]

    @classmethod
    def fit(cls, values: np.ndarray, failed: np.ndarray, seed: int, trees: int = TREES) -> "Forest":
        rng = np.random.RandomState(seed)
        bags = [draw_bag(failed, rng) for _ in range(trees)]
        return cls([grow(values[bag.rows], failed[bag.rows], bag.weights, rng) for bag in bags], bags)

    def risk(self, values: np.ndarray) -> np.ndarray:
        return np.mean([risk(tree, values) for tree in self.trees], axis=0)

    def unseen_risk(self, values: np.ndarray) -> np.ndarray:
        """For the parts that the forest was grown on, each judged by the trees that did not see it."""
        total, count = np.zeros((2, len(values)))
        for tree, bag in zip(self.trees, self.bags, strict=True):
            total[bag.unseen] += risk(tree, values)[bag.unseen] - 0.5
            count[bag.unseen] += 1
        return 0.5 + total / np.maximum(count, 1)
