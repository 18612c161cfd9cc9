"""How much wider one part's interval is than the usual one. Part of the format of saved models."""

from functools import cached_property

import numpy as np
from msgspec import Struct

from analysis.quality.models import Logs, Matrix, Vector, matern, squared_distances


class Kernel(Struct, frozen=True):
    """The variances of the bumps, of each slope of the trend, and of the noise, as shares of the measure's."""

    bump: float
    trend: float
    noise: float
    lengths: Vector

    def between(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """The covariance of centred rows, without the noise."""
        return self.bump * matern(squared_distances(a / self.lengths, b / self.lengths)) + self.trend * a @ b.T


class Ground(Struct, frozen=True, kw_only=True, dict=True):
    """Where the training parts lie."""

    logs: Logs
    kernel: Kernel
    centres: Matrix  # after `logs`

    @cached_property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        middle = np.mean(self.centres, axis=0)
        centres = np.array(self.centres) - middle
        covariance = self.kernel.between(centres, centres) + self.kernel.noise * np.eye(len(centres))
        return middle, centres, np.linalg.inv(np.linalg.cholesky(covariance))

    def unknown(self, x: np.ndarray) -> np.ndarray:
        """The posterior variance of a Gaussian process, as a share of the measure's. It grows away from the parts."""
        middle, centres, whitening = self._arrays
        x = self.logs.of(x) - middle
        known = ((self.kernel.between(x, centres) @ whitening.T) ** 2).sum(axis=1)
        return np.maximum(self.kernel.bump + self.kernel.trend * (x * x).sum(axis=1) - known, 0)


class Spread(Struct, frozen=True, kw_only=True):
    ground: Ground
    unexplained: float  # the mean square of the held-out misses, as a share of the measure's variance
    tilt: float  # how the logarithm of a miss grows with the prediction
    levels: tuple[float, float]  # the predictions between which that was seen

    def widening(self, x: np.ndarray, values: np.ndarray) -> np.ndarray:
        return self.widening_for(self.ground.unknown(x), values)

    def widening_for(self, unknown: np.ndarray, values: np.ndarray) -> np.ndarray:
        level = values.clip(*self.levels) - sum(self.levels) / 2
        return np.sqrt(1 + unknown / self.unexplained) * np.exp(self.tilt * level)

    def doubt(self, x: np.ndarray) -> np.ndarray:
        """The share of each interval's width that comes from having no parts nearby."""
        unknown = self.ground.unknown(x)
        return np.sqrt(unknown / (unknown + self.unexplained))
