"""Permutation importance: how much worse each tree predicts parts it never saw, once a group of twins is shuffled.

Breiman, "Random forests", 2001.
"""

import numpy as np

from analysis.ranking.forest import Forest, balanced_loss, risk
from analysis.ranking.sample import RankingSample


def importances(sample: RankingSample) -> np.ndarray:
    forest = Forest.fit(sample.values, sample.failed, sample.seed)
    rng = np.random.default_rng(sample.seed)
    group_of = np.empty(len(sample.names), dtype=int)
    for group, columns in enumerate(sample.groups):
        group_of[columns] = group
    rises = np.zeros(len(sample.groups))
    for tree, bag in zip(forest.trees, forest.bags, strict=True):
        values, failed = sample.values[bag.unseen], sample.failed[bag.unseen]
        if failed.all() or not failed.any():
            continue
        loss = balanced_loss(risk(tree, values), failed)
        shuffle = rng.permutation(len(values))
        for group in np.unique(group_of[tree.tree_.feature[tree.tree_.feature >= 0]]):
            columns = sample.groups[group]
            kept = values[:, columns]
            values[:, columns] = kept[shuffle]
            rises[group] += balanced_loss(risk(tree, values), failed) - loss
            values[:, columns] = kept
    return rises / len(forest.trees)
