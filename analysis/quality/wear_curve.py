"""The age at which a tool's wear will reach its limit, from its own readings and those of earlier tools.

Against the share of its life that a tool has used, wear follows a curve that all tools share, plus the tool's own
deviation, plus noise. Both curves are Gaussian processes that pass through the limit at the end of life. So each
possible life gives the readings a likelihood, and the lives of earlier tools are the prior.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import logsumexp

QUANTILES = (0.05, 0.5, 0.95)
KNOTS = np.linspace(0, 1.3, 27)  # shares of a life; a tool may be run past its limit
# These are shares of the wear between a new tool and the limit.
LATE_WEAR = (0, 0.35, 0.7)  # what comes on top of steady wear as the edge breaks down; the readings weigh them
SHAPE_SPREAD = 0.15  # of the shared curve around those
TOOL_SPREADS = (0.03, 0.08, 0.2)  # of a tool around the shared curve; the readings weigh these too
RUN_IN, RUN_IN_SHARE = 0.3, 0.03  # a new edge may lose so much at once, within this share of its life
SPURTS, SPURT_SHARE = 0.2, 0.4  # of the wear that is left, and of the age that they last
ROUGHNESS = 0.015  # no wear is smoother than this, however many readings are averaged
LIFE_SPREAD = 0.25  # of the logarithm of lives; it counts as much as one earlier tool
FREEDOM = 4  # of the lives' t distribution before any tool
KNOWN_LIFE = 0.1  # a tool whose life is known to this share shows the curve's shape
LONGEST_LIFE = 100  # times the age
LIVES, POINTS = 120, 8
SHARED_ERROR = 0.8  # of a predictor's variance stays with a tool for long, and does not average out


@dataclass(frozen=True)
class Readings:
    """Of one tool, by age. A new tool's wear is about -1, and the limit is 0."""

    age: np.ndarray = field(default_factory=lambda: np.empty(0))
    wear: np.ndarray = field(default_factory=lambda: np.empty(0))

    def until(self, age: float) -> "Readings":
        return Readings(self.age[self.age <= age], self.wear[self.age <= age])

    def points(self) -> np.ndarray:
        """The rows age, wear and count: means of neighbours, of fewer towards the newest."""
        count = len(self.age)
        edges = np.arange(count) if count <= POINTS else count * (1 - np.linspace(1, 0, POINTS + 1)[:-1] ** 1.5)
        starts = np.unique(edges.astype(int))
        sizes = np.diff(starts, append=count)
        return np.array([*(np.add.reduceat(own, starts) / sizes for own in (self.age, self.wear)), sizes])


class Life(NamedTuple):
    low: float
    median: float
    high: float

    @property
    def spread(self) -> float:
        """As the standard deviation of its logarithm."""
        return float(np.log(self.high / self.low) / 3.29)


