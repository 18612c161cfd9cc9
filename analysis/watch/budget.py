"""Turns the user's budget of false alerts into the alpha of one look at one code."""

from datetime import timedelta

from analysis.causes.finding import Alphas
from analysis.causes.rates import run_size
from analysis.parts.dataset import Dataset

MONTH, LOOK_BACK = timedelta(days=30), timedelta(days=14)
FRESH_FAILURES = 4  # until about this many more parts have failed, another look sees the same and risks nothing new
PACE_FAILURES = 50
MOST_ALPHA = 0.03
STRONG_SHARE = 0.75
# The search pays for each limit, look-back and window as if no two could go wrong together, and most do.
# It gets part of that back; benchmarks/error_rates.py measures how much of the budget is then used.
OVERLAP, OVERLAP_IN_RUNS = 5.0, 1.5
IN_RUNS = 1.5  # failures to a cluster
SPAN_SHARES = (0.25, 0.7, 0.05)  # a monitor is mostly there for what began lately


def alpha_for(span: timedelta, per_month: float) -> float:
    """What one test may risk, if it is the only one in this span."""
    return min(per_month * (span / MONTH), MOST_ALPHA)


def alpha_per_look(data: Dataset, every: timedelta, per_month: float) -> float:
    times = data.time[data.failed].iloc[-PACE_FAILURES:]
    fresh = (data.time.iloc[-1] - times.iloc[0]) * FRESH_FAILURES / len(times) if len(times) else every
    return alpha_for(max(every, fresh), per_month)


def alphas_of(data: Dataset, alpha: float, per_month: float) -> Alphas:
    overlap = OVERLAP_IN_RUNS if run_size(data.failed) > IN_RUNS else OVERLAP
    strong = min(overlap * STRONG_SHARE * alpha, MOST_ALPHA)
    time_linked = alpha_for(LOOK_BACK, (1 - STRONG_SHARE) * per_month)
    return Alphas(strong=strong, time_linked=time_linked, shares=SPAN_SHARES, repeated=True)
