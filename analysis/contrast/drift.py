"""How far two means lie apart by drift alone.

The means of short blocks of parts are taken as white noise plus a Gaussian process. How they scatter within each side
weighs a grid of such processes by restricted likelihood, and each predicts the chance difference between the sides as
a t distribution. The idea is that of Müller and Watson, "Measuring uncertainty about long-run predictions" (2016).
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax, stdtr

ROUGH = (1 / 100, 1 / 30, 1 / 10, 1 / 3, 1, 3)  # correlation times as shares of the span; the last is a random walk
SMOOTH = (1 / 10, 1 / 3, 1)  # the same for seasons and steady wear
STRENGTHS = np.r_[0, np.logspace(-1, 3, 9)]  # the drift's variance over the noise's, in a block's mean


@dataclass(frozen=True)
class Prior:
    processes: int  # so many of ROUGH and then SMOOTH
    steady: float  # the probability of no drift at all
    step_degrees: float  # the tails under strong drift

    @property
    def weights(self) -> np.ndarray:
        """For each process and strength."""
        drifting = (np.arange(len(ROUGH + SMOOTH))[:, None] < self.processes) & (STRENGTHS > 0)
        return self.steady * (STRENGTHS == 0) / len(drifting) + (1 - self.steady) * drifting / drifting.sum()


# Strong drift is often a few steps at changeovers, and one of them may fall between the sides.
OF_A_COLUMN = Prior(processes=len(ROUGH + SMOOTH), steady=0.7, step_degrees=6)
# An interval is for one series that matters, such as scrap, and that is seldom steady.
OF_A_TRIAL = Prior(processes=len(ROUGH + SMOOTH), steady=0.2, step_degrees=6)
# Between sides that run together, shared drift cancels, and a gap that lasts through the data is a difference.
OF_A_GAP = Prior(processes=ROUGH.index(1 / 10) + 1, steady=0.9, step_degrees=np.inf)


@dataclass(frozen=True)
class Chance:
    """The chance difference of several columns: a mixture of t distributions, with a row for each process."""

    weights: np.ndarray
    scales: np.ndarray
    degrees: np.ndarray

    def p_values(self, differences: np.ndarray) -> np.ndarray:
        return 2 * (self.weights * stdtr(self.degrees, -np.abs(differences) / self.scales)).sum(axis=0)

    def margin(self, alpha: float) -> float:
        """Half the width of the interval, for a single column."""
        widest = float(self.scales.max()) / alpha
        return brentq(lambda half: self.p_values(np.array([half]))[0] - alpha, 0, widest, xtol=widest * 1e-12)


def correlations(times: np.ndarray, span: float) -> np.ndarray:
    """Between the blocks' means, for each process. `times` has a row for each block: moments spread over its parts."""
    moments = times.ravel() / span
    apart = np.abs(moments[:, None] - moments)
    kernels = [np.exp(-apart / time) for time in ROUGH] + [np.exp(-0.5 * (apart / time) ** 2) for time in SMOOTH]
    return np.stack([kernel.reshape(*times.shape, *times.shape).mean(axis=(1, 3)) for kernel in kernels])


def chance(means: np.ndarray, sizes: np.ndarray, design: np.ndarray, related: np.ndarray, prior: Prior) -> Chance:
    """For the first coefficient of the least-squares fit of `design` to each column of `means`, weighted by `sizes`."""
    root, degrees = np.sqrt(sizes), len(sizes) - design.shape[1]
    contrast = np.linalg.pinv(design * root[:, None])[0]
    residual = np.linalg.qr(design * root[:, None], mode="complete").Q[:, design.shape[1] :]
    related = related * root * root[:, None]
    spectrum, axes = np.linalg.eigh(residual.T @ related @ residual)
    spectrum, onto = np.maximum(spectrum, 0), (residual @ axes).transpose(0, 2, 1)
    seen = onto @ (means * root[:, None])  # process, axis, column
    shared = (onto @ (related @ contrast)[:, :, None]).transpose(0, 2, 1)

    strength = STRENGTHS[:, None] / np.maximum(spectrum.mean(axis=1), 1e-9)[:, None, None]
    variances = 1 + strength * spectrum[:, None]  # process, strength, axis
    noise = np.maximum((1 / variances) @ seen**2 / degrees, 1e-200)
    expected = (strength * shared / variances) @ seen
    explained = ((strength * shared) ** 2 / variances).sum(axis=2, keepdims=True)
    left = contrast @ contrast + np.maximum(strength * (related @ contrast @ contrast)[:, None, None] - explained, 0)

    fit = -np.log(variances).sum(axis=2, keepdims=True) / 2 - degrees * np.log(noise) / 2
    # What the drift so far would lead one to expect widens the margin, and is never taken off the plain difference.
    scales = np.sqrt(noise * left + expected**2)
    possible = prior.weights > 0
    tails = np.where(STRENGTHS > 1, min(degrees, prior.step_degrees), degrees)[np.nonzero(possible)[1]]
    return Chance(
        softmax(fit[possible] + np.log(prior.weights[possible, None]), axis=0), scales[possible], tails[:, None]
    )
