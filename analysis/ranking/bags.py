"""What one tree learns from, where failures are rare: failed and good parts with equal weight.

Chen, Liaw and Breiman, "Using random forest to learn imbalanced data", 2004.
"""

from dataclasses import dataclass

import numpy as np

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


def smallest_leaf(parts: int) -> int:
    """For a bag of so many."""
    return max(SMALLEST_LEAF, int(np.sqrt(parts) / 2))
