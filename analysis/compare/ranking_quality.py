"""Ranking quality Q(j): the balanced accuracy of a forest on a ranking's top j features, over that on all."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from analysis.compare.classifiers import forest_on
from analysis.compare.folds import Fold
from analysis.ranking.leads import leads_of
from analysis.ranking.sample import RankingSample

SIZES = (1, 2, 3, 5, 10, 20, 50)
TREES = 100  # each fold needs dozens of these forests

Ranker = Callable[[RankingSample], np.ndarray]


def sizes_for(features: int) -> list[int]:
    return sorted({min(size, features) for size in SIZES})


def hit_rates(called_failed: np.ndarray, failed: np.ndarray) -> tuple[float, float]:
    """Sensitivity and specificity."""
    return float(called_failed[failed].mean()), float(1 - called_failed[~failed].mean())


class Judge:
    """Scores rankings on one fold. Methods often agree on their top features, which then cost one forest."""

    def __init__(self, fold: Fold) -> None:
        self._train = fold.train
        self._accuracy = cache(lambda kept: np.mean(hit_rates(forest_on(fold, np.array(kept), TREES), fold.failed)))

    def accuracies(self, ranker: Ranker) -> list[float]:
        """For each of `sizes_for`, and last for all features. The ranker is shown the training parts alone."""
        names = self._train.names
        place = {name: at for at, name in enumerate(names)}
        order = [place[name] for lead in leads_of(self._train, ranker(self._train)) for name in lead.features]
        return [float(self._accuracy(tuple(sorted(order[:size])))) for size in [*sizes_for(len(names)), len(names)]]


def quality(accuracies: Sequence[Sequence[float]], features: int) -> tuple[tuple[int, float], ...]:
    """From what `Judge.accuracies` gave in each fold."""
    *top, whole = np.mean(accuracies, axis=0)
    return tuple(
        (size, float(own / whole) if whole else 0.0) for size, own in zip(sizes_for(features), top, strict=True)
    )
