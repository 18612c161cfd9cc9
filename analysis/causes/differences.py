"""The difference between two measurements that go together, such as two temperatures or a bore and its pin.

It can decide a part's fate while neither shows anything alone, since it is small beside what they share.
"""

import numpy as np
import pandas as pd

from analysis.columns import matrix, some
from analysis.features import Features
from analysis.findings import Condition

ROWS = 1500
MOST_COLUMNS = 600  # the work grows with their square
MOST_DIFFERENCES = 20
TOGETHER = (0.8, 0.9995)  # correlations; beyond these, each shows alone or they are one reading twice
FEWEST_VALUES = 10
QUANTILES = (0.01, 0.5, 0.99)  # the outer ones cap spikes


def differences_of(features: Features) -> dict[str, Condition]:
    """By a name that no feature has: a condition without limits. Verdicts play no part in the choice."""
    names = [name for name, kind in features.dtypes.items() if not isinstance(kind, pd.CategoricalDtype)]
    values = matrix(features[names], some(np.arange(len(features)), ROWS))
    ordered, counts = np.sort(values, axis=0), (~np.isnan(values)).sum(axis=0)
    distinct = (np.diff(ordered, axis=0) > 0).sum(axis=0)
    columns = np.flatnonzero((distinct >= FEWEST_VALUES) & (2 * counts > len(values)))[:MOST_COLUMNS]
    if len(columns) < 2:
        return {}
    values, ordered = values[:, columns], ordered[:, columns]
    low, middle, high = (ordered[(share * counts[columns]).astype(int), np.arange(len(columns))] for share in QUANTILES)
    values = np.clip(values, low, high)
    values = np.nan_to_num(values - np.nanmean(values, axis=0))
    moments = values.T @ values
    spread = np.sqrt(np.diag(moments)) + 1e-300
    together = np.triu(np.abs(moments) / spread / spread[:, None], 1)
    pairs = np.argwhere((together > TOGETHER[0]) & (together < TOGETHER[1]))

    found: dict[str, Condition] = {}
    taken: set[int] = set()
    for one, other in pairs[np.argsort(-together[tuple(pairs.T)], kind="stable")]:
        if taken.isdisjoint((one, other)) and len(found) < MOST_DIFFERENCES:
            taken |= {one, other}
            # Where the plain difference varies less than either, they share a unit and it is what an engineer knows.
            plain = 2 * moments[one, other] > max(moments[one, one], moments[other, other])
            factor = 1.0 if plain else float(f"{moments[one, other] / moments[other, other]:.3g}")
            first, second = names[columns[one]], names[columns[other]]
            if plain and middle[one] < middle[other]:
                first, second = second, first
            found[f"{first}\n{second}"] = Condition(feature=first, minus=second, times=factor)
    return found
