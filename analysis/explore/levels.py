"""Groups parts by a value, in few enough groups to read."""

import numpy as np
import pandas as pd

from analysis.columns import is_category
from analysis.stations import natural

MOST_LEVELS = 60
BLANK, OTHERS = "(not recorded)", "(all others)"


def levels_of(column: pd.Series, most: int = MOST_LEVELS) -> tuple[np.ndarray, list[str]]:
    """Each part's place among the names. The rarest levels are taken together, and no name is without parts."""
    number, levels = (column.array.codes, column.cat.categories) if is_category(column) else pd.factorize(column)
    blank, *counts = np.bincount(number + 1, minlength=len(levels) + 1).tolist()
    used = np.argsort(-np.array(counts), kind="stable")[: np.count_nonzero(counts)]
    shown = sorted(used[:most], key=lambda at: natural(levels[at]) if is_category(column) else levels[at])
    names = [levels[at] if is_category(column) else f"{levels[at]:.15g}" for at in shown]
    names += [OTHERS] * (len(used) > most)
    place = np.full(len(levels) + 1, len(names) - 1)
    place[shown], place[-1] = np.arange(len(shown)), len(names)
    return place[number], names + [BLANK] * bool(blank)
