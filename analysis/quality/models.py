"""Fitted models as plain numbers, so that they outlive the libraries that fitted them.

These are part of the format of saved models: a field keeps its name and meaning, and a new one needs a default.
"""

from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

Vector = tuple[float, ...]
Matrix = tuple[Vector, ...]

REACH = 5.0  # standard deviations; one wild reading must not drag the linear trend with it
LARGEST_EXPONENT = 100.0


class ConstantModel(Struct, frozen=True, tag="constant"):
    value: float

    def predict(self, x: np.ndarray) -> np.ndarray:
        return np.full(len(x), self.value)


class Trees(Struct, frozen=True, kw_only=True, dict=True, tag="trees"):
    """`offset` plus one leaf from each tree. The nodes of all trees share the arrays; a leaf is its own child."""

    offset: float
    depth: Annotated[int, Meta(le=1000)]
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
    kernel: Literal["squared-exponential", "matern"] = "squared-exponential"

    @cached_property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        lengths = np.array(self.lengths)
        return np.array(self.slopes), lengths, np.array(self.centres) / lengths, np.array(self.weights)

    def predict(self, x: np.ndarray) -> np.ndarray:
        slopes, lengths, centres, weights = self._arrays
        x = x.clip(-REACH, REACH)
        squares = squared_distances(x / lengths, centres)
        bumps = matern(squares) if self.kernel == "matern" else np.exp(-squares / 2)
        return self.offset + x @ slopes + bumps @ weights


class Polynomial(Struct, frozen=True, kw_only=True, tag="polynomial"):
    offset: float
    slopes: Vector
    products: Matrix = ()  # the weight of each column times each column; zero under the diagonal

    def predict(self, x: np.ndarray) -> np.ndarray:
        x = x.clip(-REACH, REACH)
        curved = ((x @ np.array(self.products)) * x).sum(axis=1) if self.products else 0
        return self.offset + x @ np.array(self.slopes) + curved


class Logs(Struct, frozen=True, kw_only=True):
    """Takes the logarithm of standardised columns: log(1 + bend x) / spread. A column whose bend is 0 stays."""

    bends: Vector
    spreads: Vector
    floors: Vector  # the least that 1 + bend x may be

    def of(self, x: np.ndarray) -> np.ndarray:
        bends = np.array(self.bends)
        return np.where(bends > 0, np.log(np.maximum(1 + bends * x, self.floors)) / self.spreads, x)


class Rescaled(Struct, frozen=True, kw_only=True, tag="rescaled"):
    """A model that learned on other scales than the predictor's."""

    model: Trees | Process | Polynomial
    logs: Logs | None = None
    output: Literal["same", "log", "exp"] = "same"  # or log(max(it, shift)), or exp(it) - shift
    shift: float = 0.0

    def predict(self, x: np.ndarray) -> np.ndarray:
        values = self.model.predict(self.logs.of(x) if self.logs else x)
        if self.output == "exp":
            return np.exp(values.clip(max=LARGEST_EXPONENT)) - self.shift
        return np.log(values.clip(min=self.shift)) if self.output == "log" else values


class Blend(Struct, frozen=True, kw_only=True, tag="blend"):
    """The weighted mean of the middle half of the members' predictions, so that one wild member does no harm."""

    members: tuple[Rescaled, ...]
    weights: Vector  # they add up to 1

    def predict(self, x: np.ndarray) -> np.ndarray:
        values = np.column_stack([member.predict(x) for member in self.members])
        order = values.argsort(axis=1)
        weights = np.array(self.weights)[order]
        up_to = weights.cumsum(axis=1)
        in_middle = up_to.clip(0.25, 0.75) - (up_to - weights).clip(0.25, 0.75)
        return 2 * (np.take_along_axis(values, order, axis=1) * in_middle).sum(axis=1)


Model = ConstantModel | Trees | Process | Rescaled | Blend


def squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Between the rows of `a` and of `b`."""
    return np.maximum((a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T, 0)


def matern(squares: np.ndarray) -> np.ndarray:
    """The Matérn 5/2 kernel of squared distances."""
    apart = np.sqrt(5 * squares)
    return (1 + apart + apart**2 / 3) * np.exp(-apart)


def as_matrix(array: np.ndarray) -> Matrix:
    return tuple(map(tuple, array.tolist()))
