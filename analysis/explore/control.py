"""Control limits for a failure rate that wanders by itself.

A plain p-chart takes chance for the only noise, so with thousands of parts in a period nearly every point is out.
Here the usual rate varies between periods too, as in a beta-binomial model, and the limits take in both.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import bdtrik, stdtrit

TAIL = 0.00135  # beyond three standard deviations
FEWEST_PERIODS = 5


class ControlLimits(NamedTuple):
    usual: float
    low: np.ndarray  # for each period
    high: np.ndarray  # a rate at or above this is out


def control_limits(failed: np.ndarray, parts: np.ndarray, ordinary: np.ndarray) -> ControlLimits | None:
    """From the `ordinary` periods, less those that are out, or a bad day would widen its own limits."""
    if np.count_nonzero(known := ordinary & (parts > 0)) < FEWEST_PERIODS:
        return None
    counts, sizes = failed[known], parts[known].astype(float)
    limits = _limits(*_fit(counts[calm := _calm(counts, sizes)], sizes[calm]), sizes)
    calm |= counts / sizes < limits.high
    limits = _limits(*_fit(counts[calm], sizes[calm]), np.maximum(parts, 1))
    return limits._replace(usual=float(counts[calm].sum() / sizes[calm].sum()))


def _calm(failed: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """A first sifting, by the median and its absolute deviation, on the scale where chance is the same at any rate."""
    level = np.arcsin(np.sqrt((failed + 3 / 8) / (parts + 3 / 4)))
    chance, away = 1 / (4 * parts + 2), level - np.median(level)
    drift = max((1.4826 * np.median(np.abs(away))) ** 2 - np.median(chance), 0)
    return away <= 3 * np.sqrt(chance + drift)


def _fit(failed: np.ndarray, parts: np.ndarray) -> tuple[float, float]:
    """The usual rate, and the correlation within a period, by moments. The latter is widened where periods are few."""
    total, freedom = parts.sum(), len(parts) - 1
    usual = float(np.clip(failed.sum(), 0.5, total - 0.5) / total)  # no failure so far is not none ever
    pearson = np.sum((failed - usual * parts) ** 2 / parts) / (usual * (1 - usual))
    correlation = max(pearson - freedom, 0) / max(total - np.sum(parts**2) / total - freedom, 1)
    return usual, min(correlation * (stdtrit(freedom, 1 - TAIL) / 3) ** 2, 1)


def _limits(usual: float, correlation: float, parts: np.ndarray) -> ControlLimits:
    """Binomial tails and not normal ones, since a period may expect less than one failure."""
    effective = parts / (1 + (parts - 1) * correlation)
    low, high = (np.nan_to_num(bdtrik(tail, effective, usual)) for tail in (TAIL, 1 - TAIL))
    return ControlLimits(usual, low / effective, (high + 1) / effective)
