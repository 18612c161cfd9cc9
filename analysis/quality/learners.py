"""The kinds of model that compete. To add one, write a function from columns and target to a model, and list it."""

from collections.abc import Callable, Sequence

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor, RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

from analysis.quality.gaussian import fit_process
from analysis.quality.models import Process, Trees

Learner = Callable[[np.ndarray, np.ndarray, bool], Trees | Process]
"""The flag asks for a sketch: a cheaper fit, good enough to compare candidates."""

TREES, SKETCH_TREES = 100, 20
STAGES, SKETCH_STAGES = 120, 30
TOTAL_LEARNING = 8.0  # the learning rate times the number of stages
MAX_LEAVES = 64  # bounds the stored size


def tree(x: np.ndarray, y: np.ndarray, sketch: bool) -> Trees:
    return as_trees(DecisionTreeRegressor(min_samples_leaf=2, max_leaf_nodes=MAX_LEAVES, random_state=0).fit(x, y))


def boosting(x: np.ndarray, y: np.ndarray, sketch: bool) -> Trees:
    stages = SKETCH_STAGES if sketch else STAGES
    model = GradientBoostingRegressor(
        n_estimators=stages, learning_rate=TOTAL_LEARNING / stages, max_features=columns_tried(x), random_state=0
    )
    return as_trees(model.fit(x, y))


def forest(x: np.ndarray, y: np.ndarray, sketch: bool) -> Trees:
    count = SKETCH_TREES if sketch else TREES
    model = RandomForestRegressor(count, max_features=columns_tried(x), max_leaf_nodes=MAX_LEAVES, random_state=0)
    return as_trees(model.fit(x, y))


def extra_trees(x: np.ndarray, y: np.ndarray, sketch: bool) -> Trees:
    count = SKETCH_TREES if sketch else TREES
    model = ExtraTreesRegressor(count, max_features=columns_tried(x), max_leaf_nodes=MAX_LEAVES, random_state=0)
    return as_trees(model.fit(x, y))


def gaussian_process(x: np.ndarray, y: np.ndarray, sketch: bool) -> Process:
    return fit_process(x, y)


LEARNERS: dict[str, Learner] = {
    "gaussian-process": gaussian_process,
    "extra-trees": extra_trees,
    "boosting": boosting,
    "forest": forest,
    "tree": tree,
}


def columns_tried(x: np.ndarray) -> int:
    """At each split: all of a few columns, and a falling share of many."""
    return min(x.shape[1], round(3 * np.sqrt(x.shape[1])))


def as_trees(
    fitted: DecisionTreeRegressor | GradientBoostingRegressor | RandomForestRegressor | ExtraTreesRegressor,
) -> Trees:
    if isinstance(fitted, GradientBoostingRegressor):
        return _joined(fitted.estimators_[:, 0], fitted.learning_rate, fitted.init_.constant_.item())
    members = getattr(fitted, "estimators_", [fitted])
    return _joined(members, 1 / len(members), 0.0)


def _joined(members: Sequence[DecisionTreeRegressor], weight: float, offset: float) -> Trees:
    trees = [member.tree_ for member in members]
    sizes = np.array([one.node_count for one in trees])
    roots = sizes.cumsum() - sizes
    left, right, column, threshold, value = (
        np.concatenate([getattr(one, field).ravel() for one in trees])
        for field in ("children_left", "children_right", "feature", "threshold", "value")
    )
    leaf, itself, root = left < 0, np.arange(sizes.sum()), roots.repeat(sizes)
    return Trees(
        offset=float(offset),
        depth=int(max(one.max_depth for one in trees)),
        roots=tuple(roots.tolist()),
        column=tuple(np.where(leaf, 0, column).tolist()),
        left=tuple(np.where(leaf, itself, left + root).tolist()),
        right=tuple(np.where(leaf, itself, right + root).tolist()),
        number=tuple(np.where(leaf, weight * value, threshold).tolist()),
    )
