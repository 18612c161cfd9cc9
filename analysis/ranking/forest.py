"""A random forest for rare failures: each tree sees failed and good parts with equal weight."""

from dataclasses import dataclass

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor

from analysis.ranking.bags import Bag, draw_bag, smallest_leaf

TREES = 200


def grow(
    values: np.ndarray, failed: np.ndarray, weights: np.ndarray, rng: np.random.RandomState
) -> DecisionTreeRegressor:
    """`values` must be float32 without gaps: checking that would take as long as growing the tree.

    On two classes the squared error splits exactly as Gini impurity does, and spares the checks of a classifier.
    """
    tree = DecisionTreeRegressor(max_features="sqrt", min_samples_leaf=smallest_leaf(len(failed)), random_state=rng)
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
