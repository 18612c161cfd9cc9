"""Which parts have a cause's bad values."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from analysis.columns import is_category
from analysis.features import Tabular
from analysis.findings import Condition
from analysis.parts.assembly import as_labels

SAME_PARTS = 0.5  # two sets of bad values that share this much of their parts tell of one cause
DIFFERENCE_DIGITS = 10  # so that 8.6 is one value, whichever two readings gave it


def exposed(features: Tabular, conditions: Iterable[Condition]) -> np.ndarray:
    """For each part, whether all the conditions hold. A feature that the table lacks is one that no part recorded."""
    inside = np.ones(len(features), dtype=bool)
    for condition in conditions:
        known = all(name in features for name in condition.columns)
        inside &= holds(column_of(features, condition), condition) if known else condition.recorded is False
    return inside


def readable(features: Tabular, conditions: Iterable[Condition]) -> np.ndarray:
    """For each part, whether it has the values that tell if it is exposed. Beside a tick, a blank tells too."""
    names = [name for condition in conditions if condition.recorded is None for name in condition.features]
    read = np.full(len(features), all(name in features for name in names))
    for column in (features[name] for name in names if name in features):
        if not (is_category(column) and len(column.cat.categories) == 1):
            read &= column.notna().to_numpy()
    return read


def column_of(features: Tabular, condition: Condition) -> pd.Series:
    """The values that the condition is about."""
    if condition.by is not None:
        levels, variants = pd.factorize(features[condition.by])
        usual = as_labels(pd.Series(variants)).map(dict(condition.usual)).to_numpy(dtype=float)
        readings = pd.to_numeric(features[condition.feature], errors="coerce")
        return (readings - np.append(usual, np.nan)[levels]).round(DIFFERENCE_DIGITS)
    if condition.minus is None:
        return features[condition.feature]
    one, other = (pd.to_numeric(features[name], errors="coerce") for name in condition.features)
    return (one - condition.times * other).round(DIFFERENCE_DIGITS)


def holds(column: pd.Series, condition: Condition) -> np.ndarray:
    if condition.recorded is not None:
        return column.notna().to_numpy() == condition.recorded
    if isinstance(column.dtype, pd.CategoricalDtype):
        labels = column.cat.categories
        # One stray word turns a column of numbers into categories; its limits still apply to the rest.
        bad = labels.isin(condition.levels) if condition.levels else _in_range(_numbers(labels), condition)
        return np.append(bad, False)[column.array.codes]
    if not pd.api.types.is_numeric_dtype(column):
        return holds(column.astype("category"), condition)
    values = column.to_numpy(dtype=float)
    return np.isin(values, _numbers(condition.levels)) if condition.levels else _in_range(values, condition)


def same_parts(one: np.ndarray, other: np.ndarray) -> bool:
    return bool(np.count_nonzero(one & other) > SAME_PARTS * np.count_nonzero(one | other))


def is_band(condition: Condition) -> bool:
    return condition.above is not None and condition.below is not None and condition.above < condition.below


def _in_range(values: np.ndarray, condition: Condition) -> np.ndarray:
    over = values > (np.inf if condition.above is None else condition.above)
    under = values < (-np.inf if condition.below is None else condition.below)
    return over & under if is_band(condition) else over | under


def _numbers(labels: Iterable[str]) -> np.ndarray:
    return np.asarray(pd.to_numeric(np.array(list(labels), dtype=object), errors="coerce"), dtype=float)
