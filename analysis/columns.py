"""Small samples of a table as plain numbers, which keep the cost of looking at a column apart from its length."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from analysis.features import Array, Features, Tabular, array_of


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
    return _as_numbers(array_of(column)[rows])


def _as_numbers(values: Array) -> np.ndarray:
    return np.where(values.codes < 0, np.nan, values.codes) if isinstance(values, pd.Categorical) else values


def numbers_by_column(features: Tabular, rows: np.ndarray) -> Iterator[np.ndarray]:
    """As `numbers`, for one column after the other."""
    return map(_as_numbers, Features.of(features).only(rows).arrays())


def matrix(features: Tabular, rows: np.ndarray) -> np.ndarray:
    table = np.empty((len(rows), features.shape[1]), order="F")
    for at, values in enumerate(numbers_by_column(features, rows)):
        table[:, at] = values
    return table


def some(rows: np.ndarray, limit: int) -> np.ndarray:
    """At most `limit` rows, in order and always the same. Every n-th row would beat against the carriers' cycle."""
    if len(rows) <= limit:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), limit, replace=False))]


def seconds_of(times: np.ndarray) -> np.ndarray:
    """Since 1970, and NaN for NaT."""
    return (times - np.datetime64(0, "us")) / np.timedelta64(1, "s")
