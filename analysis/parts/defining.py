"""Finds a check's own measurements: those whose limits, taken together, account for the failures.

A cause makes failure likelier; a limit makes it certain. So past a limit there are failed parts and no good ones,
and nearly every failed part is past one limit or another.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from analysis.parts.turns import names_places

FEWEST_FAILURES = 3
FEWEST_PASSED = 20
OVERRULED = 0.02  # good parts past a limit, as a share of the failures: someone let them through
ALPHA = 0.01
EXPLAINED_AT_CHECK = 0.8  # of the failures, where the measurements are known to come from the check's station
EXPLAINED_ANYWHERE = 0.95  # where they may come from anywhere, and so may as well be causes
FEWEST_RUNS_ANYWHERE = 10
MOST_VARIANTS = 12
MOST_TRIES = 5_000  # of a measurement with a category


@dataclass(frozen=True)
class _Limits:
    """A flag for each failed part."""

    past: np.ndarray
    on_edge: np.ndarray  # rounded onto the last good value
    unread: np.ndarray
    probability: float  # that a part is past the limits by luck


def find_defining(
    measurements: pd.DataFrame, variants: pd.DataFrame, failed: np.ndarray, *, at_check: bool
) -> tuple[str, ...]:
    """Rows are in order of time. Any one of the categories in `variants` may select the limits for a part."""
    if failed.sum() < FEWEST_FAILURES or (~failed).sum() < FEWEST_PASSED:
        return ()
    # The first shots after a stop are out of range in everything. A few such runs show an upset, and no check.
    if not at_check and np.count_nonzero(failed[1:] & ~failed[:-1]) < FEWEST_RUNS_ANYWHERE:
        return ()
    needed = EXPLAINED_AT_CHECK if at_check else EXPLAINED_ANYWHERE
    columns = {name: column.to_numpy() for name, column in measurements.items() if not names_places(name, column)}
    failures = np.flatnonzero(failed)
    limits = {name: found for name, values in columns.items() if (found := _limits(values, failures))}
    chosen, explained = _explain(limits, len(columns))
    if explained >= EXPLAINED_ANYWHERE:
        return chosen
    # A variant is known for every part, so among thousands of categories those with the fewest gaps are tried.
    levels = [own.array.codes for _, own in variants.items() if len(own.dtype.categories) <= MOST_VARIANTS]
    for variant in sorted(levels, key=lambda own: np.count_nonzero(own < 0))[: MOST_TRIES // max(len(columns), 1) + 1]:
        other, share = _explain(_limits_by_variant(columns, variant, failed), len(columns) * variants.shape[1])
        if share >= EXPLAINED_ANYWHERE:
            return other
    return chosen if explained >= needed else ()


def separates(values: pd.Series, failed: np.ndarray) -> bool:
    good, bad = values[~failed], values[failed].dropna()
    return len(bad) > 0 and not bad.between(good.min(), good.max()).any()


def _limits(values: np.ndarray, failures: np.ndarray) -> _Limits | None:
    """None where no failed part lies outside the good ones, which for most columns one pass shows."""
    bad = values[failures]
    if np.isnan(bad).all():
        return None
    overruled = int(OVERRULED * len(bad))
    past, on_edge = np.zeros((2, len(bad)), dtype=bool)
    good = None
    for sign, reaches, worst in ((1, np.greater_equal, np.fmax.reduce(bad)), (-1, np.less_equal, np.fmin.reduce(bad))):
        if np.count_nonzero(reaches(values, worst)) - np.count_nonzero(bad == worst) > overruled:
            continue
        known = ~np.isnan(values)
        known[failures] = False
        good = sign * values[known]
        if len(good) < FEWEST_PASSED + overruled:
            return None
        good.partition(-1 - overruled)
        limit = good[-1 - overruled]
        past |= sign * bad > limit
        if np.count_nonzero(good == limit) <= len(bad):
            on_edge |= sign * bad == limit
    if good is None or not past.any() or _names_one_of_several(good, bad[past]):
        return None
    return _Limits(past, on_edge, np.isnan(bad), 2 * (overruled + 1) / len(good))


def _names_one_of_several(good: np.ndarray, past: np.ndarray) -> bool:
    """Nest 8 of 8 or the highest of four feeds, which fails every part, is a choice and so a cause.

    The readings of a coarse gauge have few values too, but they thin out towards its limit.
    """
    if np.ptp(past) > 0 or len(past) < FEWEST_FAILURES or not np.ptp(good):
        return False
    numbered = not (good % 1).any() and abs(abs(past[0]) - abs(good.max())) == 1
    return bool(numbered or len(good) / (2 * len(past)) <= len(np.unique(good)) < MOST_VARIANTS)


def _limits_by_variant(columns: dict[str, np.ndarray], variant: np.ndarray, failed: np.ndarray) -> dict[str, _Limits]:
    of_failed = variant[failed]
    groups = [(of_failed == level, np.flatnonzero(variant == level)) for level in np.unique(of_failed)]
    failures = [np.flatnonzero(failed[rows]) for _, rows in groups]
    # The variant with the most failures must show a limit; looking there first spares the others.
    largest = int(np.argmax([len(own) for own in failures]))
    limits = {}
    for name, values in columns.items():
        if not _limits(values[groups[largest][1]], failures[largest]):
            continue
        past, on_edge = np.zeros((2, len(of_failed)), dtype=bool)
        probability = 0.0
        for (own, rows), own_failures in zip(groups, failures, strict=True):
            if found := _limits(values[rows], own_failures):
                past[own], on_edge[own], probability = found.past, found.on_edge, max(probability, found.probability)
        limits[name] = _Limits(past, on_edge, np.isnan(values[failed]), probability)
    return limits


def _explain(limits: dict[str, _Limits], tried: int) -> tuple[tuple[str, ...], float]:
    """The fewest measurements that account for the most failures, and the share that they account for."""
    if not limits:
        return (), 0.0
    chosen: list[str] = []
    past, on_edge, unread = np.zeros((3, len(next(iter(limits.values())).past)), dtype=bool)
    while (open_ := ~(past | on_edge | unread)).any():
        gains = {name: int((found.past & open_).sum()) for name, found in sorted(limits.items())}
        best = max(gains, key=lambda name: gains[name])
        if not gains[best] or tried * bdtrc(gains[best] - 1, open_.sum(), min(limits[best].probability, 1)) > ALPHA:
            break
        chosen.append(best)
        past, on_edge, unread = past | limits[best].past, on_edge | limits[best].on_edge, unread | limits[best].unread
    if 2 * past.sum() < len(past):
        return (), 0.0
    # The same reading in other units explains nothing new, and is no cause either.
    copies = [
        name
        for name, found in limits.items()
        if any(found.past[limits[own].past].mean() >= EXPLAINED_ANYWHERE for own in chosen)
    ]
    explained = past | on_edge
    return tuple(sorted({*chosen, *copies})), explained.sum() / (explained | ~unread).sum()
