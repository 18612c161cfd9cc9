"""A trained predictor of one quality measure. It is stored and saved as JSON, so a new field needs a default."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from msgspec import Struct

from analysis.quality.inputs import Envelope, Input, Row, encoded, owners, usual_row
from analysis.quality.models import Model
from analysis.quality.spread import Spread
from analysis.quality.trials import Trials

COVERAGE = 0.9
BATCH_ROWS = 2000  # bounds the memory that a long file takes
WIDEST_MARGINS = 3  # no interval grows past this, or past all that was measured if that is more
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
    margin: float  # half the interval, before `spread` widens it
    bounds: tuple[float, float]  # no prediction goes beyond these
    envelope: Envelope | None = None
    spread: Spread | None = None
    watched: tuple[Input, ...] = ()  # pruned settings: a value unlike any in training still makes a part unusual
    no_skill: bool = False  # on held-out parts it was no better than a constant
    trials: Trials | None = None

    @property
    def features(self) -> tuple[str, ...]:
        """The kept features."""
        return tuple(item.feature for item in self.inputs)

    @property
    def columns(self) -> tuple[str, ...]:
        """All that `predict` looks at."""
        return tuple(item.feature for item in (*self.inputs, *self.watched))

    @property
    def informed(self) -> bool:
        """It tells parts apart better than a constant does. Otherwise nothing may be said about their tolerance."""
        return bool(self.inputs) and not self.no_skill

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

    def predict(self, rows: Sequence[Row]) -> list[Prediction]:
        """A prediction for each part, given its features under their full names. Other features are ignored."""
        batches = (rows[start : start + BATCH_ROWS] for start in range(0, len(rows), BATCH_ROWS))
        return [prediction for batch in batches for prediction in self._predict(batch)]

    def values(self, x: np.ndarray) -> np.ndarray:
        """The prediction for each row of encoded columns, in the measure's unit."""
        return self._in_unit(self.model.predict(x).clip(*self.bounds))

    def intervals(self, x: np.ndarray, unknown: np.ndarray | float = 0) -> np.ndarray:
        """The columns `value`, `low` and `high`. `unknown` is how far lacking features could move each value."""
        values = self.model.predict(x).clip(*self.bounds)
        halves = self.margin * (self.spread.widening(x, values) if self.spread else np.ones(len(x)))
        halves = halves.clip(max=max(WIDEST_MARGINS * self.margin, (self.bounds[1] - self.bounds[0]) / 3))
        halves = np.hypot(halves, unknown)
        return self._in_unit(np.column_stack([values, values - halves, values + halves]))

    def _in_unit(self, values: np.ndarray) -> np.ndarray:
        return np.exp(values) if self.logarithmic else values

    def _predict(self, rows: Sequence[Row]) -> list[Prediction]:
        x, unusual = encoded(self.inputs, rows)
        unknown = self._unknown(rows) if self.inputs and unusual.any() else 0
        if self.envelope:
            unusual |= self.envelope.outside(x)
        for item in self.watched:
            settings = [row.get(item.feature) for row in rows]
            given = [value is not None and value == value for value in settings]  # NaN differs from itself
            unusual |= item.encode(settings)[1] & given
        values = self.intervals(x, unknown)
        return [
            Prediction(value, low, high, flag)
            for (value, low, high), flag in zip(values.tolist(), unusual.tolist(), strict=True)
        ]

    def _unknown(self, rows: Sequence[Row]) -> np.ndarray:
        """A missing feed counts as the usual one, but may have been any. So it adds what the feed does to a part."""
        lacking = np.array([[item.is_unknown(row.get(item.feature)) for item in self.inputs] for row in rows])
        usual, owner = usual_row(self.inputs), owners(self.inputs)
        varied, places = [usual], []
        for at in np.flatnonzero(lacking.any(axis=0)):
            columns = self.inputs[at].encode(self.inputs[at].extremes)[0]
            varied.append(usual.repeat(len(columns), axis=0))
            varied[-1][:, owner == at] = columns
            places += [at] * len(columns)
        values, moves = self.model.predict(np.vstack(varied)).clip(*self.bounds), np.zeros(len(self.inputs))
        np.maximum.at(moves, np.array(places, dtype=int), np.abs(values[1:] - values[0]))
        return np.sqrt(lacking @ moves**2)


def _beyond(room: float, half_interval: float) -> float:
    """The chance of a miss larger than `room` to one side."""
    if half_interval <= 0:
        return float(room < 0)
    sine = math.sin(math.atan2(T_AT_COVERAGE * room, 2 * half_interval))
    return 0.5 - sine * (3 - sine**2) / 4
