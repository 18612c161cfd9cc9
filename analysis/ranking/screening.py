"""Cheap scores that pick the features worth a forest's time. All are minus the log of a p-value, so they compare."""

import numpy as np
from scipy.special import log_ndtr

CUTS = (0.01, 0.03, 0.1, 0.25, 0.5)  # tails, as shares of the parts
MOST_PAIRED = 1000
ONE_PART = 1  # added to sums of squares, or a single odd part among the failures would pass for a discovery


def single_scores(values: np.ndarray, failed: np.ndarray) -> np.ndarray:
    """The best of a trend, a threshold on either side, and both tails together."""
    best = _surprise(np.abs(_z(values, failed)))
    places = (np.array(CUTS) * (len(values) - 1)).round().astype(int)
    for column in (values, np.abs(values)):
        ordered, bad = np.sort(column, axis=0), column[failed]
        for beyond, limits in ((np.less, ordered[places]), (np.greater, ordered[-1 - places])):
            for limit in limits:
                counts = (np.count_nonzero(beyond(own, limit), axis=0) for own in (column, bad))
                best = np.maximum(best, _tail_surprise(*counts, failed=failed) - np.log(len(CUTS)))
    return best


def pair_scores(values: np.ndarray, failed: np.ndarray, singles: np.ndarray) -> np.ndarray:
    """How far each column and its best partner go together differently in failed parts than in good ones.

    Two features that only hurt together may each look harmless alone.
    """
    scores = np.zeros(len(singles))
    chosen = np.argsort(-singles, kind="stable")[:MOST_PAIRED]
    if len(chosen) < 2:
        return scores
    centred = values[:, chosen] - values[:, chosen].mean(axis=0)
    bad, good = centred[failed], centred[~failed]
    bad_sum, good_sum = bad.T @ bad, good.T @ good
    squares = centred**2
    variance = squares.T @ squares / len(centred) - ((bad_sum + good_sum) / len(centred)) ** 2
    error = np.sqrt((np.maximum(variance, 0) + ONE_PART / len(bad)) * (1 / len(bad) + 1 / len(good)))
    z = np.abs(bad_sum / len(bad) - good_sum / len(good)) / error
    np.fill_diagonal(z, 0)
    scores[chosen] = _surprise(z.max(axis=0)) - np.log(len(chosen) - 1)
    return scores


def _z(values: np.ndarray, failed: np.ndarray) -> np.ndarray:
    error = np.sqrt((values.var(axis=0) + ONE_PART / failed.sum()) * (1 / failed.sum() + 1 / (~failed).sum()))
    return (values[failed].mean(axis=0) - values[~failed].mean(axis=0)) / error


def _tail_surprise(parts: np.ndarray, failures: np.ndarray, *, failed: np.ndarray) -> np.ndarray:
    """By the likelihood ratio, which unlike the normal approximation holds for a handful of failures."""
    seen = np.array([failures, parts - failures, failed.sum() - failures, (~failed).sum() - parts + failures])
    rate, rest = failed.mean(), len(failed) - parts
    expected = np.array([parts * rate, parts * (1 - rate), rest * rate, rest * (1 - rate)])
    ratio = 2 * (seen * np.log(np.maximum(seen, 1e-9) / np.maximum(expected, 1e-9))).sum(axis=0)
    return _surprise(np.sqrt(np.maximum(ratio, 0)) * (failures > expected[0]))


def _surprise(z: np.ndarray) -> np.ndarray:
    return -log_ndtr(-z.astype(float)) - np.log(2)
