"""Fits a Gaussian process with a length for each column (Rasmussen and Williams, 2006, chapter 5).

scikit-learn's takes the gradient as a matrix of all pairs of rows for each column: too slow for hundreds of fits.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.lapack import dpotrf, dpotri
from scipy.optimize import Bounds, minimize

from analysis.quality.models import REACH, Process, as_matrix, matern, squared_distances
from analysis.quality.spread import Kernel

TUNING_ROWS = 120
TUNING, SKETCH_TUNING = {"maxfun": 50, "ftol": 1e-4}, {"maxfun": 20, "ftol": 1e-3}
MIN_NOISE = 1e-4
# Log-normal priors keep a few dozen parts from being overfitted. They are for a target of variance 1.
USUAL_BUMP, USUAL_TREND, USUAL_NOISE = 1.0, 0.5, 0.1
PRIOR_WIDTH = 2.0
PRIOR_WIDTHS_SEARCHED = 4
FREE_TUNING, FREE_SKETCH_TUNING = {"maxfun": 80, "ftol": 2e-9}, {"maxfun": 40, "ftol": 1e-4}
FREE_PRIOR_WIDTH, NO_TREND = 6.0, 1e-6
# For the three variances, and then for each length.
FREE_START, FREE_LOWEST, FREE_HIGHEST = (
    (1, NO_TREND, 0.1, 2),
    (1e-3, NO_TREND, 1e-5, 0.1),
    (1e4, 1.01 * NO_TREND, 10, 1e3),
)


def fit_process(x: np.ndarray, y: np.ndarray, kernel: Kernel) -> Process:
    x = x.clip(-REACH, REACH).round(5)  # shorter to store
    centre = x.mean(axis=0)
    centred = x - centre
    covariance = kernel.between(centred, centred)
    covariance[np.diag_indices(len(x))] += kernel.noise
    weights = cho_solve(cho_factor(covariance, check_finite=False), y - y.mean(), check_finite=False)
    slopes = kernel.trend * centred.T @ weights
    return Process(
        offset=float(y.mean() - centre @ slopes),
        slopes=tuple(slopes.tolist()),
        lengths=kernel.lengths,
        centres=as_matrix(x),
        weights=tuple((kernel.bump * weights).tolist()),
        kernel="matern",
    )


def tune(x: np.ndarray, y: np.ndarray, sketch: bool = False) -> Kernel:
    """The most probable kernel under narrow priors. Its trend carries on beyond the parts."""
    x, y = _tuning_rows(x, y)
    columns = x.shape[1]
    usual = np.log([USUAL_BUMP, USUAL_TREND / columns, USUAL_NOISE, *[2 * np.sqrt(columns)] * columns])

    def objective(away: np.ndarray) -> tuple[float, np.ndarray]:
        away = away.clip(-PRIOR_WIDTHS_SEARCHED, PRIOR_WIDTHS_SEARCHED)
        value, gradient = negative_log_likelihood(usual + PRIOR_WIDTH * away, x, y)
        return value + 0.5 * away @ away, gradient * PRIOR_WIDTH + away

    options = SKETCH_TUNING if sketch else TUNING
    away = minimize(objective, np.zeros(len(usual)), jac=True, method="L-BFGS-B", options=options).x
    found = np.exp(usual + PRIOR_WIDTH * away.clip(-PRIOR_WIDTHS_SEARCHED, PRIOR_WIDTHS_SEARCHED)).tolist()
    return Kernel(found[0], found[1], found[2] + MIN_NOISE, tuple(found[3:]))


def tune_freely(x: np.ndarray, y: np.ndarray, sketch: bool = False) -> Kernel:
    """With hardly a prior and no trend, it finds the few columns behind a smooth and precise measure.

    It errs in other ways than `tune` does, which is what a blend gains from.
    """
    x, y = _tuning_rows(x, y)
    start, low, high = (np.log(own).repeat([1, 1, 1, x.shape[1]]) for own in (FREE_START, FREE_LOWEST, FREE_HIGHEST))

    def objective(logs: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = negative_log_likelihood(logs, x, y)
        away = (logs - start) / FREE_PRIOR_WIDTH
        return value + 0.5 * away @ away, gradient + away / FREE_PRIOR_WIDTH

    options = FREE_SKETCH_TUNING if sketch else FREE_TUNING
    logs = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=Bounds(low, high), options=options).x
    found = np.exp(logs).tolist()
    return Kernel(found[0], found[1], found[2] + MIN_NOISE, tuple(found[3:]))


def _tuning_rows(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Evenly spaced, centred, and with a target of variance 1."""
    rows = np.linspace(0, len(x) - 1, min(len(x), TUNING_ROWS)).astype(int)
    x = x[rows].clip(-REACH, REACH)
    return x - x.mean(axis=0), (y[rows] - y[rows].mean()) / (y[rows].std() or 1)


def negative_log_likelihood(logs: np.ndarray, x: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    """Marginal, and less a constant; with its gradient in the logarithms of a `Kernel`."""
    bump, trend, noise = np.exp(logs[:3])
    scaled = x / np.exp(logs[3:])
    squares = squared_distances(scaled, scaled)
    curved, straight = bump * matern(squares), trend * x @ x.T
    covariance = curved + straight
    covariance.flat[:: len(x) + 1] += noise + MIN_NOISE
    root, _ = dpotrf(covariance, lower=True)
    half, _ = dpotri(root, lower=True)
    inverse = half + half.T
    inverse.flat[:: len(x) + 1] /= 2
    weights = inverse @ y
    slack = inverse - np.outer(weights, weights)
    apart = np.sqrt(5 * squares)
    pull = slack * curved * 5 * (1 + apart) / (3 + 3 * apart + apart**2)
    by_length = pull.sum(axis=1) @ scaled**2 - (scaled * (pull @ scaled)).sum(axis=0)
    by_variance = 0.5 * np.array([np.vdot(slack, curved), np.vdot(slack, straight), noise * slack.trace()])
    return 0.5 * y @ weights + np.log(root.diagonal()).sum(), np.concatenate([by_variance, by_length])
