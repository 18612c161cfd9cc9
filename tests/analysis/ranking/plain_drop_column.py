"""Drop-column importance as the textbook has it: a new forest for each group in each fold.

Too slow to offer as a method. It is the reference that `drop_column` is tested and measured against.
"""

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score

from analysis.ranking.sample import RankingSample

TREES = 100
FOLDS = 5


def importances(sample: RankingSample, trees: int = TREES, folds: int = FOLDS) -> np.ndarray:
    """The fall in balanced accuracy, on equally many failed and good parts."""
    rows = sample.balanced(len(sample.failed))
    values, failed = sample.values[rows], sample.failed[rows]

    def accuracy(kept: np.ndarray) -> float:
        if not kept.shape[1]:
            return 0.5
        forest = RandomForestClassifier(trees, random_state=sample.seed)
        splits = StratifiedKFold(folds, shuffle=True, random_state=sample.seed)
        return cross_val_score(forest, kept, failed, cv=splits, scoring="balanced_accuracy").mean()

    return accuracy(values) - np.array([accuracy(np.delete(values, columns, axis=1)) for columns in sample.groups])
