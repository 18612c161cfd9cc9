"""Good verdicts that lag behind bad ones: a reject is reported at once, and a good part when its box is full.

The newest parts then seem to fail all, and whatever drifted lately looks like the cause.
Arrays have a value for each part, in the order that the parts were started.
"""

import numpy as np

from analysis.parts.leaks import more_often

MORE_PENDING = 0.2  # of the parts that would usually have a verdict
CAUGHT_UP = 4  # how far judged parts may outweigh pending ones before the lag is over
SLOWER = 3  # failures that come so much slower than parts do have unreported parts between them
SKEW_PARTS = 5


def too_new(started: np.ndarray, scrapped: np.ndarray, cleared: np.ndarray) -> np.ndarray:
    """The newest parts, where their failures are known and their good verdicts are not. Any code's scrap shows it."""
    waiting = np.zeros(len(scrapped), dtype=bool)
    pending, good = ~scrapped & ~cleared, cleared & ~scrapped
    judged = np.flatnonzero(~pending)
    if good.any():
        first = min(_first_overtaken(pending[: judged[-1] + 1]), _first_unaccompanied(started, judged, good))
        old, new = np.split(scrapped[judged], [judged.searchsorted(first)])
        waiting[first:] = len(old) > 0 and more_often(int(new.sum()), len(new), int(old.sum()), len(old))
    return waiting


def _first_overtaken(pending: np.ndarray) -> int:
    """Where the stretch begins in which parts lack a verdict, although a later part has one."""
    usual = pending[: len(pending) // 4 + 1].mean()
    excess = np.r_[0, np.cumsum(pending[::-1] - (usual + MORE_PENDING * (1 - usual)))]
    # A batch of a variant that skips the check has no verdicts either, but those after it do.
    if len(over := np.flatnonzero(excess < -CAUGHT_UP)):
        excess = excess[: over[0]]
    return len(pending) - int(excess.argmax())


def _first_unaccompanied(started: np.ndarray, judged: np.ndarray, good: np.ndarray) -> int:
    """The part after the last good one, unless the failures since then come fast enough to be the whole output."""
    first = int(np.flatnonzero(good)[-1]) + 1
    steps = np.diff(started[judged]).astype(np.int64)
    old, new = np.split(steps, [judged.searchsorted(first) - 1])
    # The mean step would count weekends, and the median is 0 where parts come in shots.
    slow = len(new) and old.any() and np.median(new) > SLOWER * np.median(old[old > 0])
    return first if slow else len(good)


def fair_times(checked: np.ndarray, started: np.ndarray, failed: np.ndarray, passed: np.ndarray) -> np.ndarray:
    """The times of the check, or those of the start where good parts' verdicts are dated later than bad ones'.

    Otherwise each failed part would be compared with good parts that were made hours before it.
    """
    delay = (checked - started).astype(np.int64)
    if not delay.any() or not failed.any() or not passed.any():
        return checked
    low, high = np.quantile(delay[passed], [0.25, 0.75])
    margin = SKEW_PARTS * np.diff(started).astype(np.int64).mean()
    return checked if low - margin <= np.median(delay[failed]) <= high + margin else started
