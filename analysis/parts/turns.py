"""Tells the cavities, nests and carriers that take turns from values that stay a while or come at random."""

import numpy as np
import pandas as pd

from analysis.columns import has_fractions, numbers
from analysis.vocabulary import PLANT_WORDS, words_in_order

NUMBERING = {"id", "no", "nr", "num", "number", "code", "type"}
GLANCE = 4096
FEWEST_REPEATS = 5  # that chance would give, for their absence to mean something


def names_places(name: str, column: pd.Series) -> bool:
    """Whether its numbers name cavities, moulds or the like: `mold_code` does, and `mold_temp` does not."""
    values = column.to_numpy()[:GLANCE]
    if has_fractions(values):
        return False
    if next((word for word in reversed(words_in_order(name)) if word not in NUMBERING), None) in PLANT_WORDS:
        return True
    counts = np.unique(values[~np.isnan(values)], return_counts=True)[1]
    return in_turn(column) and 2 * counts.min() >= counts.max()


def in_turn(column: pd.Series) -> bool:
    """Whether a part has the value of the one before far more seldom than chance would have it."""
    values = numbers(column, np.arange(min(len(column), GLANCE)))
    values = values[~np.isnan(values)]
    counts = np.unique(values, return_counts=True)[1]
    by_chance = float(counts @ (counts - 1)) / max(len(values), 1)
    return by_chance >= FEWEST_REPEATS and np.count_nonzero(np.diff(values) == 0) < by_chance - 2 * np.sqrt(by_chance)
