"""Gini importance: how much of a forest's impurity each feature's splits remove. Breiman, "Random forests", 2001."""

import numpy as np

from analysis.ranking.forest import Forest
from analysis.ranking.sample import RankingSample


def importances(sample: RankingSample) -> np.ndarray:
    forest = Forest.fit(sample.values, sample.failed, sample.seed)
    per_column = np.mean([tree.tree_.compute_feature_importances() for tree in forest.trees], axis=0)
    return sample.by_group(per_column, np.sum)
