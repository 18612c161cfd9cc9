"""Whether a lead's importance among the newest parts differs from that among the earlier ones, beyond its noise.

Drop-column importance is a mean over the parts, so one set of trees gives it for any stretch of time. Its noise is
that of a block bootstrap, in closed form: whole stretches are resampled, so runs of failures and drift widen it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from analysis.ranking.gains import Gains

LEADS = 5  # as the dashboard shows
FEWEST_FAILURES = 50  # on either side, and as many good parts
SPLIT_STEP = 1.15  # each split has so many times the newest failures of the one before
ALIKE_SPLITS = 3  # neighbours share nearly all their parts, and count as one test
WORTH_SAYING = 1.4  # times the importance
BLOCKS = 24
SELDOM = 0.2  # times as often as a value would change between parts in no order


@dataclass(frozen=True)
class Shift:
    group: int
    split: int  # the first of the newer parts
    before: float
    after: float


def shifts_of(
    gains: Gains, first: int, alpha: float, in_spells: Callable[[int], bool] = lambda _: False
) -> list[Shift]:
    """Among the parts from `first` on, the clearest first. Without a change, any is found at about `alpha`.

    Each lead gets a share of that by its importance. Groups that come `in_spells` are passed over.
    """
    failed = gains.failed[first:]
    means = np.maximum(gains.means(), 0)
    leading = [at for at in np.argsort(-means, kind="stable")[:LEADS] if means[at] and not in_spells(gains.groups[at])]
    values, splits = gains.values[leading, first:], _splits(failed)
    if not (splits and leading):
        return []
    tests = [_compare(values, failed, split) for split in splits]
    z, before, after = (np.array(own) for own in zip(*tests, strict=True))
    before, after = np.maximum(before, 0), np.maximum(after, 0)
    z = np.where(np.maximum(before, after) > WORTH_SAYING * np.minimum(before, after), z, 0)
    z += ndtri(alpha * means[leading] / means.sum() / (2 * max(len(splits) / ALIKE_SPLITS, 1)))  # beyond its limit
    best = int(z.max(axis=1).argmax())
    return [
        Shift(int(gains.groups[leading[at]]), first + splits[best], float(before[best, at]), float(after[best, at]))
        for at in np.argsort(-z[best])
        if z[best, at] > 0
    ]


def comes_in_spells(values: np.ndarray) -> bool:
    """As a lot does. Trees learn each spell's scrap by heart, so its importance follows the line's ups and downs."""
    values = values[~np.isnan(values)]
    shares = np.unique(values, return_counts=True)[1] / max(len(values), 1)
    return bool(np.count_nonzero(np.diff(values)) < SELDOM * len(values) * (1 - (shares**2).sum()))


def _splits(failed: np.ndarray) -> list[int]:
    failures, good_before = np.flatnonzero(failed), np.cumsum(~failed)
    splits, newest = [], float(FEWEST_FAILURES)
    while newest <= len(failures) - FEWEST_FAILURES:
        split = int(failures[-int(newest)])
        if min(good_before[split], good_before[-1] - good_before[split]) >= FEWEST_FAILURES:
            splits.append(split)
        newest *= SPLIT_STEP
    return splits


def _compare(values: np.ndarray, failed: np.ndarray, split: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each lead, the size of its move in standard errors, and its importance before and after the split."""
    newer = np.arange(len(failed)) >= split
    means, variance, residuals = np.zeros((2, len(values))), np.zeros(len(values)), np.zeros_like(values)
    for kind in (failed, ~failed):
        pooled = values[:, kind].var(axis=1)
        for side, rows in enumerate((kind & ~newer, kind & newer)):
            own = values[:, rows]
            means[side] += own.mean(axis=1) / 2
            # Gains are skewed, so a few parts' own variance is least just where their mean is furthest off.
            variance += np.maximum(own.var(axis=1), pooled) / rows.sum() / 4
            residuals[:, rows] = (own - own.mean(axis=1, keepdims=True)) / kind.sum()
    error = np.sqrt(variance * _design_effect(residuals))
    return np.divide(np.abs(means[1] - means[0]), error, out=np.zeros(len(error)), where=error > 0), *means


def _design_effect(residuals: np.ndarray) -> np.ndarray:
    """How many times the variance of resampled blocks is that of resampled parts."""
    apart = np.maximum((residuals**2).sum(axis=1), np.finfo(float).tiny)
    sums = np.add.reduceat(residuals, np.arange(BLOCKS) * residuals.shape[1] // BLOCKS, axis=1)
    return np.maximum((sums**2).sum(axis=1) / apart * BLOCKS / (BLOCKS - 2), 1)  # two means were fitted
