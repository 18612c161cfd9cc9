"""A trained predictor of one quality measure. It is stored as JSON, so a new field needs a default."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct

from analysis.quality.inputs import Envelope, Input
from analysis.quality.models import Model

COVERAGE = 0.9
BATCH_ROWS = 2000  # bounds the memory that a long file takes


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
