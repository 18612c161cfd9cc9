"""Fitted models as plain numbers, so that they outlive the libraries that fitted them."""

from functools import cached_property

import numpy as np
from msgspec import Struct

Vector = tuple[float, ...]
Matrix = tuple[Vector, ...]

REACH = 5.0  # standard deviations; one wild reading must not drag the linear trend with it


class ConstantModel(Struct, frozen=True, tag="constant"):
    value: float

    def predict(self, x: np.ndarray) -> np.ndarray:
        return np.full(len(x), self.value)


class Trees(Struct, frozen=True, kw_only=True, dict=True, tag="trees"):
    """`offset` plus one leaf from each tree. The nodes of all trees share the arrays; a leaf is its own child."""

    offset: float
    depth: int
    roots: tuple[int, ...]
    column: tuple[int, ...]
    left: tuple[int, ...]
    right: tuple[int, ...]
    number: Vector  # a split's threshold, or a leaf's value

    @cached_property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        return tuple(np.array(field) for field in (self.roots, self.column, self.left, self.right, self.number))

    def predict(self, x: np.ndarray) -> np.ndarray:
        roots, column, left, right, number = self._arrays
        x = x.astype(np.float32)  # the precision in which scikit-learn chose the thresholds
        rows = np.arange(len(x))[:, None]
        nodes = np.broadcast_to(roots, (len(x), len(roots)))
        for _ in range(self.depth):
            nodes = np.where(x[rows, column[nodes]] <= number[nodes], left[nodes], right[nodes])
        return self.offset + number[nodes].sum(axis=1)


class Process(Struct, frozen=True, kw_only=True, dict=True, tag="process"):
    """The mean of a Gaussian process: a linear trend, plus a weighted bump around each training part."""

    offset: float
    slopes: Vector
    lengths: Vector  # for each column, how far a bump reaches
    centres: Matrix
    weights: Vector

    @cached_property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        lengths = np.array(self.lengths)
        return np.array(self.slopes), lengths, np.array(self.centres) / lengths, np.array(self.weights)

    def predict(self, x: np.ndarray) -> np.ndarray:
        slopes, lengths, centres, weights = self._arrays
        x = x.clip(-REACH, REACH)
        return self.offset + x @ slopes + bumps(x / lengths, centres) @ weights


Model = ConstantModel | Trees | Process


def bumps(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The squared-exponential kernel between the rows of `a` and of `b`."""
    return np.exp(np.minimum(a @ b.T - 0.5 * (a * a).sum(axis=1)[:, None] - 0.5 * (b * b).sum(axis=1), 0))


def as_matrix(array: np.ndarray) -> Matrix:
    return tuple(map(tuple, array.tolist()))
