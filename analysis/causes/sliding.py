"""The test that keeps runs of failures whole: slide a feature along, within each block, against the verdicts.

Ten failures of one jam move together, so they count as the one cluster that they are. The blocks slide on their own,
so the tail of their sum follows from a saddlepoint (Daniels, Ann. Math. Stat. 25, 1954) with no random draws.
Evidence is minus the natural logarithm of a tail probability.
"""

import numpy as np
from scipy import fft

from analysis.causes.case_control import BLOCK

# Long blocks see features that change slowly; short ones get more out of failures that come thick and fast.
LENGTH_SHARES = {BLOCK: 0.5, BLOCK // 4: 0.3, BLOCK // 16: 0.2}
FEWEST_SLIDES = 8
STEEPEST = 8.0  # tilt, in log odds; beyond it only crumbs that the other causes leave would add to the evidence
MOST_STEPS = 25


def sliding_evidence(
    residual: np.ndarray, values: np.ndarray, shots: np.ndarray | None, *, whole: bool, enough: float = np.inf
) -> float:
    """That `values` are high where `residual` is. `whole` says that they count parts; `enough` ends the work early.

    Shots slide as wholes: cut apart, their cavities would never line up again as well as they did.
    """
    best, size = 0.0, 1.0
    if shots is not None:
        shot = np.cumsum(np.diff(shots, prepend=shots[0]) > 0)
        size = len(shot) / (shot[-1] + 1)
        residual, values = np.bincount(shot, residual), np.bincount(shot, values) / np.bincount(shot)
    steepest = STEEPEST / max(np.abs(residual).max() * min(np.ptp(values), 1), 1e-9)
    for parts, share in LENGTH_SHARES.items():
        length = max(round(parts / np.sqrt(size)), FEWEST_SLIDES)
        odd = len(values) % length
        sums = [_slid(residual[odd:].reshape(-1, length), values[odd:].reshape(-1, length))]
        if odd > 1:
            sums.append(_slid(residual[None, :odd], values[None, :odd]))
        tail = _tail([own for own in sums if len(own)], whole, steepest, enough - np.log(share))
        best = max(best, tail + np.log(share))
        if best >= enough:
            break
    return best


def _slid(residual: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each block and each slide, by how much the sum of products then exceeds the one that was seen."""
    telling = (np.ptp(residual, axis=1) > 0) & (np.ptp(values, axis=1) > 0)
    spectrum = fft.rfft(residual[telling], axis=1).conj() * fft.rfft(values[telling], axis=1)
    sums = fft.irfft(spectrum, residual.shape[1], axis=1)
    return sums - sums[:, :1]


def _tail(sums: list[np.ndarray], whole: bool, steepest: float, enough: float) -> float:
    """The evidence in the probability that one draw from each row adds up to 0 or more."""
    tilt, low, high, best = 0.0, 0.0, np.inf, 0.0
    for _ in range(MOST_STEPS):
        cumulant, mean, variance = np.sum([_tilted(own, tilt) for own in sums] or [np.zeros(3)], axis=0)
        best = max(best, -cumulant)  # Chernoff's bound, which holds at any tilt
        if variance < 1e-9 or best >= enough or (tilt == 0 and mean >= 0) or (tilt == steepest and mean < 0):
            break
        if mean**2 < 0.01 * variance:
            width = -np.expm1(-tilt) if whole else tilt
            return best + float(np.log(max(1.0, width * np.sqrt(2 * np.pi * variance))))
        low, high = (tilt, high) if mean < 0 else (low, tilt)
        tilt = min(tilt - mean / variance, 2 * tilt + 2, steepest)
        if not low < tilt < high:
            tilt = (low + high) / 2
    return best


def _tilted(sums: np.ndarray, tilt: float) -> np.ndarray:
    """The cumulant generating function of the rows' total, and its first two derivatives."""
    top = sums.max(axis=1)
    weights = np.exp(tilt * (sums - top[:, None]))
    total = weights.sum(axis=1)
    weights *= sums
    mean = weights.sum(axis=1) / total
    square = np.einsum("ij,ij->i", weights, sums) / total
    return np.array([(np.log(total / sums.shape[1]) + tilt * top).sum(), mean.sum(), (square - mean**2).sum()])