class WearCurve:
    """What earlier tools teach. They need not have reached the limit. `noise` is a reading's standard deviation."""

    def __init__(self, earlier: Sequence[Readings], noise: float) -> None:
        self._noise = noise
        self._lives: list[Life] = []
        late, self._spreads = (grid.reshape(-1, 1) for grid in np.meshgrid(LATE_WEAR, TOOL_SPREADS))
        self._mean = (1 - late) * KNOTS + late * KNOTS**4 - 1
        self._covariance = np.tile(SHAPE_SPREAD**2 * _pinned(KNOTS), (len(late), 1, 1))
        self._evidence = np.zeros(len(late))
        lives = []
        # The most worn come first, since they show how the others would have gone on.
        for tool in sorted(earlier, key=lambda tool: -tool.wear[-3:].mean()):
            lives.append(life := _crossing(tool) or self.life(tool))
            if life.spread < KNOWN_LIFE:
                self._learn(tool.until(life.median * 1.1), life.median)
        self._lives = lives

    def life(
        self, measured: Readings, predicted: Readings | None = None, error: float = 0, age: float | None = None
    ) -> Life:
        """`error` is the standard deviation of a prediction's miss. With earlier tools, no reading is needed."""
        own, others = measured.points(), (predicted or Readings()).points()
        ages, wear, counts = np.hstack([own, others])
        is_predicted = np.arange(len(ages)) >= own.shape[1]
        oldest = max(ages.max(initial=0), 1)
        longest = max(LONGEST_LIFE * (age or oldest), *(10 * life.high for life in self._lives), 0)
        lives = np.geomspace(oldest / KNOTS[-1], longest, LIVES)
        # The first grid finds the likely lives, and the second resolves them.
        for ends in ((1e-4, 0.5, 1 - 1e-4), QUANTILES):
            used = ages / lives[:, None]
            drift = SHARED_ERROR * _matern(2 * (used[:, :, None] - used[:, None, :]))
            drift += np.diag((1 - SHARED_ERROR) / counts)
            scatter = self._scatter(ages, wear, counts) + error**2 * drift * np.outer(is_predicted, is_predicted)
            fit = logsumexp(self._likelihood(used, wear, scatter) + self._evidence[:, None], axis=0)
            weights = np.exp((score := fit + self._prior(np.log(lives))) - score.max())
            low, median, high = np.interp(ends, (weights.cumsum() - weights / 2) / weights.sum(), lives)
            lives = np.geomspace(low, high, LIVES // 2)
        return Life(float(low), float(median), float(high))

    def _prior(self, log_lives: np.ndarray) -> np.ndarray:
        """Student's t. What was guessed of unfinished lives may be wrong for all alike, so it does not average out."""
        if not (count := len(self._lives)):
            return np.zeros(len(log_lives))
        logs = np.log([life.median for life in self._lives])
        variances = np.array([life.spread for life in self._lives]) ** 2
        weights = 1 / (LIFE_SPREAD**2 + variances)
        weights /= weights.sum()
        centre, count = weights @ logs, 1 / (weights @ weights)
        variance = (LIFE_SPREAD**2 / count + weights @ (logs - centre) ** 2) * (1 + 1 / count) + weights @ variances
        freedom = count + FREEDOM
        return -(freedom + 1) / 2 * np.log1p((log_lives - centre) ** 2 / variance / freedom)

    def _scatter(self, ages: np.ndarray, wear: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Real wear rests and spurts. That is the same whatever the life, or a calm spell would promise a long one."""
        apart = (ages[:, None] - ages) / max(ages.max(initial=0), 1)
        spurts = SPURTS**2 * np.outer(wear, wear) * _matern(apart / SPURT_SHARE)
        return spurts + np.diag(ROUGHNESS**2 + self._noise**2 / counts)

    def _expected(self, used: np.ndarray, scatter: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The wear's mean and covariance for each kind of curve and each row of `used`; and the knots' weights."""
        basis = np.maximum(1 - np.abs(used.clip(0, KNOTS[-1])[..., None] - KNOTS) / KNOTS[1], 0)
        shared = basis @ self._covariance[:, None] @ basis.swapaxes(1, 2)
        own = self._spreads[..., None, None] ** 2 * _pinned(used)
        fresh = RUN_IN * np.exp(-used / RUN_IN_SHARE)
        own += fresh[:, :, None] * fresh[:, None, :]
        return np.einsum("lpk,sk->slp", basis, self._mean), shared + own + scatter, basis

    def _likelihood(self, used: np.ndarray, wear: np.ndarray, scatter: np.ndarray) -> np.ndarray:
        mean, covariance, _ = self._expected(used, scatter)
        miss = (wear - mean)[..., None]
        distance = (miss * np.linalg.solve(covariance, miss)).sum(axis=(2, 3))
        return -(distance + np.linalg.slogdet(covariance)[1]) / 2

    def _learn(self, tool: Readings, life: float) -> None:
        ages, wear, counts = tool.points()
        used, scatter = ages[None] / life, self._scatter(ages, wear, counts)
        self._evidence += self._likelihood(used, wear, scatter)[:, 0]
        mean, covariance, (basis,) = self._expected(used, scatter)
        gain = np.linalg.solve(covariance[:, 0], basis @ self._covariance).swapaxes(1, 2)
        self._mean += (gain @ (wear - mean[:, 0])[..., None])[..., 0]
        self._covariance -= gain @ basis @ self._covariance


def _crossing(tool: Readings) -> Life | None:
    """Where a tool that was run to its limit reached it."""
    rising = isotonic_regression(tool.wear).x
    if not rising[0] < 0 <= rising[-1]:
        return None
    after = int((rising >= 0).argmax())
    age = float(np.interp(0, rising[after - 1 : after + 1], tool.age[after - 1 : after + 1]))
    return Life(age, age, age)


def _matern(distance: np.ndarray) -> np.ndarray:
    scaled = np.sqrt(3) * np.abs(distance)
    return (1 + scaled) * np.exp(-scaled)


def _pinned(used: np.ndarray) -> np.ndarray:
    """The covariance of a smooth curve less its value at the end of life."""
    rows, columns = used[..., :, None], used[..., None, :]
    return _matern(rows - columns) - _matern(rows - 1) - _matern(columns - 1) + 1
