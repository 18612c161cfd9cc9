"""Finds the parts that were made in one go, such as the cavities of a shot or the pieces on an oven tray.

They share their readings and much of their fate, so for those readings they are one cluster.
"""

import numpy as np
import pandas as pd

from analysis.columns import numbers, numbers_by_column, some
from analysis.features import Features

GLANCE = 1024  # pairs of neighbours that show whether a feature is held
FURTHER = 97  # parts; a value that is still the same so much later is a setting or a lot, and marks no shot
HELD = 0.25  # the share of neighbours that must have the very same value
IN_STEP = 0.9
MOST_MARKERS = 12  # held features whose changes mark where a shot begins


class Shots:
    def __init__(self, features: Features):
        """Rows are in order of time."""
        self._firsts = np.zeros(len(features), dtype=bool)
        rows = some(np.arange(len(features) - FURTHER), GLANCE)
        held = []
        glances = (numbers_by_column(features, rows + step) for step in (0, 1, FURTHER))
        for name, now, following, later in zip(features, *glances, strict=True):
            same, still = (np.count_nonzero(now == other) for other in (following, later))
            if same > HELD * len(rows) and same > 2 * still:
                held.append((still, name))
        for _, name in sorted(held, key=lambda pair: pair[0])[:MOST_MARKERS]:
            self._firsts |= _changes(features[name])

    def of(self, column: pd.Series) -> np.ndarray | None:
        """Each part's shot, or None where the feature changes within shots or there are none."""
        if not 0 < self._firsts.mean() < 1 - HELD:
            return None
        changes = _changes(column)
        in_step = (changes & self._firsts).sum() >= IN_STEP * changes.sum() > 0
        return np.cumsum(changes | self._firsts) if in_step else None


def _changes(column: pd.Series) -> np.ndarray:
    """A gap in the readings is no change."""
    values = numbers(column, np.arange(len(column)))
    return np.r_[False, np.abs(np.diff(values)) > 0]
