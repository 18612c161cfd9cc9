"""Splits a data set for cross-validation, so that nothing learnt from the scored parts reaches a model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from analysis.parts.dataset import Dataset
from analysis.ranking.sample import RankingSample, sample_of, sample_rows

FOLDS = 5
STRETCHES = 100
RUN_REACH = 2  # a stretch ends only where so many parts on either side are good
MOST_FAILED = 1500


@dataclass(frozen=True)
class Fold:
    train: RankingSample
    values: np.ndarray  # of the scored parts, encoded as `train` is
    failed: np.ndarray


def folds_of(data: Dataset, twins: Sequence[Sequence[str]], seed: int = 0) -> Iterator[Fold]:
    rows = sample_rows(data.failed, MOST_FAILED)
    fold = assign_folds(data.failed[rows], seed)
    for number in range(FOLDS):
        train = sample_of(data.features, data.failed, rows[fold != number], twins, seed)
        scored = rows[fold == number]
        yield Fold(train, train.encoding.apply(data.features, scored), data.failed[scored])


def assign_folds(failed: np.ndarray, seed: int) -> np.ndarray:
    """A fold for each part, with failed and good parts in every fold. The parts must be in order of time.

    Neighbours stay together: a model that has seen nine failures of one jam has not predicted the tenth.
    """
    stretch = _stretches(failed)
    counts = np.array([np.bincount(stretch[own], minlength=STRETCHES) for own in (failed, ~failed)])
    shuffled = np.random.default_rng(seed).permutation(STRETCHES)
    fold_of, totals = np.zeros(STRETCHES, dtype=int), np.zeros((2, FOLDS), dtype=int)
    for at in shuffled[np.argsort(-counts[0, shuffled], kind="stable")]:
        fold_of[at] = np.argmin(totals[0 if counts[0, at] else 1])
        totals[:, fold_of[at]] += counts[:, at]
    if totals.min() >= 2:
        return fold_of[stretch]
    # The failures lie too close together to share out by stretch, so each class is cut into consecutive pieces.
    fold = np.empty(len(failed), dtype=int)
    for own in (failed, ~failed):
        fold[own] = np.arange(own.sum()) * FOLDS // own.sum()
    return fold


def _stretches(failed: np.ndarray) -> np.ndarray:
    """Numbers each part's stretch. They are about equally long, but one that would end in a run of failures goes on."""
    before = np.r_[0, np.cumsum(failed)]
    places = np.arange(len(failed))
    near = before[np.minimum(places + RUN_REACH, len(failed))] > before[np.maximum(places - RUN_REACH, 0)]
    calm = np.r_[places[~near], len(failed)]
    cuts = calm[calm.searchsorted(np.arange(1, STRETCHES) * len(failed) // STRETCHES)]
    return cuts.searchsorted(places, side="right")
