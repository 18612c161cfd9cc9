"""The change in a mean, with an interval that allows for drift."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from analysis.contrast.blocks import Blocks
from analysis.contrast.features import FEWEST_VALUES, steady_error
from analysis.contrast.results import MeanChange

ALPHA = 0.05


def mean_change(column: pd.Series, these: np.ndarray, seconds: np.ndarray) -> MeanChange | None:
    """None for a category, or where a side has too few values. Only the measured parts are cut into blocks."""
    if column.dtype.kind != "f":
        return None
    known = column.notna().to_numpy()
    values, these = column.to_numpy()[known], these[known]
    own, other = values[these], values[~these]
    if min(len(own), len(other)) < FEWEST_VALUES:
        return None
    change, blocks = float(own.mean() - other.mean()), Blocks(these, seconds[known])
    noise = steady_error(own, other)
    half = float(stdtrit(min(len(own), len(other)) - 1, 1 - ALPHA / 2) * noise)  # for a small, noisy side
    return MeanChange(
        feature=str(column.name),
        means=(float(own.mean()), float(other.mean())),
        parts=(len(own), len(other)),
        change=change,
        interval=blocks.interval(values - other[0], ALPHA, (change - half, change + half)),
    )
