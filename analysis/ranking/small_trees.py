"""Many small trees, each with columns of its own, grown side by side.

They are the regression trees of Breiman, Friedman, Olshen and Stone, "Classification and Regression Trees", 1984.
scikit-learn grows the same ones, but takes longer to load than these take for a whole ranking.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from analysis.ranking.bags import Bag, smallest_leaf

Sides = tuple[np.ndarray, np.ndarray]  # below and above each cut


class Split(NamedTuple):
    """The node's parts above the limit move to a new node, and the others stay."""

    tree: int
    node: int
    column: int
    limit: float


@dataclass(frozen=True)
class SmallTrees:
    """Nodes are numbered through all trees: first the roots, and then one for each split."""

    splits: list[Split]
    node_risks: np.ndarray

    def risks(self, values: np.ndarray) -> np.ndarray:
        """For each tree and part, the probability of failure, were failed and good parts equally common."""
        trees, columns = len(self.node_risks) - len(self.splits), list(np.ascontiguousarray(values.T))
        nodes = [np.full(len(values), root, dtype=np.int16) for root in range(trees)]
        for new, (tree, node, column, limit) in enumerate(self.splits, start=trees):
            nodes[tree] += ((nodes[tree] == node) & (columns[column] > limit)) * np.int16(new - node)
        return self.node_risks.take(nodes)


def grow(
    values: np.ndarray,
    failed: np.ndarray,
    bags: Sequence[Bag],
    allowed: np.ndarray,
    tried: float,
    rng: np.random.RandomState,
) -> SmallTrees:
    """Equally many trees on each bag. `allowed` marks each tree's columns, of which a split tries the share `tried`."""
    parts, splits = _SortedParts(values, failed, bags), list[Split]()
    tree, risk = np.arange(len(allowed)), np.zeros(len(allowed))  # these and `allowed` have an entry for each node
    # The parts in the nodes that may still split.
    node, row = np.nonzero((tree * len(bags) // len(tree))[:, None] == parts.bag)
    while True:
        size, weight, failures = (np.bincount(node, own, len(tree)) for own in (None, *parts.weights_of(row)))
        np.divide(failures, weight, out=risk, where=size > 0)
        allowed = allowed & ((size >= 2 * parts.leaf) & (risk > 0) & (risk < 1))[:, None]
        if not len(growing := np.flatnonzero(allowed.any(axis=1)[node])):
            return SmallTrees(splits, risk)
        node, row, chosen = node[growing], row[growing], _some_columns(allowed, tried, rng)
        column, limit = parts.best_splits(node, row, chosen, rng)
        found = np.isfinite(limit)
        splits += map(Split, *(own[found].tolist() for own in (tree, np.arange(len(tree)), column, limit)))

        new = len(tree) + np.cumsum(found) - 1
        node = np.where(parts.values[row, column[node]] > limit[node], new[node], node)
        allowed &= found[:, None] | ~chosen  # a node that found no split goes on to its other columns
        tree, risk, allowed = np.r_[tree, tree[found]], np.r_[risk, risk[found]], np.r_[allowed, allowed[found]]


def _some_columns(allowed: np.ndarray, share: float, rng: np.random.RandomState) -> np.ndarray:
    """Of each row's, and at least one where it has any."""
    rows, chosen = np.flatnonzero(allowed.any(axis=1)), np.zeros_like(allowed)
    lots = np.where(allowed[rows], rng.random(allowed[rows].shape), np.inf)
    count = np.maximum(share * allowed[rows].sum(axis=1), 1).astype(int)
    chosen[rows] = lots <= np.take_along_axis(np.sort(lots), count[:, None] - 1, axis=1)
    return chosen


class _SortedParts:
    """The parts of some bags, one bag after the other.

    Each column is put in order once. With these laid end to end, every value has a place that sorts as it does.
    """

    def __init__(self, values: np.ndarray, failed: np.ndarray, bags: Sequence[Bag]) -> None:
        rows, weights = np.concatenate([bag.rows for bag in bags]), np.concatenate([bag.weights for bag in bags])
        self.bag = np.repeat(np.arange(len(bags)), [len(bag.rows) for bag in bags])
        self.values = values = values[rows]
        self.leaf, self._weights = smallest_leaf(len(rows) // len(bags)), (weights, weights * failed[rows])
        order = np.argsort(values.T, kind="stable")
        self._places = (np.argsort(order).T + len(values) * np.arange(values.shape[1])).astype(np.int32, order="C")
        self._sorted_values = np.take_along_axis(values.T, order, axis=1).ravel()
        self._sorted_weights = self.weights_of(order.ravel())

    def weights_of(self, rows: np.ndarray) -> list[np.ndarray]:
        """Each part's weight; and the same, with 0 for good parts."""
        return [own[rows] for own in self._weights]

    def best_splits(
        self, node: np.ndarray, row: np.ndarray, chosen: np.ndarray, rng: np.random.RandomState
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each node, the best of its chosen columns and the limit there. That is infinite where none can split."""
        # One sort gives a run for each node and chosen column, which holds the node's parts in that column's order.
        bits = self.values.size.bit_length()
        keys = (node.astype(np.int32)[:, None] << bits) | self._places.take(row, axis=0)
        places = (np.sort(np.extract(chosen.take(node, axis=0), keys)) & (2**bits - 1)).astype(np.intp)
        nodes, columns = np.nonzero(chosen)
        bounds = np.r_[0, np.cumsum(np.bincount(node)[nodes])]

        # A cut comes before a greater value, and leaves enough parts on both sides.
        values = self._sorted_values[places]
        possible = np.r_[False, values[1:] > values[:-1]]
        possible[bounds[:-1, None] + np.arange(self.leaf)] = False
        possible[bounds[1:, None] - np.arange(1, self.leaf)] = False
        cuts = np.flatnonzero(possible)
        run = np.repeat(np.arange(len(nodes)), np.diff(bounds))[cuts]
        weights, failures = (_on_both_sides(own[places], bounds, cuts, run) for own in self._sorted_weights)
        gains = _error_saved(weights, failures)

        best, owner = np.zeros(len(chosen)), nodes[run]
        np.maximum.at(best, owner, gains)
        winners = rng.permutation(np.flatnonzero(gains == best[owner]))  # a tie favours no column
        split, first = np.unique(owner[winners], return_index=True)
        cuts, run = cuts[winners[first]], run[winners[first]]
        low, high = values[cuts - 1], values[cuts]
        column, limit = np.zeros(len(chosen), dtype=int), np.full(len(chosen), np.inf, dtype=values.dtype)
        column[split], limit[split] = columns[run], np.minimum((low + high) / 2, np.nextafter(high, low))
        return column, limit


def _on_both_sides(terms: np.ndarray, bounds: np.ndarray, cuts: np.ndarray, run: np.ndarray) -> Sides:
    """For each cut, the sums of its run's terms before it and from it on."""
    sums = np.zeros(len(terms) + 1)
    np.cumsum(terms, out=sums[1:])
    at_bounds, at_cuts = sums[bounds], sums[cuts]
    return at_cuts - at_bounds[run], at_bounds[1:][run] - at_cuts


def _error_saved(weights: Sides, failures: Sides) -> np.ndarray:
    """The squared error, when each side gets a risk of its own."""
    below, above = weights
    return (failures[0] * above - failures[1] * below) ** 2 / (below * above * (below + above))
