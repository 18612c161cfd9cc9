"""SHAP: the mean size of a group's contribution to a forest's predictions.

Lundberg and others, "From local explanations to global understanding with explainable AI for trees", 2020.
"""

import numpy as np
from shap import TreeExplainer

from analysis.ranking.forest import Forest
from analysis.ranking.sample import RankingSample

EXPLAINED = 150  # failed parts, and as many good ones


def importances(sample: RankingSample) -> np.ndarray:
    forest = Forest.fit(sample.values, sample.failed, sample.seed)
    values = sample.values[sample.balanced(EXPLAINED)]
    contributions = np.zeros(values.shape)
    for tree in forest.trees:
        if tree.tree_.node_count > 1:
            contributions += TreeExplainer(tree).shap_values(values, check_additivity=False)
    contributions /= len(forest.trees)
    return np.array([np.abs(contributions[:, columns].sum(axis=1)).mean() for columns in sample.groups])
