"""Fits a Gaussian process with a length for each column (Rasmussen and Williams, 2006, chapter 5).

scikit-learn's takes the gradient as a matrix of all pairs of rows for each column: too slow for hundreds of fits.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.lapack import dpotrf, dpotri
from scipy.optimize import minimize

from analysis.quality.models import REACH, Process, as_matrix, bumps

TUNING_ROWS = 120
TUNING_STEPS = 20
MIN_NOISE = 1e-4
# Log-normal priors keep a few dozen parts from being overfitted. They are for a target of variance 1.
USUAL_BUMP, USUAL_TREND, USUAL_NOISE = 0.5, 0.5, 0.1
VARIANCE_PRIOR_WIDTH = 1.5
LENGTH_PRIOR_WIDTH = 1.0
PRIOR_WIDTHS_SEARCHED = 5


@dataclass(frozen=True)
class Kernel:
    """The variances of the bumps, of each slope of the trend, and of the noise."""

    bump: float
    trend: float
    noise: float
    lengths: np.ndarray


def fit_process(x: np.ndarray, y: np.ndarray, kernel: Kernel | None = None) -> Process:
    x = x.clip(-REACH, REACH).round(5)  # shorter to store
    kernel = kernel or tune(x, y)
    centre, scaled = x.mean(axis=0), x / kernel.lengths
    centred = x - centre
    covariance = kernel.bump * bumps(scaled, scaled) + kernel.trend * centred @ centred.T
    covariance[np.diag_indices(len(x))] += kernel.noise
    weights = cho_solve(cho_factor(covariance, check_finite=False), y - y.mean(), check_finite=False)
    slopes = kernel.trend * centred.T @ weights
    return Process(
        offset=float(y.mean() - centre @ slopes),
        slopes=tuple(slopes.tolist()),
        lengths=tuple(kernel.lengths.tolist()),
        centres=as_matrix(x),
        weights=tuple((kernel.bump * weights).tolist()),
    )


def tune(x: np.ndarray, y: np.ndarray) -> Kernel:
    """The most probable kernel, given evenly spaced rows."""
    rows = np.linspace(0, len(x) - 1, min(len(x), TUNING_ROWS)).astype(int)
    x, y = x[rows] - x[rows].mean(axis=0), (y[rows] - y[rows].mean()) / (y[rows].std() or 1)
    columns = x.shape[1]
    usual = np.log([USUAL_BUMP, USUAL_TREND / columns, USUAL_NOISE, *[2 * np.sqrt(columns)] * columns])
    widths = np.array([VARIANCE_PRIOR_WIDTH] * 3 + [LENGTH_PRIOR_WIDTH] * columns)

    def objective(away: np.ndarray) -> tuple[float, np.ndarray]:
        away = away.clip(-PRIOR_WIDTHS_SEARCHED, PRIOR_WIDTHS_SEARCHED)
        value, gradient = misfit(usual + widths * away, x, y)
        return value + 0.5 * away @ away, gradient * widths + away

    options = {"maxfun": TUNING_STEPS, "ftol": 1e-3}
    away = minimize(objective, np.zeros(len(usual)), jac=True, method="L-BFGS-B", options=options).x
    found = np.exp(usual + widths * away.clip(-PRIOR_WIDTHS_SEARCHED, PRIOR_WIDTHS_SEARCHED))
    return Kernel(found[0], found[1], found[2] + MIN_NOISE, found[3:])


def misfit(logs: np.ndarray, x: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    """The negative log marginal likelihood, less a constant, and its gradient in the logarithms of a `Kernel`."""
    bump, trend, noise = np.exp(logs[:3])
    scaled = x / np.exp(logs[3:])
    curved, straight = bump * bumps(scaled, scaled), trend * x @ x.T
    covariance = curved + straight
    covariance.flat[:: len(x) + 1] += noise + MIN_NOISE
    root, _ = dpotrf(covariance, lower=True)
    half, _ = dpotri(root, lower=True)
    inverse = half + half.T
    inverse.flat[:: len(x) + 1] /= 2
    weights = inverse @ y
    slack = inverse - np.outer(weights, weights)
    pull = slack * curved
    by_length = pull.sum(axis=1) @ scaled**2 - (scaled * (pull @ scaled)).sum(axis=0)
    by_variance = 0.5 * np.array([pull.sum(), np.vdot(slack, straight), noise * slack.trace()])
    return 0.5 * y @ weights + np.log(root.diagonal()).sum(), np.concatenate([by_variance, by_length])
