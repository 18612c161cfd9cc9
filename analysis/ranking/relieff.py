"""ReliefF: how much more a feature differs between neighbours with opposite verdicts than with the same one.

Kononenko, "Estimating attributes: analysis and extensions of RELIEF", 1994.
"""

import numpy as np
from scipy.spatial.distance import pdist, squareform

from analysis.ranking.sample import RankingSample

MOST_PARTS = 600  # failed ones, and as many good; the cost grows with the square
NEIGHBOURS = 10


def importances(sample: RankingSample) -> np.ndarray:
    rows = sample.balanced(MOST_PARTS)
    values, failed = sample.values[rows], sample.failed[rows]
    values = values / np.maximum(np.ptp(values, axis=0), 1e-9)
    distance = squareform(pdist(values, "cityblock"))
    np.fill_diagonal(distance, np.inf)
    same = failed[:, None] == failed
    neighbours = min(NEIGHBOURS, len(rows) // 2 - 1)

    def difference(among: np.ndarray) -> np.ndarray:
        nearest = np.argsort(np.where(among, distance, np.inf), axis=1, kind="stable")[:, :neighbours]
        return np.mean([np.abs(values - values[other]).mean(axis=0) for other in nearest.T], axis=0)

    return sample.by_group(difference(~same) - difference(same), np.max)
