"""One part's value beside those of the parts that were made around it."""

import numpy as np
import pandas as pd
from msgspec import Struct

from analysis.columns import is_category

FEWEST_NEIGHBOURS = 30
RARE = 0.01
FAR = 3.5  # standard deviations: one good part in twenty has such a value among a hundred
DECILE = 1.2816  # standard deviations from the median


class Standing(Struct, frozen=True, kw_only=True):
    usual: tuple[float, float] | None = None  # nine neighbours in ten lie between these
    share: float | None = None  # of the neighbours: with a lower number, or with the same name
    unusual: bool = False


def standing_of(value: float | str, neighbours: pd.Series) -> Standing:
    if is_category(neighbours):
        counts = np.bincount(neighbours.array.codes + 1)[1:]
        if (total := counts.sum()) < FEWEST_NEIGHBOURS:
            return Standing()
        share = float((neighbours == value).sum() / total)
        # Among lots or trays, every name is rare.
        return Standing(
            share=share, unusual=bool(share < RARE and counts[counts < RARE * total].sum() < 5 * RARE * total)
        )
    values = np.sort(neighbours.to_numpy())[: neighbours.count()]
    if len(values) < FEWEST_NEIGHBOURS or isinstance(value, str):
        return Standing()
    low, tenth, median, ninth, high = values[(np.array([0.05, 0.1, 0.5, 0.9, 0.95]) * len(values)).astype(int)].tolist()
    below, through = (np.searchsorted(values, value, side) / len(values) for side in ("left", "right"))
    spread = (ninth - median if value > median else median - tenth) / DECILE  # each side has its own, for skewed values
    unusual = min(through, 1 - below) < RARE and abs(value - median) > FAR * spread
    return Standing(usual=(low, high), share=float(below + through) / 2, unusual=bool(unusual))
