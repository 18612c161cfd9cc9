"""Cuts two groups of parts into blocks of time, and compares their means block by block."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from analysis.columns import some
from analysis.contrast.drift import OF_A_COLUMN, OF_A_GAP, OF_A_TRIAL, Chance, Prior, chance, correlations

BLOCKS, MOST_BLOCKS = 32, 64  # more where one side is a short stretch
SHARED_BLOCKS = 8  # that must hold both sides for them to count as made side by side
BLOCKS_OF_A_SIDE = 4
MOMENTS = (np.arange(4) + 0.5) / 4
FEWEST_DEGREES = 3
NEARLY_ALL = 0.95  # less than a whole block may disagree


@dataclass(frozen=True)
class Sums:
    """One series, for each side and block. The first row is for these."""

    totals: np.ndarray
    counts: np.ndarray


class Blocks:
    """Sides that were made side by side are compared within each block, so drift that they share cancels."""

    def __init__(self, these: np.ndarray, seconds: np.ndarray) -> None:
        """For each part, in order of time: whether it is one of these, and when it was made."""
        parts, fewer = len(these), int(min(these.sum(), (~these).sum()))
        block = _common_blocks(these)
        self.side_by_side, self._count = _side_by_side(these, block), int(block[-1]) + 1
        if not self.side_by_side:
            size = max(min(fewer / BLOCKS_OF_A_SIDE, parts / BLOCKS), parts / MOST_BLOCKS, 1)
            self._count = 0
            for side in (these, ~these):
                count = max(round(side.sum() / size), 1)
                block[side] = self._count + np.arange(side.sum()) * count // side.sum()
                self._count += count
        self._cell = block + self._count * ~these
        times = np.array([np.quantile(seconds[block == at], MOMENTS) for at in range(self._count)])
        used = self.sums(seconds).counts.all(axis=0) | (not self.side_by_side)
        self._related = correlations(times, np.ptp(times[used]) or 1)

    def sums(self, values: np.ndarray) -> Sums:
        known = ~np.isnan(values)
        cells, values = (self._cell, values) if known.all() else (self._cell[known], values[known])
        return Sums(*(np.bincount(cells, own, 2 * self._count).reshape(2, -1) for own in (values, None)))

    def scatter(self, values: np.ndarray) -> np.ndarray:
        """How far each value lies from the mean of its side in its block, which leaves drift out."""
        sums = self.sums(values)
        counts = np.where(sums.counts > 1, sums.counts, np.nan)
        means, unbiased = (own.ravel()[self._cell] for own in (sums.totals / counts, np.sqrt(counts / (counts - 1))))
        return np.abs(values - means) * unbiased

    def compare(
        self, series: Sequence[Sums], prior: Prior = OF_A_COLUMN
    ) -> Iterator[tuple[list[int], np.ndarray, Chance]]:
        """For the series that have values in the same blocks: their places, these less those, and what chance does.

        A series with values in too few blocks is passed over.
        """
        alike, prior = defaultdict(list), OF_A_GAP if self.side_by_side else prior
        for at, own in enumerate(series):
            alike[own.counts.tobytes()].append(at)
        for places in alike.values():
            counts = series[places[0]].counts
            means = np.stack([series[at].totals / np.maximum(counts, 1) for at in places], axis=2)
            if self.side_by_side:
                means, sizes, design = means[0] - means[1], _harmonic(*counts), np.ones((self._count, 1))
            else:
                means, sizes, design = means.sum(axis=0), counts.sum(axis=0), np.c_[counts[0] > 0, np.ones(self._count)]
            used = sizes > 0
            if used.sum() >= design.shape[1] + FEWEST_DEGREES and counts.any(axis=1).all():
                means, sizes, design, root = means[used], sizes[used], design[used], np.sqrt(sizes[used, None])
                differences = np.linalg.lstsq(design * root, means * root)[0][0]
                yield places, differences, chance(means, sizes, design, self._related[:, used][:, :, used], prior)

    def throughout(self, own: Sums) -> bool:
        """Whether one side lies above the other in block after block, however much the gap varies."""
        weights = _harmonic(*own.counts)
        signs = np.sign(np.subtract(*own.totals / np.maximum(own.counts, 1)))
        return bool(np.count_nonzero(weights) >= BLOCKS / 2 and abs(signs @ weights) >= NEARLY_ALL * weights.sum())

    def interval(self, values: np.ndarray, alpha: float, steady: tuple[float, float]) -> tuple[float, float] | None:
        """For these less those. It is never narrower than `steady`, the interval that holds without drift."""
        for _, [estimate], found in self.compare([self.sums(values)], OF_A_TRIAL):
            margin = found.margin(alpha)
            return min(float(estimate - margin), steady[0]), max(float(estimate + margin), steady[1])
        return None


def _side_by_side(these: np.ndarray, block: np.ndarray) -> bool:
    """Whether comparing within these blocks of time keeps most of what the parts can tell."""
    own, other = (np.bincount(block[side], minlength=block[-1] + 1) for side in (these, ~these))
    kept = _harmonic(own, other)
    return bool(np.count_nonzero(kept) >= SHARED_BLOCKS and kept.sum() >= _harmonic(own.sum(), other.sum()) / 2)


def thinned(these: np.ndarray, most: int) -> np.ndarray:
    """The rows of at most so many parts of each side, from all its span.

    Sides that lie apart are thinned to runs of consecutive parts. A scattered sample would average away the drift that
    a short stretch is full of, and so make that stretch look unusual.
    """
    kept, scattered = [], _side_by_side(these, _common_blocks(these))
    for rows in (np.flatnonzero(these), np.flatnonzero(~these)):
        if scattered or len(rows) <= most:
            kept.append(some(rows, most))
        else:
            kept += [run[: most // BLOCKS] for run in np.array_split(rows, BLOCKS)]
    return np.sort(np.concatenate(kept))


def _common_blocks(these: np.ndarray) -> np.ndarray:
    """The time in which both ran is cut evenly. What one side made before or after it is a block of its own."""
    turns = np.flatnonzero(np.diff(these))
    start, length = turns[0], turns[-1] + 2 - turns[0]
    count = np.clip(min(these.sum(), (~these).sum(), length) // 2, 1, BLOCKS)
    return np.clip((np.arange(len(these)) - start) * count // length, -1, count) + (start > 0)


def _harmonic(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The inverse variance of a difference between the means of so many parts."""
    return own * other / np.maximum(own + other, 1)
