"""Whether the newest parts fail, or have a cause's bad values, more often than this line's own ups and downs allow."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, ndtr, ndtri

from analysis.causes.rates import rate_of, run_size
from analysis.findings import Rate

FEWEST_PARTS = 25
FEWEST_FLAGS = 5
USUAL_PARTS = 200  # at least, and at least twice the newest ones
WORTH_SAYING = 1.5  # times the usual odds
SWINGS = 2.5  # standard deviations of the usual drift that are no news
FLAGS_PER_STRETCH = 10
FEWEST_STRETCHES = 6  # among fewer, a rise that lasts would soon pass for drift
OVER = 4.0  # the log-likelihood ratio at which the very newest parts show that a rise has passed


@dataclass(frozen=True)
class Rise:
    recent: Rate
    usual: Rate
    risen: bool


def rise_of(flags: np.ndarray, alpha: float, *, risen: bool = False) -> Rise:
    """`flags` is in order of time. A rise that was `risen` before is kept on less, so that it does not flicker."""
    longest = min(len(flags) // 3, len(flags) - USUAL_PARTS)
    sizes = [int(size) for size in FEWEST_PARTS * 2 ** np.arange(24) if size <= longest]
    alpha, swings = (np.sqrt(alpha), SWINGS / 2) if risen else (alpha, SWINGS)
    p_value, size = min(((_p_value(flags, size, swings), size) for size in sizes), default=(1.0, 0))
    if found := bool(p_value * len(sizes) < alpha and size):
        return Rise(rate_of(flags[-size:]), rate_of(flags[:-size]), found)
    return calm(flags)


def calm(flags: np.ndarray) -> Rise:
    """The newest rate and the usual one, where there is no rise to choose the newest parts by."""
    size = min(max(USUAL_PARTS, int(FLAGS_PER_STRETCH * len(flags) / max(flags.sum(), 1))), (len(flags) + 2) // 3)
    return Rise(rate_of(flags[len(flags) - size :]), rate_of(flags[: len(flags) - size]), False)


def _p_value(flags: np.ndarray, size: int, swings: float) -> float:
    """Of so many flags among the newest `size` parts, were the rate at the top of its usual range."""
    recent, earlier = flags[-size:], flags[:-size]
    count = np.count_nonzero(recent)
    if count < FEWEST_FLAGS or count / size <= np.count_nonzero(earlier) / len(earlier):
        return 1.0
    usual, run = rate_of(earlier), run_size(earlier)
    worthy = WORTH_SAYING * usual.share / (1 + (WORTH_SAYING - 1) * usual.share)
    top = max(float(ndtr(ndtri(usual.high) + swings * _drift(earlier, run))), worthy)
    if count / size <= top or _passed(recent, usual.high):
        return 1.0
    return float(betainc(count / run, (size - count) / run + 1, top))


def _drift(flags: np.ndarray, run: float) -> float:
    """The standard deviation of the rate between stretches, beyond noise, on the normal scale.

    The highest tenth is capped, so that one bad day does not hide the next.
    """
    count = int(flags.sum() / run / FLAGS_PER_STRETCH)
    if count < FEWEST_STRETCHES:
        return 0.0
    size = len(flags) // count
    rates = (flags[-size * count :].reshape(count, size).sum(axis=1) + 0.5) / (size + 1)
    scores = ndtri(np.minimum(rates, np.quantile(rates, 0.9)))
    noise = run * np.mean(rates * (1 - rates) * 2 * np.pi * np.exp(ndtri(rates) ** 2)) / size
    return float(np.sqrt(max(1.2 * scores.var(ddof=1) - noise, 0)))  # 1.2 makes up for the cap


def _passed(recent: np.ndarray, usual: float) -> bool:
    raised = min(recent.mean(), 0.99)
    weights = np.where(recent, np.log(raised / usual), np.log((1 - raised) / (1 - usual)))
    return bool(np.cumsum(weights[::-1]).min() < -OVER)
