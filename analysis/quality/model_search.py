"""Fits and scores models for the choice of features and weights, without a look at the parts that will judge it.

The choosing inside fold i holds out each other fold j in turn, and that inside j holds out i. Both learn from the
same rows, so each fit is made once: five folds need 15 sets of training rows, not 30.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.columns import some
from analysis.quality.folds import MAX_READINGS
from analysis.quality.learners import LEARNERS
from analysis.quality.lesson import Lesson
from analysis.quality.models import Rescaled
from analysis.quality.rankings import RANKINGS, Study
from analysis.quality.sample import TrainingSample

Pieces = frozenset[int]
Kept = tuple[int, ...]  # places in the sample's inputs

NOTHING: Pieces = frozenset()
PERCENTS = (2, 5, 10, 20, 35, 50, 75, 100)
SKETCH_ROWS, FIT_ROWS = 200, 800


@dataclass(frozen=True)
class Recipe:
    ranking: str
    count: int


class ModelSearch:
    """Every method takes `hidden`: the pieces of the sample that it must not learn from."""

    def __init__(self, sample: TrainingSample) -> None:
        self.sample = sample
        features = len(sample.inputs)
        self.counts = sorted({math.ceil(features * percent / 100) for percent in PERCENTS})
        self._y = sample.y
        self._bends = np.concatenate([item.bends for item in sample.inputs])
        self._lessons: dict[tuple[Pieces, int], Lesson] = {}
        self._studies: dict[Pieces, Study] = {}
        self._fits: dict[tuple[Pieces, str, Kept], Rescaled] = {}
        self._scores: dict[tuple[Pieces, str], np.ndarray] = {}
        self._sketches: dict[tuple[Pieces, str, Kept], np.ndarray] = {}

    def scores(self, hidden: Pieces, ranking: str) -> np.ndarray:
        if (hidden, ranking) not in self._scores:
            lesson = self.lesson(hidden, SKETCH_ROWS)
            study = self._studies.setdefault(hidden, Study(lesson.x, lesson.y, self.sample.owner))
            self._scores[hidden, ranking] = RANKINGS[ranking](study)
        return self._scores[hidden, ranking]

    def kept(self, hidden: Pieces, recipe: Recipe, banned: Iterable[int] = ()) -> Kept:
        order = np.argsort(-self.scores(hidden, recipe.ranking), kind="stable")
        return tuple(sorted(order[~np.isin(order, list(banned))][: recipe.count].tolist()))

    def columns(self, kept: Kept) -> np.ndarray:
        return np.isin(self.sample.owner, kept)

    def fit(self, hidden: Pieces, learner: str, kept: Kept) -> Rescaled:
        if (hidden, learner, kept) not in self._fits:
            self._fits[hidden, learner, kept] = LEARNERS[learner](self.lesson(hidden).only(self.columns(kept)), False)
        return self._fits[hidden, learner, kept]

    def sketch(self, hidden: Pieces, learner: str, kept: Kept) -> np.ndarray:
        """A cheap fit's predictions for the hidden rows; the others get NaN."""
        if (hidden, learner, kept) not in self._sketches:
            columns, rows = self.columns(kept), self.rows(hidden)
            predicted = np.full(len(rows), np.nan)
            model = LEARNERS[learner](self.lesson(hidden, SKETCH_ROWS).only(columns), True)
            predicted[rows] = model.predict(self.sample.x[rows][:, columns]).clip(*self.sample.bounds)
            self._sketches[hidden, learner, kept] = predicted
        return self._sketches[hidden, learner, kept]

    def inner(self, hidden: Pieces, learner: str, features: Recipe | Kept) -> np.ndarray:
        """A sketch's prediction for each row that is not hidden, made while the row's own piece was hidden too."""
        piece, predicted = self.sample.folds.piece, np.full(len(self._y), np.nan)
        for one in set(piece.tolist()) - hidden:
            kept = self.kept(hidden | {one}, features) if isinstance(features, Recipe) else features
            predicted[piece == one] = self.sketch(hidden | {one}, learner, kept)[piece == one]
        return predicted[~self.rows(hidden)]

    def rows(self, pieces: Pieces) -> np.ndarray:
        return np.isin(self.sample.folds.piece, list(pieces))

    def lesson(self, hidden: Pieces, most_rows: int = FIT_ROWS) -> Lesson:
        if (hidden, most_rows) not in self._lessons:
            self._lessons[hidden, most_rows] = self._lesson(hidden, most_rows)
        return self._lessons[hidden, most_rows]

    def _lesson(self, hidden: Pieces, most_rows: int) -> Lesson:
        """Readings of one part become their mean, or a model would take them for independent proof."""
        folds = self.sample.folds
        rows = np.flatnonzero(~self.rows(hidden))
        is_reading = np.bincount(folds.repeat)[folds.repeat[rows]] <= MAX_READINGS
        part = np.where(is_reading, folds.repeat[rows], -1 - rows)
        table = pd.DataFrame(np.column_stack([self.sample.x[rows], self._y[rows]]))
        means = some(table.groupby(part, sort=False).mean().to_numpy(), most_rows)
        return Lesson(means[:, :-1], means[:, -1], self.sample.logarithmic, self._bends)
