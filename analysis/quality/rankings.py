"""Ways to rank features. To add one, write a function from a `Lesson` to a score for each feature, and list it."""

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
class Lesson:
    """Training rows. `owner` holds the feature of each column: a category has several."""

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


def by_permutation(lesson: Lesson) -> np.ndarray:
    """How much each tree's error grows on the rows it did not see, when a feature is shuffled (Breiman, 2001)."""
    random = np.random.default_rng(0)
    scores = np.zeros(lesson.features)
    for tree, drawn in zip(lesson.forest.estimators_, lesson.forest.estimators_samples_, strict=True):
        unseen = np.bincount(drawn, minlength=len(lesson.y)) == 0
        if not unseen.any():
            continue
        x, y = lesson.x[unseen].astype(np.float32), lesson.y[unseen]
        used = np.unique(lesson.owner[tree.tree_.feature[tree.tree_.feature >= 0]])
        shuffled = np.where((lesson.owner == used[:, None])[:, None, :], random.permutation(x), x)
        predicted = tree.predict(np.vstack([x, *shuffled]), check_input=False).reshape(-1, len(x))
        errors = ((predicted - y) ** 2).mean(axis=1)
        scores[used] += errors[1:] - errors[0]
    return scores


def by_shap(lesson: Lesson) -> np.ndarray:
    from shap import TreeExplainer  # takes seconds to import, and most windows train nothing

    rows = lesson.x[np.linspace(0, len(lesson.x) - 1, min(len(lesson.x), EXPLAINED_ROWS)).astype(int)]
    values = TreeExplainer(lesson.forest).shap_values(rows, check_additivity=False)
    return np.abs(values @ (lesson.owner[:, None] == np.arange(lesson.features))).mean(axis=0)


def by_select_k_best(lesson: Lesson) -> np.ndarray:
    with np.errstate(all="ignore"):  # a column may be constant within one fold
        f_values = SelectKBest(f_regression, k="all").fit(lesson.x, lesson.y).scores_
    scores = np.zeros(lesson.features)
    np.maximum.at(scores, lesson.owner, np.nan_to_num(np.abs(f_values)).clip(max=1e12))
    return scores


RANKINGS: dict[str, Callable[[Lesson], np.ndarray]] = {
    "permutation": by_permutation,
    "shap": by_shap,
    "select-k-best": by_select_k_best,
}
