"""Finds features that say the same thing: force and travel, or a carrier and the track it rides on.

Twins hide each other from any ranking, since either can stand in for the other.
"""

import numpy as np
import pandas as pd

from analysis.columns import distinct_counts, has_fractions, matrix, some
from analysis.features import Tabular

SAMPLE = 2000
ALIKE = 0.9
WORTH_A_LOOK = 0.6  # correlation with gaps counted as average values, which understates it
STRETCHES = 50  # changes are taken over one such share of the parts
CHANGES_ALIKE = 0.6
FEWEST_PARTS = 20
MOST_LEVELS = 200
LEVEL_PAIRS = 600
RETURNS = 3  # how often a level must come round, on average, to be more than a stretch of time
PAIRS_AT_ONCE = 2000

Likeness = dict[tuple[int, int], float]


def twin_groups(features: Tabular) -> list[tuple[str, ...]]:
    """Every feature in exactly one group, most of them alone, ordered by name. Rows must be in order of time.

    Within a group every feature is a twin of every other, so no chain of likenesses joins two unlike ones.
    """
    names = sorted(features.columns)
    likeness, group_of = _likeness(features[names]), {at: [at] for at in range(len(names))}
    for first, second in sorted(likeness, key=lambda pair: (-round(likeness[pair], 4), pair)):
        one, other = group_of[first], group_of[second]
        if one is not other and all((min(a, b), max(a, b)) in likeness for a in one for b in other):
            one += other
            group_of |= dict.fromkeys(other, one)
    return sorted({tuple(names[at] for at in sorted(group)) for group in group_of.values()})


def twin_pairs(features: Tabular) -> set[frozenset[str]]:
    """Rows must be in order of time."""
    return {frozenset(features.columns[list(pair)]) for pair in _likeness(features)}


def _likeness(features: Tabular) -> Likeness:
    if len(features) < FEWEST_PARTS or features.shape[1] < 2:
        return {}
    values = matrix(features, some(np.arange(len(features)), SAMPLE))
    category = np.array([isinstance(kind, pd.CategoricalDtype) for kind in features.dtypes])
    levels = distinct_counts(values)
    whole = ~has_fractions(values)
    likeness = _correlated(values, np.flatnonzero((levels > 1) & (~category | (levels == 2))))
    return likeness | _nested(values, levels, np.flatnonzero(whole & (levels > 1) & (levels <= MOST_LEVELS)))


def _correlated(values: np.ndarray, columns: np.ndarray) -> Likeness:
    """Pairs whose ranks go together, and whose changes do too: any two slow drifts may pass the first test alone."""
    if len(columns) < 2:
        return {}
    ranks = pd.DataFrame(values[:, columns]).rank().to_numpy(np.float32, copy=True)
    ranks -= np.nanmean(ranks, axis=0)
    unit = np.nan_to_num(ranks)
    unit /= np.linalg.norm(unit, axis=0)
    first, second = np.nonzero(np.triu(np.abs(unit.T @ unit) >= WORTH_A_LOOK, 1))
    lag = max(len(ranks) // STRETCHES, 1)
    likeness = {}
    for start in range(0, len(first), PAIRS_AT_ONCE):
        a, b = first[start : start + PAIRS_AT_ONCE], second[start : start + PAIRS_AT_ONCE]
        # Rows where both have a value move to the front, so that sparse features have changes to compare.
        order = np.argsort(np.isnan(ranks[:, a] + ranks[:, b]), axis=0, kind="stable")
        one, other = ranks[order, a], ranks[order, b]
        level = _correlation(one, other)
        change = _correlation(one[lag:] - one[:-lag], other[lag:] - other[:-lag])
        for at in np.flatnonzero((np.abs(level) >= ALIKE) & (change * np.sign(level) >= CHANGES_ALIKE)):
            likeness[int(columns[a[at]]), int(columns[b[at]])] = float(abs(level[at]))
    return likeness


def _correlation(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Of each column with its counterpart, over the rows where both have a value."""
    both = ~np.isnan(one + other)
    count = both.sum(axis=0)
    one, other = (np.where(both, x - np.where(both, x, 0).sum(axis=0) / np.maximum(count, 1), 0) for x in (one, other))
    spread = np.sqrt((one**2).sum(axis=0) * (other**2).sum(axis=0))
    return np.divide((one * other).sum(axis=0), spread, out=np.zeros(len(count)), where=(spread > 0) & (count >= 10))


def _nested(values: np.ndarray, levels: np.ndarray, columns: np.ndarray) -> Likeness:
    """Pairs of categories, or of whole numbers, where parts that agree in one agree in the other."""
    table = np.zeros((len(values), len(columns)), dtype=np.uint8)  # levels from 1, since bytes compare fastest
    for place, own in enumerate(values[:, columns].T):
        table[~np.isnan(own), place] = np.unique(own[~np.isnan(own)], return_inverse=True)[1] + 1
    shuffled = np.random.default_rng(0).permutation(len(table))
    if_unrelated = _differing(table, shuffled[1:], shuffled[:-1])[0]
    decides = np.zeros((len(columns), len(columns)), dtype=bool)
    returns = np.zeros(len(columns), dtype=bool)
    for at in np.flatnonzero(levels[columns] > 2):
        own = values[:, columns[at]]
        returns[at] = np.count_nonzero(np.diff(own[~np.isnan(own)])) >= RETURNS * levels[columns[at]]
        order = shuffled[np.argsort(own[shuffled], kind="stable")]
        pairs = some(np.flatnonzero(own[order[1:]] == own[order[:-1]]), LEVEL_PAIRS)
        differing, count = _differing(table, order[pairs], order[pairs + 1])
        decides[at] = (differing <= (1 - ALIKE) * if_unrelated) & (count * if_unrelated >= FEWEST_PARTS)
    # A lot that never comes back decides every slow setting, just by being short.
    twins = (decides & returns[:, None]) | (decides & decides.T)
    return {(int(columns[a]), int(columns[b])): 1.0 for a, b in np.argwhere(np.triu(twins | twins.T, 1))}


def _differing(table: np.ndarray, rows: np.ndarray, partners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each column, the share of these pairs of rows that differ, and the number of pairs with values."""
    one, other = table[rows], table[partners]
    both = np.minimum(one, other) > 0
    count, differing = (own.view(np.uint8).sum(axis=0, dtype=np.uint16) for own in (both, both & (one != other)))
    return differing / np.maximum(count, 1), count
