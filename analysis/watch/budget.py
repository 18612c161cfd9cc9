"""Turns the user's budget of false alerts into the chance that one look at one code may take."""

from datetime import timedelta

from analysis.causes.conclusions import Doubt
from analysis.dataset import Dataset

MONTH = timedelta(days=30)
FRESH_FAILURES = 4  # until about this many more parts have failed, another look sees the same and risks nothing new
PACE_FAILURES = 50
MOST_DOUBT = 0.03
STRONG_SHARE = 0.75
SPAN_SHARES = (0.25, 0.7, 0.05)  # a monitor is mostly there for what began lately


def chance_per_look(data: Dataset, every: timedelta, alerts_per_month: float, codes: int) -> float:
    times = data.time[data.failed].iloc[-PACE_FAILURES:]
    fresh = (data.time.iloc[-1] - times.iloc[0]) * FRESH_FAILURES / len(times) if len(times) else every
    return min(alerts_per_month / codes * (max(every, fresh) / MONTH), MOST_DOUBT)


def doubt_of(chance: float) -> Doubt:
    return Doubt(strong=STRONG_SHARE * chance, time_linked=(1 - STRONG_SHARE) * chance, shares=SPAN_SHARES)
