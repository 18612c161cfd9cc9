"""Notices rows that a person has sorted. Their order is then no clock, and would pass for a change in time."""

import numpy as np
import pandas as pd

from analysis.columns import is_category, matrix, some
from analysis.parts.route import natural
from analysis.vocabulary import words

ALWAYS_RISING = {"lot", "batch", "charge", "wear", "age", "life", "count", "counter", "shot", "shots", "cycle", "hours"}
ALWAYS_RISING |= {"day", "week", "month", "date", "time", "order", "run", "cycles", "id", "serial", "index", "no"}
FURTHER = 30  # rows
ROWS = 2000
SURE = 4  # standard deviations


def sorted_by(time: np.ndarray, features: pd.DataFrame, failed: np.ndarray, *, timed: bool) -> str | None:
    """What the rows of each moment are sorted by, if by anything. Without times, all rows are of one moment."""
    same = time[1:] == time[:-1] if timed else np.ones(max(len(failed) - 1, 0), dtype=bool)
    steps = np.diff(failed.astype(int))[same]
    if steps.any() and (steps.min() >= 0 or steps.max() <= 0):
        moment = np.cumsum(np.r_[0, ~same])
        share = (np.bincount(moment, failed) / np.bincount(moment))[moment[1:][same]]
        if np.sum(share * (1 - share)) > np.count_nonzero(steps) + SURE:  # the steps that chance would take each way
            return "their verdict"
    if timed or len(failed) < 2 * FURTHER:
        return None
    name = next((name for name, own in features.items() if _is_sorted(own) and not words(name) & ALWAYS_RISING), None)
    return name if name and not _remember(features.drop(columns=name).assign(failed=failed.astype(float))) else None


def shuffled(time: np.ndarray, *, timed: bool) -> np.ndarray:
    """The rows in an order that keeps the times and nothing else."""
    order = np.random.default_rng(0).permutation(len(time))
    return order[np.argsort(time[order], kind="stable")] if timed else order


def _is_sorted(column: pd.Series) -> bool:
    def monotonic(values: pd.Series | pd.Index) -> bool:
        return values.is_monotonic_increasing or values.is_monotonic_decreasing

    if not is_category(column):
        return monotonic(column.iloc[:FURTHER].dropna()) and monotonic(column.dropna()) and column.nunique() > 1
    codes = column.array.codes[column.array.codes >= 0]
    labels = list(column.cat.categories[codes[np.diff(codes, prepend=-1) != 0]][: len(column.cat.categories) + 1])
    orders = (sorted(set(labels)), sorted(set(labels), key=natural))
    return len(labels) > 1 and any(labels in (order, order[::-1]) for order in orders)


def _remember(features: pd.DataFrame) -> bool:
    """Whether any column is more like the next row than like one further on, as a machine's readings are."""
    rows = some(np.arange(len(features) - FURTHER), ROWS)
    now, following, later = (matrix(features, rows + step) for step in (0, 1, FURTHER))
    closer = np.nan_to_num(np.sign(np.abs(later - now) - np.abs(following - now)))
    # Past each change of the sorted column, the rows further on differ for that reason alone.
    return bool((closer.sum(axis=0) > SURE * np.sqrt((closer**2).sum(axis=0)) + 2 * FURTHER).any())
