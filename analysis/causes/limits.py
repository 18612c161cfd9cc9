"""Where exactly a feature's bad values begin."""

import numpy as np
import pandas as pd
from msgspec.structs import replace
from scipy.special import xlogy

from analysis.causes.exposure import holds, is_band
from analysis.causes.rates import run_size
from analysis.findings import Condition
from analysis.parts.assembly import as_labels

AS_GOOD = 0.7  # a rounder limit may cost this much log-likelihood
REACH = 6  # a limit moves only so far that it takes in this many times more parts, or fewer
OTHER_TAIL = 12.0  # the log-likelihood that a second limit must gain, where the search has not pointed to it
LEVEL_ALPHA = 0.02  # the probability of naming a sound level beside a bad one


def contrast(
    failures: np.ndarray, expected: np.ndarray, parts: np.ndarray, failed: np.ndarray, probability: np.ndarray
) -> np.ndarray:
    """For groups with these totals, the log-likelihood gained by a higher rate of their own than the other parts'."""

    def gain(seen: np.ndarray, due: np.ndarray, size: np.ndarray) -> np.ndarray:
        good = np.maximum(size - seen, 0)
        return xlogy(seen, seen / np.maximum(due, 1e-9)) + xlogy(good, good / np.maximum(size - due, 1e-9))

    total = failed.sum()
    expected = expected * total / max(probability.sum(), 1e-9)
    both = gain(failures, expected, parts) + gain(total - failures, total - expected, len(failed) - parts)
    return np.where(failures > expected, both, 0)


def contrast_of(inside: np.ndarray, failed: np.ndarray, probability: np.ndarray) -> float:
    return float(contrast(failed[inside].sum(), probability[inside].sum(), inside.sum(), failed, probability))


def sharpened(condition: Condition, column: pd.Series, failed: np.ndarray, probability: np.ndarray) -> Condition:
    """The condition with the limits or levels that fit best. `probability` is each part's, were it no cause."""
    if condition.recorded is not None or not failed.any():
        return condition
    if condition.levels:
        return _with_bad_levels(condition, column, failed, probability)
    for side in ("above", "below"):
        if getattr(condition, side) is not None:
            condition = _with_best_limit(condition, side, column, failed, probability)
    return condition


def with_other_tail(condition: Condition, column: pd.Series, failed: np.ndarray, probability: np.ndarray) -> Condition:
    """The search tries two limits only at equal shares of the parts, so it can miss a rarer or wider second one."""
    if (condition.above is None) == (condition.below is None):
        return condition
    side, rest = "above" if condition.above is None else "below", ~holds(column, condition)
    column, failed, probability = column[rest], failed[rest], probability[rest]
    if not failed.any() or column.isna().all():
        return condition
    limits = column.quantile([0.9, 0.99] if side == "above" else [0.1, 0.01])
    starts = (replace(Condition(feature=condition.feature), **{side: float(limit)}) for limit in limits)
    tails = [_with_best_limit(start, side, column, failed, probability) for start in starts]
    gains = [contrast_of(holds(column, tail), failed, probability) for tail in tails]
    both = replace(condition, **{side: getattr(tails[np.argmax(gains)], side)})
    return both if max(gains) > OTHER_TAIL * run_size(failed) and not is_band(both) else condition


def _with_best_limit(
    condition: Condition, side: str, column: pd.Series, failed: np.ndarray, probability: np.ndarray
) -> Condition:
    sign = 1 if side == "above" else -1
    opposite = replace(condition, **{side: None})
    values, other = sign * column.to_numpy(), holds(column, opposite)
    free, fixed = (other, np.zeros_like(other)) if is_band(condition) else (~other & ~np.isnan(values), other)
    distinct, which = np.unique(values[free], return_inverse=True)
    if len(distinct) < 2:
        return condition
    # Entry i is for a limit between distinct[i] and distinct[i + 1].
    failures, expected, parts = (
        np.cumsum(np.bincount(which, x[free])[::-1])[::-1][1:] + x[fixed].sum()
        for x in (failed, probability, np.ones(len(failed)))
    )
    now = holds(column, condition).sum()
    gains = np.where(
        (parts <= REACH * now) & (parts * REACH >= now), contrast(failures, expected, parts, failed, probability), 0
    )
    best = int(gains.argmax())
    if gains[best] <= 0:
        return condition
    worse = np.flatnonzero(gains < gains[best] - AS_GOOD)
    first, last = worse[worse < best].max(initial=-1) + 1, worse[worse > best].min(initial=len(gains)) - 1
    return replace(condition, **{side: sign * roundest(distinct[first], distinct[last + 1]) + 0.0})


def rounded(condition: Condition, column: pd.Series) -> Condition:
    """With the roundest limits that take in the same parts."""
    for side, sign in (("above", 1), ("below", -1)):
        if (limit := getattr(condition, side)) is not None:
            values = sign * column
            low, high = values[values <= sign * limit].max(), values[values > sign * limit].min()
            condition = replace(condition, **{side: sign * roundest(low, high) + 0.0})
    return condition


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` up to, but without, `high`."""
    middle = float(low + high) / 2
    for digits in range(1, 16):
        if low <= (number := float(f"{middle:.{digits}g}")) < high:
            return number
    return float(low)


def _with_bad_levels(condition: Condition, column: pd.Series, failed: np.ndarray, probability: np.ndarray) -> Condition:
    """Adds the levels that are bad too."""
    codes, levels = pd.factorize(column, sort=True)
    labels = as_labels(pd.Series(levels)).tolist()
    failures, expected, parts = (np.bincount(codes + 1, x, len(levels) + 1)[1:] for x in (failed, probability, None))
    bad = np.isin(labels, condition.levels)
    if not bad.any():
        return condition

    def gains(rest: np.ndarray) -> np.ndarray:
        """Of each level, against the parts of the levels in `rest`."""
        rows = np.append(rest, True)[codes]
        return np.where(
            rest, contrast(failures * rest, expected * rest, parts * rest, failed[rows], probability[rows]), 0
        )

    while bad.sum() < len(bad) - 1 and (gain := gains(~bad)).max() > np.log(len(bad) / LEVEL_ALPHA) - 1:
        bad[gain.argmax()] = True
    return replace(condition, levels=tuple(labels[level] for level in np.flatnonzero(bad)))
