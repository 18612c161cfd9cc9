"""Orders the parts of one moment, such as the cavities of a shot, so that a file's row order does not matter."""

import numpy as np
import pandas as pd

from analysis.columns import numbers

MOST_TIED = 8  # more share a time only where the clock is coarse, and then their names or rows are the finer clock
MOST_COLUMNS = 32


def untied(rows: np.ndarray, time: np.ndarray, features: pd.DataFrame, failed: np.ndarray) -> np.ndarray:
    """`rows` is in order of time; the others have an entry for each part. The order follows no one feature."""
    moment = np.cumsum(np.r_[False, time[rows][1:] != time[rows][:-1]])[: len(rows)]
    sizes = np.bincount(moment)[moment]
    tied = np.flatnonzero((sizes > 1) & (sizes <= MOST_TIED))
    if not len(tied):
        return rows
    own = rows[tied]
    key = np.zeros(len(own), dtype=np.uint64)
    for name in features.columns[:: features.shape[1] // MOST_COLUMNS + 1]:
        key = pd.util.hash_array(key) ^ pd.util.hash_array(numbers(features[name], own))
    rows = rows.copy()
    rows[tied] = own[np.lexsort((failed[own], key, moment[tied]))]
    return rows
