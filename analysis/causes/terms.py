"""The pieces that a model of failure is built from."""

from dataclasses import dataclass

import numpy as np

from analysis.causes.exposure import holds
from analysis.features import Tabular
from analysis.findings import Condition

Span = tuple[int, int]
"""The first row of a stretch of the data set, and the row after its last."""


@dataclass(frozen=True)
class Trend:
    """Risk that rises, or falls, all along a feature. It follows ranks, so skew and outliers do not matter."""

    feature: str
    knots: tuple[float, ...]
    scores: tuple[float, ...]


Shape = Condition | Trend


@dataclass(frozen=True)
class Term:
    """The product of one or more shapes, inside a span. Each shape counts from its entry in `centres`, if any."""

    shapes: tuple[Shape, ...]
    span: Span
    centres: tuple[float, ...] = ()

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(shape.feature for shape in self.shapes)

    def factors(self, features: Tabular) -> list[np.ndarray]:
        centres = self.centres or (0.0,) * len(self.shapes)
        return [values_of(shape, features) - centre for shape, centre in zip(self.shapes, centres, strict=True)]

    def values(self, features: Tabular, rows: np.ndarray) -> np.ndarray:
        """`rows` holds the place in the data set of each row of `features`."""
        return np.prod(self.factors(features), axis=0) * within(self.span, rows)


def values_of(shape: Shape, features: Tabular) -> np.ndarray:
    column = features[shape.feature]
    if isinstance(shape, Condition):
        return holds(column, shape).astype(float)
    values = column.to_numpy()
    return np.where(np.isnan(values), 0.0, np.interp(values, shape.knots, shape.scores))


def within(span: Span, rows: np.ndarray) -> np.ndarray:
    return (rows >= span[0]) & (rows < span[1])
