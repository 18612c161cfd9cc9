"""Ways to rank features. To add one, write a function from a `Study` to a score for each feature, and list it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import SelectKBest, f_regression

from analysis.quality.learners import MAX_LEAVES, columns_tried

RANKING_TREES = 50
EXPLAINED_ROWS = 60


@dataclass(frozen=True)
class Study:
    """Training rows, and a forest of them. `owner` holds the feature of each column: a category has several."""

    x: np.ndarray
    y: np.ndarray
    owner: np.ndarray

    @cached_property
    def forest(self) -> RandomForestRegressor:
        tried = columns_tried(self.x)
        model = RandomForestRegressor(RANKING_TREES, max_features=tried, max_leaf_nodes=MAX_LEAVES, random_state=0)
        return model.fit(self.x, self.y)

    @property
    def features(self) -> int:
        return int(self.owner.max()) + 1


def by_permutation(study: Study) -> np.ndarray:
    """How much each tree's error grows on the rows it did not see, when a feature is shuffled (Breiman, 2001)."""
    random = np.random.default_rng(0)
    scores = np.zeros(study.features)
    for tree, drawn in zip(study.forest.estimators_, study.forest.estimators_samples_, strict=True):
        unseen = np.bincount(drawn, minlength=len(study.y)) == 0
        if not unseen.any():
            continue
        x, y = study.x[unseen].astype(np.float32), study.y[unseen]
        used = np.unique(study.owner[tree.tree_.feature[tree.tree_.feature >= 0]])
        shuffled = np.where((study.owner == used[:, None])[:, None, :], random.permutation(x), x)
        predicted = tree.predict(np.vstack([x, *shuffled]), check_input=False).reshape(-1, len(x))
        errors = ((predicted - y) ** 2).mean(axis=1)
        scores[used] += errors[1:] - errors[0]
    return scores


def by_shap(study: Study) -> np.ndarray:
    from shap import TreeExplainer  # takes seconds to import, and most windows train nothing

    rows = study.x[np.linspace(0, len(study.x) - 1, min(len(study.x), EXPLAINED_ROWS)).astype(int)]
    values = TreeExplainer(study.forest).shap_values(rows, check_additivity=False)
    return np.abs(values @ (study.owner[:, None] == np.arange(study.features))).mean(axis=0)


def by_select_k_best(study: Study) -> np.ndarray:
    with np.errstate(all="ignore"):  # a column may be constant within one fold
        f_values = SelectKBest(f_regression, k="all").fit(study.x, study.y).scores_
    scores = np.zeros(study.features)
    np.maximum.at(scores, study.owner, np.nan_to_num(np.abs(f_values)).clip(max=1e12))
    return scores


RANKINGS: dict[str, Callable[[Study], np.ndarray]] = {
    "permutation": by_permutation,
    "shap": by_shap,
    "select-k-best": by_select_k_best,
}
