"""SelectKBest's default score: the F statistic between failed and good parts. It sees only a shift of the mean."""

import numpy as np
from sklearn.feature_selection import SelectKBest, f_classif

from analysis.ranking.sample import RankingSample


def importances(sample: RankingSample) -> np.ndarray:
    scores = np.zeros(len(sample.names))
    if (varied := np.ptp(sample.values, axis=0) > 0).any():
        # A flag that separates the parts exactly has no spread within them, and an infinite or negative F by rounding.
        with np.errstate(divide="ignore"):
            found = SelectKBest(f_classif, k="all").fit(sample.values[:, varied].astype(float), sample.failed).scores_
        scores[varied] = np.minimum(np.abs(found), 1 / np.finfo(np.float32).eps)
    return sample.by_group(scores, np.max)
