"""Logistic regression with a base rate of its own for each block, so that only neighbours in time are compared.

Sampling the good parts changes the base rates and nothing else (Prentice and Pyke, Biometrika 66, 1979).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_ndtr, logit

RIDGE = 0.02  # keeps the effects finite where a rule decides every verdict
TOLERANCE = 0.01  # of the log-likelihood
AS_LIKELY = 6.0  # of two accounts of the same failures, one must be this much likelier to rule the other out
MOST_STEPS = 30
LONGEST_STEP = 4.0  # of a base rate, in log odds
LEAST_WEIGHT = 1e-9


@dataclass(frozen=True)
class Fit:
    effects: np.ndarray  # in log odds, for each column
    bases: np.ndarray  # for each block
    probability: np.ndarray  # that each part fails
    log_likelihood: float

    @property
    def weight(self) -> np.ndarray:
        return np.maximum(self.probability * (1 - self.probability), LEAST_WEIGHT)


def fit(columns: np.ndarray, failed: np.ndarray, block: np.ndarray, start: Fit | None = None) -> Fit:
    """`columns` has a row for each term. `start` is a fit of the first of them, to set out from."""

    def at(effects: np.ndarray, bases: np.ndarray) -> Fit:
        probability = expit(effects @ columns + bases[block])
        likelihood = np.log(np.maximum(np.where(failed, probability, 1 - probability), 1e-300)).sum()
        return Fit(effects, bases, probability, float(likelihood - RIDGE * (effects @ effects) / 2))

    effects = np.zeros(len(columns))
    if start:
        effects[: len(start.effects)] = start.effects
    now = at(effects, start.bases if start else logit(np.bincount(block, failed) / np.bincount(block)))
    for _ in range(MOST_STEPS):
        weight, residual = now.weight, failed - now.probability
        means = block_means(columns, weight, block)
        centred = columns - means[:, block]
        information = (centred * weight) @ centred.T + RIDGE * np.eye(len(columns))
        step = np.linalg.solve(information, centred @ residual - RIDGE * now.effects)
        own = np.clip(np.bincount(block, residual) / np.bincount(block, weight), -LONGEST_STEP, LONGEST_STEP)
        for size in 0.5 ** np.arange(12):
            then = at(now.effects + size * step, now.bases + size * (own - step @ means))
            if then.log_likelihood >= now.log_likelihood:
                break
        gain, now = then.log_likelihood - now.log_likelihood, then
        if gain < TOLERANCE:
            break
    return now


def evidence_of(gain: ArrayLike) -> np.ndarray:
    """Minus the natural logarithm of the one-sided p-value, for so much log-likelihood gained by one effect."""
    return -log_ndtr(-np.sqrt(2 * np.maximum(gain, 0)))


def block_means(columns: np.ndarray, weight: np.ndarray, block: np.ndarray) -> np.ndarray:
    firsts = _firsts(block)
    return np.add.reduceat(columns * weight, firsts, axis=1) / np.add.reduceat(weight, firsts)


def _firsts(block: np.ndarray) -> np.ndarray:
    """Each block's first row. Blocks are numbered in order, from 0 without gaps."""
    return np.searchsorted(block, np.arange(block[-1] + 1))


def explained(values: np.ndarray, columns: np.ndarray, weight: np.ndarray, block: np.ndarray) -> np.ndarray:
    """The weights of the columns in the best linear account of `values` within blocks."""
    centred = columns - block_means(columns, weight, block)[:, block]
    weighted = centred * weight
    return np.linalg.solve(weighted @ centred.T + RIDGE * np.eye(len(columns)), weighted @ values)


def probabilities(log_odds: np.ndarray, failed: np.ndarray, block: np.ndarray) -> np.ndarray:
    """Each part's probability of failing, given its own log odds and the number of failures in its block."""
    firsts = _firsts(block)
    failures, parts = np.add.reduceat(failed, firsts), np.diff(firsts, append=len(block))
    odds = np.exp(np.clip(log_odds - log_odds.mean(), -30, 30))
    base = failures / np.add.reduceat(odds, firsts)
    # Newton's method on the odds themselves: the sum is concave in them, so it closes in from below.
    for _ in range(MOST_STEPS):
        scaled = np.repeat(base, parts) * odds
        probability = scaled / (1 + scaled)
        short = np.where(failures < parts, failures - np.add.reduceat(probability, firsts), 0)
        if short.max() < TOLERANCE:
            break
        base *= 1 + short / np.maximum(np.add.reduceat(probability * (1 - probability), firsts), LEAST_WEIGHT)
    return np.where(np.repeat(failures < parts, parts), probability, 1.0)
