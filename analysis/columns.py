"""Small samples of a table as plain numbers, which keep the cost of looking at a column apart from its length."""

import numpy as np
import pandas as pd


def moments(times: pd.Series) -> np.ndarray:
    return times.to_numpy(dtype="datetime64[us]")


def is_category(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def has_fractions(values: np.ndarray) -> np.ndarray:
    """For each column, whether any value is no whole number. Gaps do not count."""
    return (values > np.floor(values)).any(axis=0)


def distinct_counts(values: np.ndarray) -> np.ndarray:
    """For each column, how many different values it has, and at least 1. Gaps do not count."""
    ordered = np.sort(values, axis=0)
    return np.count_nonzero(ordered[1:] > ordered[:-1], axis=0) + 1


def numbers(column: pd.Series, rows: np.ndarray) -> np.ndarray:
    """Some of a column's values, with categories numbered from 0 and NaN where there is none."""
    if not is_category(column):
        return column.to_numpy()[rows]
    levels = column.array.codes[rows]
    return np.where(levels < 0, np.nan, levels)


def matrix(features: pd.DataFrame, rows: np.ndarray) -> np.ndarray:
    table = np.empty((len(rows), features.shape[1]), order="F")
    for at, (_, column) in enumerate(features.items()):
        table[:, at] = numbers(column, rows)
    return table


def some(rows: np.ndarray, limit: int) -> np.ndarray:
    """At most `limit` rows, in order and always the same. Every n-th row would beat against the carriers' cycle."""
    if len(rows) <= limit:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), limit, replace=False))]


def seconds_of(times: np.ndarray) -> np.ndarray:
    """Since 1970, and NaN for NaT."""
    return (times - np.datetime64(0, "us")) / np.timedelta64(1, "s")
