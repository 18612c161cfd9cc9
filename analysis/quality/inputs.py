"""How features become a model's columns, and whether a part is like those the model learned from."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct

from analysis.quality.models import Matrix, Vector, as_matrix

Value = float | str | None

RANGE_MARGIN = 0.25  # of the training range: new parts often lie a little outside a small sample
LEVEL_HEIGHT = 2.0  # puts two categories as far apart as the two levels of a standardised setting
FARTHEST = 1e6  # standard deviations; keeps absurd readings finite in float32
ZERO_SHIFT = 0.2  # of the median
MOST_PARTS = 1.645  # standard deviations, within which nine parts in ten lie
AXES = 8
THINNEST_VARIANCE = 0.01
DISTANCE_MARGIN = 1.5


class Number(Struct, frozen=True, kw_only=True, tag="number"):
    """One standardised column. A missing value counts as the median."""

    feature: str
    median: float
    spread: float
    lowest: float
    highest: float

    @property
    def width(self) -> int:
        return 1

    @property
    def usual(self) -> float:
        return self.median

    @property
    def extremes(self) -> tuple[float, ...]:
        reach = MOST_PARTS * self.spread
        return max(self.lowest, self.median - reach), min(self.highest, self.median + reach)

    def is_unknown(self, value: Value) -> bool:
        return not math.isfinite(_as_number(value))

    @property
    def log_shift(self) -> float | None:
        """What is added before a logarithm is taken, as for a wear that starts at 0. None where values go negative."""
        return None if self.lowest < 0 else 0.0 if self.lowest > 0 else ZERO_SHIFT * (self.median or self.spread)

    @property
    def bends(self) -> Vector:
        """See `Logs`."""
        return (0.0 if self.log_shift is None else self.spread / (self.median + self.log_shift),)

    def encode(self, values: Sequence[Value]) -> tuple[np.ndarray, np.ndarray]:
        """The columns, and for each part whether its value is missing or far outside the training range."""
        numbers = np.array([_as_number(value) for value in values], dtype=float)
        margin = RANGE_MARGIN * (self.highest - self.lowest)
        usual = (numbers >= self.lowest - margin) & (numbers <= self.highest + margin)
        reach = FARTHEST * self.spread
        away = np.where(np.isfinite(numbers), numbers - self.median, 0).clip(-reach, reach)
        return (away / self.spread)[:, None], ~usual


class Category(Struct, frozen=True, kw_only=True, tag="category"):
    """A column for each common level. Rare, new and missing levels are zero in all of them."""

    feature: str
    levels: tuple[str, ...]
    rare: tuple[str, ...] = ()

    @property
    def width(self) -> int:
        return len(self.levels)

    @property
    def usual(self) -> str:
        return self.levels[0]

    @property
    def extremes(self) -> tuple[str, ...]:
        return self.levels

    def is_unknown(self, value: Value) -> bool:
        return _as_label(value) not in self.levels and _as_label(value) not in self.rare

    @property
    def bends(self) -> Vector:
        return (0.0,) * self.width

    def encode(self, values: Sequence[Value]) -> tuple[np.ndarray, np.ndarray]:
        """The columns, and for each part whether its level is missing or new."""
        labels = [_as_label(value) for value in values]
        known = {*self.levels, *self.rare}
        columns = np.array(labels, dtype=object)[:, None] == np.array(self.levels, dtype=object)
        return LEVEL_HEIGHT * columns, np.array([label not in known for label in labels], dtype=bool)


Input = Number | Category
Row = Mapping[str, Value]


def encoded(inputs: Sequence[Input], rows: Sequence[Row]) -> tuple[np.ndarray, np.ndarray]:
    """The columns of all inputs side by side, and for each part whether any of its values is strange."""
    columns, strange = [np.empty((len(rows), 0))], np.zeros(len(rows), dtype=bool)
    for item in inputs:
        own, own_strange = item.encode([row.get(item.feature) for row in rows])
        columns.append(own)
        strange |= own_strange
    return np.hstack(columns), strange


def encoded_columns(inputs: Sequence[Input], table: Mapping[str, Any]) -> np.ndarray:
    """The same columns, from the values of each feature."""
    return np.hstack([item.encode(list(table[item.feature]))[0] for item in inputs])


def owners(inputs: Sequence[Input]) -> np.ndarray:
    """For each column, the place of its input."""
    return np.arange(len(inputs)).repeat([item.width for item in inputs])


class Envelope(Struct, frozen=True, kw_only=True, dict=True):
    """Catches values that are each usual, but not together: a high feed with a low force.

    The distance is Mahalanobis's under probabilistic PCA (Tipping and Bishop, 1999), which stays small to store.
    """

    centre: Vector
    axes: Matrix
    variances: Vector  # along each axis
    rest_variance: float  # in every other direction
    limit: float

    @classmethod
    def around(cls, x: np.ndarray) -> "Envelope":
        centre = x.mean(axis=0)
        _, singular, axes = np.linalg.svd(x - centre, full_matrices=False)
        variances = singular**2 / len(x) + THINNEST_VARIANCE
        rest = float(variances[AXES:].mean()) if len(variances) > AXES else THINNEST_VARIANCE
        return cls(
            centre=tuple(centre.tolist()),
            axes=as_matrix(axes[:AXES]),
            variances=tuple(variances[:AXES].tolist()),
            rest_variance=rest,
            limit=DISTANCE_MARGIN * float(_distance(x - centre, axes[:AXES], variances[:AXES], rest).max()),
        )

    @cached_property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        return np.array(self.centre), np.array(self.axes), np.array(self.variances)

    def outside(self, x: np.ndarray) -> np.ndarray:
        centre, axes, variances = self._arrays
        return _distance(x - centre, axes, variances, self.rest_variance) > self.limit


def _distance(centred: np.ndarray, axes: np.ndarray, variances: np.ndarray, rest_variance: float) -> np.ndarray:
    along = centred @ axes.T
    across = centred - along @ axes
    return np.sqrt((along**2 / variances).sum(axis=1) + (across**2).sum(axis=1) / rest_variance)


def _as_label(value: Value) -> str | None:
    return value if isinstance(value, str | None) else f"{value:.15g}"


def _as_number(value: Value) -> float:
    try:
        return math.nan if value is None else float(value)
    except ValueError:
        return math.nan


def usual_row(inputs: tuple[Input, ...]) -> np.ndarray:
    """A part that has each feature's usual value, encoded."""
    return encoded(inputs, [{item.feature: item.usual for item in inputs}])[0]
