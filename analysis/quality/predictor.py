"""A trained predictor of one quality measure. It is stored as JSON, so a new field needs a default."""

import math
from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np
from msgspec import Struct

from analysis.quality.inputs import Envelope, Input
from analysis.quality.models import Model

COVERAGE = 0.9
BATCH_ROWS = 2000  # bounds the memory that a long file takes
T_AT_COVERAGE = 2.131847  # the 95% point of Student's t with four degrees of freedom


class Interval(Protocol):
    """A prediction, new or stored."""

    @property
    def value(self) -> float: ...
    @property
    def low(self) -> float: ...
    @property
    def high(self) -> float: ...


class Prediction(Struct, frozen=True):
    value: float
    low: float  # nine in ten measurements fall between `low` and `high`
    high: float
    unusual: bool  # unlike anything in training, or lacking a kept feature: the interval may not hold


class Predictor(Struct, frozen=True, kw_only=True):
    inputs: tuple[Input, ...]
    model: Model
    logarithmic: bool  # the model, `margin` and `bounds` are in the measure's logarithm
    margin: float  # half the interval
    bounds: tuple[float, float]  # no prediction goes beyond these
    envelope: Envelope | None = None

    @property
    def features(self) -> tuple[str, ...]:
        """The kept features. There are none where training found no skill, and the prediction is the mean."""
        return tuple(item.feature for item in self.inputs)

    @property
    def columns(self) -> tuple[str, ...]:
        """All that `predict` looks at."""
        return self.features

    @property
    def informed(self) -> bool:
        """It tells parts apart better than a constant does. Otherwise nothing may be said about their tolerance."""
        return bool(self.inputs)

    def chance_outside(self, prediction: Interval, lower: float | None, upper: float | None) -> float | None:
        """That the part will measure outside these limits. None without limits, and unless `informed`.

        Real misses have heavier tails than a normal curve, so this lays Student's t through the interval.
        """
        if not self.informed or (lower is None and upper is None):
            return None
        relative = self.logarithmic and prediction.low > 0

        def scaled(number: float) -> float:
            return number if not relative else math.log(number) if number > 0 else -math.inf

        value, half = scaled(prediction.value), (scaled(prediction.high) - scaled(prediction.low)) / 2
        under = 0.0 if lower is None else _beyond(value - scaled(lower), half)
        over = 0.0 if upper is None else _beyond(scaled(upper) - value, half)
        return under + over

    def predict(self, rows: Sequence[Mapping[str, float | str]]) -> list[Prediction]:
        """A prediction for each part, given its features under their full names. Other features are ignored."""
        batches = (rows[start : start + BATCH_ROWS] for start in range(0, len(rows), BATCH_ROWS))
        return [prediction for batch in batches for prediction in self._predict(batch)]

    def _predict(self, rows: Sequence[Mapping[str, float | str]]) -> list[Prediction]:
        columns, unusual = [np.empty((len(rows), 0))], np.zeros(len(rows), dtype=bool)
        for item in self.inputs:
            encoded, strange = item.encode([row.get(item.feature) for row in rows])
            columns.append(encoded)
            unusual |= strange
        x = np.hstack(columns)
        if self.envelope:
            unusual |= self.envelope.outside(x)
        values = self.model.predict(x).clip(*self.bounds)[:, None] + [0, -self.margin, self.margin]
        if self.logarithmic:
            values = np.exp(values)
        return [
            Prediction(value, low, high, flag)
            for (value, low, high), flag in zip(values.tolist(), unusual.tolist(), strict=True)
        ]


def _beyond(room: float, half_interval: float) -> float:
    """The chance of a miss larger than `room` to one side."""
    if half_interval <= 0:
        return float(room < 0)
    sine = math.sin(math.atan2(T_AT_COVERAGE * room, 2 * half_interval))
    return 0.5 - sine * (3 - sine**2) / 4
