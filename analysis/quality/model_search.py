"""Chooses ranking, feature count and model by cross-validation, without a look at the parts that will judge it.

The choosing inside fold i holds out each other fold j in turn, and that inside j holds out i. Both learn from the
same rows, so each fit is made once: five folds need 15 sets of training rows, not 30.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.quality.folds import MAX_READINGS
from analysis.quality.learners import LEARNERS
from analysis.quality.models import Model
from analysis.quality.rankings import RANKINGS, Lesson
from analysis.quality.sample import TrainingSample

Pieces = frozenset[int]

PERCENTS = (2, 5, 10, 20, 35, 50, 75, 100)
SKETCH_ROWS, FIT_ROWS = 200, 800


@dataclass(frozen=True)
class Recipe:
    learner: str
    ranking: str
    count: int


class ModelSearch:
    """Every method takes `hidden`: the pieces of the sample that it must not learn from."""

    def __init__(self, sample: TrainingSample) -> None:
        self.sample = sample
        features = len(sample.inputs)
        self.counts = sorted({math.ceil(features * percent / 100) for percent in PERCENTS})
        self._y = sample.y
        self._lessons: dict[Pieces, Lesson] = {}
        self._scores: dict[tuple[Pieces, str], np.ndarray] = {}
        self._sketches: dict[tuple[Pieces, str, tuple[int, ...]], np.ndarray] = {}

    def scores(self, hidden: Pieces, ranking: str) -> np.ndarray:
        if (hidden, ranking) not in self._scores:
            self._scores[hidden, ranking] = RANKINGS[ranking](self._sketch_lesson(hidden))
        return self._scores[hidden, ranking]

    def kept(self, hidden: Pieces, recipe: Recipe, banned: Iterable[int] = ()) -> tuple[int, ...]:
        order = np.argsort(-self.scores(hidden, recipe.ranking), kind="stable")
        return tuple(sorted(order[~np.isin(order, list(banned))][: recipe.count].tolist()))

    def columns(self, kept: tuple[int, ...]) -> np.ndarray:
        return np.isin(self.sample.owner, kept)

    def fit(self, hidden: Pieces, learner: str, kept: tuple[int, ...]) -> Model:
        lesson = self._lesson(hidden, FIT_ROWS)
        return LEARNERS[learner](lesson.x[:, self.columns(kept)], lesson.y, False)

    def sketch(self, hidden: Pieces, recipe: Recipe) -> np.ndarray:
        """A cheap fit's predictions for the hidden rows; the others get NaN."""
        kept = self.kept(hidden, recipe)
        if (hidden, recipe.learner, kept) not in self._sketches:
            lesson, columns = self._sketch_lesson(hidden), self.columns(kept)
            rows = np.isin(self.sample.folds.piece, list(hidden))
            predicted = np.full(len(rows), np.nan)
            model = LEARNERS[recipe.learner](lesson.x[:, columns], lesson.y, True)
            predicted[rows] = model.predict(self.sample.x[rows][:, columns]).clip(*self.sample.bounds)
            self._sketches[hidden, recipe.learner, kept] = predicted
        return self._sketches[hidden, recipe.learner, kept]

    def losses(self, hidden: Pieces, recipe: Recipe) -> np.ndarray:
        """The summed misses of each block that is not hidden, each made while the row's own piece was hidden too."""
        folds = self.sample.folds
        predicted = np.full(len(self._y), np.nan)
        for one in set(folds.piece.tolist()) - hidden:
            predicted[folds.piece == one] = self.sketch(hidden | {one}, recipe)[folds.piece == one]
        rows = ~np.isin(folds.piece, list(hidden))
        return folds.by_block(np.abs(predicted - self._y)[rows], rows)

    def _sketch_lesson(self, hidden: Pieces) -> Lesson:
        if hidden not in self._lessons:
            self._lessons[hidden] = self._lesson(hidden, SKETCH_ROWS)
        return self._lessons[hidden]

    def _lesson(self, hidden: Pieces, most_rows: int) -> Lesson:
        """Readings of one part become their mean, or a model would take them for independent proof."""
        folds = self.sample.folds
        rows = np.flatnonzero(~np.isin(folds.piece, list(hidden)))
        is_reading = np.bincount(folds.repeat)[folds.repeat[rows]] <= MAX_READINGS
        part = np.where(is_reading, folds.repeat[rows], -1 - rows)
        table = pd.DataFrame(np.column_stack([self.sample.x[rows], self._y[rows]]))
        means = table.groupby(part, sort=False).mean().to_numpy()
        if len(means) > most_rows:
            means = means[np.sort(np.random.default_rng(0).choice(len(means), most_rows, replace=False))]
        return Lesson(means[:, :-1], means[:, -1], self.sample.owner)
