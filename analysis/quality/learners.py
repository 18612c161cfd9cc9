"""The kinds of model. A new one is a function from a `Lesson` to a model, listed here and in `options.MODELS`."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor, RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

from analysis.quality.gaussian import fit_process, tune, tune_freely
from analysis.quality.lesson import Lesson
from analysis.quality.models import Rescaled, Trees
from analysis.quality.polynomials import fit_plane, fit_surface

TreeModel: TypeAlias = DecisionTreeRegressor | GradientBoostingRegressor | RandomForestRegressor | ExtraTreesRegressor
Learner = Callable[[Lesson, bool], Rescaled]
"""The flag asks for a sketch: a cheaper fit, good enough to compare candidates."""

TREES, SKETCH_TREES = 60, 20
STAGES, SKETCH_STAGES = 80, 30
TOTAL_LEARNING = 8.0  # the learning rate times the number of stages
MAX_LEAVES = 64  # bounds the stored size


def tree(lesson: Lesson, sketch: bool) -> Rescaled:
    return _grown(DecisionTreeRegressor(min_samples_leaf=2, max_leaf_nodes=MAX_LEAVES, random_state=0), lesson)


def boosting(lesson: Lesson, sketch: bool) -> Rescaled:
    stages, tried = SKETCH_STAGES if sketch else STAGES, columns_tried(lesson.x)
    model = GradientBoostingRegressor(
        n_estimators=stages, learning_rate=TOTAL_LEARNING / stages, max_features=tried, random_state=0
    )
    return _grown(model, lesson)


def forest(lesson: Lesson, sketch: bool) -> Rescaled:
    count, tried = SKETCH_TREES if sketch else TREES, columns_tried(lesson.x)
    return _grown(RandomForestRegressor(count, max_features=tried, max_leaf_nodes=MAX_LEAVES, random_state=0), lesson)


def extra_trees(lesson: Lesson, sketch: bool) -> Rescaled:
    count, tried = SKETCH_TREES if sketch else TREES, columns_tried(lesson.x)
    return _grown(ExtraTreesRegressor(count, max_features=tried, max_leaf_nodes=MAX_LEAVES, random_state=0), lesson)


def gaussian_process(lesson: Lesson, sketch: bool) -> Rescaled:
    return lesson.from_plain(fit_process(lesson.x, lesson.plain, tune_freely(lesson.x, lesson.plain, sketch)))


def log_gaussian_process(lesson: Lesson, sketch: bool) -> Rescaled:
    """A power law that may bend."""
    x = lesson.logs.of(lesson.x)
    return lesson.from_relative(fit_process(x, lesson.relative, tune(x, lesson.relative, sketch)), lesson.logs)


def power_law(lesson: Lesson, sketch: bool) -> Rescaled:
    return lesson.from_relative(fit_plane(lesson.logs.of(lesson.x), lesson.relative), lesson.logs)


def response_surface(lesson: Lesson, sketch: bool) -> Rescaled:
    return lesson.from_plain(fit_surface(lesson.x, lesson.plain))


LEARNERS: dict[str, Learner] = {
    "gaussian-process": gaussian_process,
    "log-gaussian-process": log_gaussian_process,
    "power-law": power_law,
    "response-surface": response_surface,
    "extra-trees": extra_trees,
    "boosting": boosting,
    "forest": forest,
    "tree": tree,
}


def columns_tried(x: np.ndarray) -> int:
    """At each split: all of a few columns, and a falling share of many."""
    return min(x.shape[1], round(3 * np.sqrt(x.shape[1])))


def _grown(model: TreeModel, lesson: Lesson) -> Rescaled:
    return lesson.from_relative(as_trees(model.fit(lesson.x, lesson.relative)))


def as_trees(fitted: TreeModel) -> Trees:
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
