"""Notices rows that a person has sorted. Their order is then no clock, and would pass for a change in time."""

import numpy as np
import pandas as pd

from analysis.columns import is_category, matrix, some
from analysis.stations import natural
from analysis.vocabulary import words

ALWAYS_RISING = {"lot", "batch", "charge", "wear", "age", "life", "count", "counter", "shot", "shots", "cycle", "hours"}
ALWAYS_RISING |= {"day", "week", "month", "date", "time", "order", "run", "cycles", "id", "serial", "index", "no"}
FURTHER = 30  # rows
ROWS = 2000
SURE = 4  # standard deviations


def sorted_by(time: np.ndarray, features: pd.DataFrame, failed: np.ndarray, *, timed: bool) -> str | None:
    """What the rows of each moment are sorted by, if by anything. Without times, all rows are of one moment."""
    if timed:
        return "their verdict" if _verdicts_sorted(failed, time[1:] == time[:-1]) else None
    if _verdicts_sorted(failed, np.ones(max(len(failed) - 1, 0), dtype=bool)):
        return "their verdict"
    keys = [name for name, column in features.items() if _is_sorted(column)] if len(failed) >= 2 * FURTHER else []
    for name in keys:
        if _verdicts_sorted(failed, np.diff(pd.factorize(features[name])[0]) == 0):
            return f"{name} and their verdict"
    name = next((name for name in keys if not words(name) & ALWAYS_RISING), None)
    return name if name and not _remember(features.drop(columns=name).assign(failed=failed.astype(float))) else None


def _verdicts_sorted(failed: np.ndarray, same: np.ndarray) -> bool:
    """`same` says of each row but the first whether it is in one group with the row before."""
    steps = np.diff(failed.astype(int))[same]
    if not steps.any() or steps.min() < 0 < steps.max():
        return False
    group = np.cumsum(np.r_[0, ~same])
    share = (np.bincount(group, failed) / np.bincount(group))[group[1:][same]]
    return bool(np.sum(share * (1 - share)) > np.count_nonzero(steps) + SURE)  # the steps that chance takes each way


def shuffled(time: np.ndarray, *, timed: bool) -> np.ndarray:
    """The rows in an order that keeps the times and nothing else."""
    order = np.random.default_rng(0).permutation(len(time))
    return order[np.argsort(time[order], kind="stable")] if timed else order


def _is_sorted(column: pd.Series) -> bool:
    """A few values in a mostly empty column may well be in order by chance."""
    values = column.array.codes if is_category(column) else column.to_numpy()
    values = values[values >= 0 if is_category(column) else ~np.isnan(values)]
    if 2 * len(values) < len(column):
        return False
    if not is_category(column):
        steps = np.diff(values)
        return bool(steps.any() and not steps.min() < 0 < steps.max())
    labels = list(column.cat.categories[values[np.diff(values, prepend=-1) != 0][: len(column.cat.categories) + 1]])
    orders = (sorted(set(labels)), sorted(set(labels), key=natural))
    return len(labels) > 1 and any(labels in (order, order[::-1]) for order in orders)


def _remember(features: pd.DataFrame) -> bool:
    """Whether any column is more like the next row than like one further on, as a machine's readings are."""
    rows = some(np.arange(len(features) - FURTHER), ROWS)
    now, following, later = (matrix(features, rows + step) for step in (0, 1, FURTHER))
    closer = np.nan_to_num(np.sign(np.abs(later - now) - np.abs(following - now)))
    # Past each change of the sorted column, the rows further on differ for that reason alone.
    return bool((closer.sum(axis=0) > SURE * np.sqrt((closer**2).sum(axis=0)) + 2 * FURTHER).any())
