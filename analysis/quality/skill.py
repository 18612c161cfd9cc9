"""Whether one set of errors is significantly smaller than another."""

import numpy as np
from scipy.special import stdtr

from analysis.quality.folds import BLOCKS, Folds, stretches

SKILL_ALPHA = 0.01
PROMISE_ALPHA = 0.1
MIN_GAIN = 0.05  # of the constant's error
WINNING_FOLDS = 0.7  # four of five, and all of three
DECISIVE_GAIN = 0.7
MOVES_ALPHA = 0.005  # for each of three step lengths


def p_value_of_gain(gains: np.ndarray) -> float:
    """The one-sided p-value of Student's test that independent gains have a mean above zero."""
    if len(gains) < 2 or not (spread := gains.std(ddof=1)):
        return 0.0 if len(gains) > 1 and gains[0] > 0 else 1.0
    return float(stdtr(len(gains) - 1, -gains.mean() / spread * np.sqrt(len(gains))))


def is_promising(y: np.ndarray, predicted: np.ndarray, folds: Folds) -> bool:
    """Weak evidence of skill. The rival is that of `beats_a_constant`."""
    rival = np.abs(y - np.median(y))
    gains = rival - np.abs(y - predicted)
    return bool(gains.sum() > MIN_GAIN * rival.sum() and p_value_of_gain(folds.by_block(gains)) < PROMISE_ALPHA)


def beats_a_constant(y: np.ndarray, predicted: np.ndarray, folds: Folds) -> bool:
    """The rival is the median of all parts, hindsight included.

    The mean would be too easy: on skewed noise any model beats it, and on a drift the other folds' mean is far off.
    """
    rival = np.abs(y - np.median(y))
    gains = rival - np.abs(y - predicted)
    return bool(
        gains.sum() > MIN_GAIN * rival.sum()
        and np.mean(np.bincount(folds.fold, gains) > 0) >= WINNING_FOLDS
        and p_value_of_gain(folds.by_block(gains)) < SKILL_ALPHA
    )


def follows_moves(y: np.ndarray, predicted: np.ndarray, folds: Folds) -> bool:
    """Whether predictions rise and fall with the measure, from part to part or from stretch to stretch.

    Of a dozen drifting sensors, one often shares a drifting measure's level by coincidence.
    It shares neither its steps nor nearly all of its course.
    """
    if np.abs(y - predicted).sum() < (1 - DECISIVE_GAIN) * np.abs(y - np.median(y)).sum():
        return True
    for labels in (folds.repeat, stretches(folds.repeat, BLOCKS), stretches(folds.repeat, BLOCKS // 2)):
        ours, theirs = (np.diff(np.bincount(labels, values) / np.bincount(labels)) for values in (predicted, y))
        cosine = ours @ theirs / (np.linalg.norm(ours) * np.linalg.norm(theirs) or 1)
        freedom = len(ours) - 1
        if stdtr(freedom, -cosine * np.sqrt(freedom / max(1 - cosine**2, 1e-12))) < MOVES_ALPHA:
            return True
    return False
