"""Splits parts into folds so that no part is scored by a model that has seen its like."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from analysis.errors import AnalysisError

FOLDS = 5
BLOCKS = 20
MIN_DISTINCT = 8
MAX_READINGS = 12  # more rows with the same inputs are parts of one recipe, not readings of one part
NEAR = 0.4  # standard deviations for each column, on average; unrelated parts are 1.1 apart
GAP = 1.5  # how much farther the next part is than the farthest near repeat
MIN_REPEATED_SHARE = 0.05
PIECES_OF_A_LONE_GROUP = 3


@dataclass(frozen=True)
class Folds:
    """Each array has a label for each row."""

    fold: np.ndarray
    piece: np.ndarray  # what the choosing inside a fold holds out: the other folds, or stretches of the only other
    repeat: np.ndarray  # shared by rows with the same or nearly the same inputs
    block: np.ndarray  # the clusters that a test takes as independent
    unit: np.ndarray  # the group, or else the part: how many there are says how far a comparison can be trusted
    held_out: str
    in_time: bool = False  # the folds and the blocks follow one another

    @property
    def count(self) -> int:
        return int(self.fold.max()) + 1

    def by_block(self, values: np.ndarray) -> np.ndarray:
        """The sums of a value for each row."""
        return np.bincount(np.unique(self.block, return_inverse=True)[1], values)


def make_folds(x: np.ndarray, groups: pd.Series | None, in_time: bool = True) -> Folds:
    """The rows of `x` are in the order of making, or else shuffled. Rows that lack a group count as one more group."""
    if groups is None:
        repeat = find_repeats(x)
        if (distinct := repeat.max() + 1) < FOLDS:
            raise AnalysisError(f"the {len(x)} rows repeat the same {distinct} sets of values; testing needs {FOLDS}")
        fold = stretches(repeat, FOLDS)
        held_out = "stretches of consecutive parts" if in_time else "parts drawn at random"
        held_out += ", with their repeats" if distinct < len(x) else ""
        return Folds(fold, fold, repeat, stretches(repeat, BLOCKS) if in_time else repeat, repeat, held_out, in_time)

    group = pd.factorize(groups, use_na_sentinel=False)[0]
    count = group.max() + 1
    if count < 2:
        raise AnalysisError(f"{groups.name!r} has only one value, so no group can be held out")
    # Near repeats within a group are held out with it anyway, and may be the steps of a tool's wear.
    repeat = pd.factorize(np.unique(np.column_stack([x, group]), axis=0, return_inverse=True)[1].ravel())[0]
    if repeat.max() + 1 < MIN_DISTINCT and np.bincount(repeat).max() > MAX_READINGS:
        repeat = np.arange(len(x))  # parts of a few recipes, as in `find_repeats`
    fold = piece = _deal(group, min(FOLDS, count))
    if count == 2:
        if pd.Series(repeat).groupby(group).nunique().min() < PIECES_OF_A_LONE_GROUP:
            raise AnalysisError(f"{groups.name!r} has two values, and one has too few different parts to learn from")
        piece = _subdivide(group, repeat, PIECES_OF_A_LONE_GROUP)
    block = group if count >= MIN_DISTINCT else _subdivide(group, repeat, BLOCKS // count)
    return Folds(fold, piece, repeat, block, group, f"whole groups of {groups.name}")


def joint_groups(columns: pd.DataFrame) -> pd.Series:
    """Groups that split no tool and no lot. Where lots link most tools, each pairing of the two is a group."""
    if columns.shape[1] == 1:
        return columns.iloc[:, 0]
    members = csr_array(pd.get_dummies(columns.astype("str").fillna(""), sparse=True).sparse.to_coo())
    count, linked = connected_components(members.T @ members)
    if count >= min(FOLDS, max(columns.nunique(dropna=False).min(), 2)):
        return pd.Series(linked[members.argmax(axis=1)], columns.index, name=" and of ".join(columns))
    return columns.groupby(list(columns), dropna=False).ngroup().rename(" with ".join(columns))


def find_repeats(x: np.ndarray) -> np.ndarray:
    """Labels in order of first appearance. Near repeats show as a gap in the distances at which rows link up."""
    links = linkage(x, method="single", metric="cityblock")
    heights = links[:, 2] / x.shape[1]
    cut = 0.0
    # After link i, len(x) - i - 1 clusters are left.
    candidates = np.arange(int(MIN_REPEATED_SHARE * len(x)), len(x) - FOLDS)
    gaps = candidates[(heights[candidates] <= NEAR) & (heights[candidates + 1] > GAP * heights[candidates])]
    if len(gaps):
        cut = links[gaps[-1], 2]
    labels = pd.factorize(fcluster(links, cut, criterion="distance"))[0]
    # Later parts will repeat a handful of recipes too, so nothing is gained by holding one out.
    recipes = labels.max() + 1 < MIN_DISTINCT and np.bincount(labels).max() > MAX_READINGS
    return np.arange(len(x)) if recipes else labels


def stretches(repeat: np.ndarray, count: int) -> np.ndarray:
    """Consecutive runs with equally many distinct parts. A repeat goes with its first appearance."""
    order = pd.factorize(repeat)[0]
    distinct = order.max() + 1
    return order * min(count, distinct) // distinct


def _subdivide(group: np.ndarray, repeat: np.ndarray, count: int) -> np.ndarray:
    labels = np.empty_like(group)
    for one in range(group.max() + 1):
        labels[group == one] = one * count + stretches(repeat[group == one], count)
    return labels


def _deal(group: np.ndarray, count: int) -> np.ndarray:
    """The largest group first, each to the smallest fold. Equal groups are shuffled, as test plans are periodic."""
    sizes = np.bincount(group)
    shuffled = np.random.default_rng(0).permutation(len(sizes))
    fold_of, filled = np.empty(len(sizes), dtype=int), np.zeros(count)
    for one in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        fold_of[one] = filled.argmin()
        filled[fold_of[one]] += sizes[one]
    return fold_of[group]
