"""The rows that a model learns from, on each scale that a learner may want."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from analysis.quality.models import Logs, Polynomial, Process, Rescaled, Trees

ZERO_SHIFT = 0.1  # of the mean; added to a measure that starts at 0, such as wear, before its logarithm is taken
FLOOR = 0.5  # of the lowest value in training; no logarithm is taken of less


@dataclass(frozen=True)
class Lesson:
    x: np.ndarray
    y: np.ndarray  # on the predictor's scale
    logarithmic: bool
    bends: np.ndarray  # see `Logs`

    def only(self, columns: np.ndarray) -> "Lesson":
        return replace(self, x=self.x[:, columns], bends=self.bends[columns])

    @cached_property
    def logs(self) -> Logs:
        ratios = np.maximum(1 + self.bends * self.x, 1e-9)
        spreads = np.log(ratios).std(axis=0)
        spreads = np.where(spreads > 1e-12, spreads, np.where(self.bends > 0, self.bends, 1))  # constant in a fold
        floors = FLOOR * ratios.min(axis=0)
        return Logs(bends=tuple(self.bends.tolist()), spreads=tuple(spreads.tolist()), floors=tuple(floors.tolist()))

    @property
    def plain(self) -> np.ndarray:
        """The measure in its own unit."""
        return np.exp(self.y) if self.logarithmic else self.y

    @property
    def relative(self) -> np.ndarray:
        """The measure's logarithm, unless it goes negative."""
        return np.log(self.y + self._shift) if self._shift else self.y

    def from_plain(self, model: Trees | Process | Polynomial) -> Rescaled:
        if self.logarithmic:
            return Rescaled(model=model, output="log", shift=FLOOR * float(self.plain.min()))
        return Rescaled(model=model)

    def from_relative(self, model: Trees | Process | Polynomial, logs: Logs | None = None) -> Rescaled:
        return Rescaled(model=model, logs=logs, output="exp" if self._shift else "same", shift=self._shift)

    @property
    def _shift(self) -> float:
        return 0.0 if self.logarithmic or self.y.min() < 0 else ZERO_SHIFT * float(self.y.mean())
