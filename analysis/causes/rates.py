"""Failure rates, their intervals, and how much more they scatter than independent failures would."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, xlogy

from analysis.findings import Rate

RUN = 32  # parts; failures of one upset lie within about this many
SHOWN_ALONE = 3.0  # the log-likelihood ratio from which a plain table shows that some parts fail more
DECISIVE = 0.8  # bad values that fail this share of their parts leave nothing to learn from those


def rate(failed: int, parts: int) -> Rate:
    """With the Jeffreys interval (Brown, Cai and DasGupta, Statistical Science 16, 2001)."""
    low, high = betaincinv(failed + 0.5, parts - failed + 0.5, [0.025, 0.975])
    return Rate(int(failed), int(parts), float(low) if failed else 0.0, float(high) if failed < parts else 1.0)


def rate_of(failed: np.ndarray) -> Rate:
    return rate(int(np.count_nonzero(failed)), len(failed))


def rate_among(parts: np.ndarray, failed: np.ndarray) -> Rate:
    """`rate_of(failed[parts])` for a mask, without the copy."""
    return rate(int(np.count_nonzero(parts & failed)), int(np.count_nonzero(parts)))


def decides(inside: np.ndarray, failed: np.ndarray) -> bool:
    """Whether being among these parts all but decides the verdict."""
    return bool(np.count_nonzero(inside & failed) >= DECISIVE * np.count_nonzero(inside) > 0)


def run_size(failed: np.ndarray, run: int = RUN) -> float:
    """How many failures make one cluster: 1 where they are independent, about 10 where they come ten at a time.

    It counts each failure's close neighbours, less as many as lie a little further off, so drift adds nothing.
    """
    at = np.flatnonzero(failed)
    near, far = (
        np.sum(np.searchsorted(at, at + reach, side="right") - np.arange(1, len(at) + 1)) for reach in (run, 2 * run)
    )
    excess = 2 * near - far
    return 1 + 2 * float(excess) / len(at) if excess > 2 * np.sqrt(far) else 1.0


def difference(failed: ArrayLike, parts: ArrayLike, other_failed: ArrayLike, other_parts: ArrayLike) -> np.ndarray:
    """The log-likelihood gained by giving the first group a higher rate than the other, or 0 where it has none."""
    a, n, b, m = (np.asarray(count, dtype=float) for count in (failed, parts, other_failed, other_parts))

    def fit(k: np.ndarray, size: np.ndarray) -> np.ndarray:
        return xlogy(k, k) + xlogy(size - k, size - k) - xlogy(size, size)

    return np.where(a * m > b * n, fit(a, n) + fit(b, m) - fit(a + b, n + m), 0.0)


def difference_of(inside: np.ndarray, marked: np.ndarray) -> float:
    """`difference` from two masks: whether the parts inside are marked more often than the others."""
    return float(difference(*(np.count_nonzero(x) for x in (inside & marked, inside, ~inside & marked, ~inside))))
