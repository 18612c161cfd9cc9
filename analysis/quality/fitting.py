"""Makes a predictor, and makes it again without each fold, to learn how wrong it is on parts that it has not seen."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from analysis.quality.choice import Weights, choose_features, choose_weights, favourites
from analysis.quality.gaussian import tune
from analysis.quality.inputs import Envelope
from analysis.quality.model_search import NOTHING, SKETCH_ROWS, Kept, ModelSearch, Pieces, Recipe
from analysis.quality.models import Blend, Model, as_matrix
from analysis.quality.options import BLEND
from analysis.quality.predictor import COVERAGE, Predictor
from analysis.quality.sample import TrainingSample
from analysis.quality.skill import is_promising
from analysis.quality.spread import Ground, Spread

DRIFT_WIDENING = 1.3  # two stretches are a small sample; this restores the coverage on random walks
TILTS = np.linspace(-1, 1, 41)  # for each standard deviation of the predictions
TILT_PRIOR_WIDTH = 0.25
LEAST_UNEXPLAINED = 1e-8


@dataclass(frozen=True)
class Plan:
    """All that was chosen without a look at `hidden`."""

    hidden: Pieces
    recipe: Recipe | None  # None where nothing was to be pruned
    kept: Kept
    weights: Weights


@dataclass(frozen=True)
class Fitted:
    predictor: Predictor
    plan: Plan
    folds: list[Plan]
    predicted: np.ndarray  # for each row while it was held out, on the models' scale
    sample: TrainingSample  # it knows which rows are scored


def fit(
    search: ModelSearch,
    model: str = BLEND,
    *,
    prune: bool = True,
    sensed: Kept = (),
    step: Callable[[int], None] = lambda _: None,
) -> Fitted:
    sample, plans = search.sample, []
    fold, piece = sample.folds.fold, sample.folds.piece
    for number in range(sample.folds.count + 1):  # the last hides nothing
        step(number)
        hidden = frozenset(piece[fold == number].tolist())
        recipe = choose_features(search, hidden, pruner(sample, model), sensed) if prune else None
        kept = search.kept(hidden, recipe) if recipe else tuple(range(len(sample.inputs)))
        plans.append(Plan(hidden, recipe, kept, choose_weights(search, hidden, kept) if model == BLEND else {model: 1}))
    *folds, plan = plans
    predicted = held_out(search, folds)
    sample = sample.scored_for(predicted)
    spread, margin = _interval(search, sample, plan, folds, predicted)
    predictor = Predictor(
        inputs=tuple(sample.inputs[at] for at in plan.kept),
        model=_model(search, plan),
        logarithmic=sample.logarithmic,
        margin=margin,
        bounds=sample.bounds,
        envelope=Envelope.around(sample.x[:, search.columns(plan.kept)]),
        spread=spread,
        no_skill=not is_promising(sample.y, predicted, sample.folds),
    )
    return Fitted(predictor, plan, folds, predicted, sample)


def pruner(sample: TrainingSample, model: str) -> str:
    """One member stands in for the blend, which is too slow to try on every set of features."""
    return favourites(sample)[0] if model == BLEND else model


def held_out(search: ModelSearch, folds: list[Plan]) -> np.ndarray:
    """Each row's prediction by the plan that hides it. A plan without features gives the mean."""
    sample = search.sample
    predicted = np.empty(len(sample.measured))
    for plan in folds:
        rows = search.rows(plan.hidden)
        if plan.kept:
            predicted[rows] = _model(search, plan).predict(sample.x[rows][:, search.columns(plan.kept)])
        else:
            predicted[rows] = sample.to_model(sample.measured[~rows].mean())
    return predicted.clip(*sample.bounds)


def _model(search: ModelSearch, plan: Plan) -> Model:
    members = tuple(search.fit(plan.hidden, learner, plan.kept) for learner in plan.weights)
    return Blend(members=members, weights=tuple(plan.weights.values())) if len(members) > 1 else members[0]


def _interval(
    search: ModelSearch, sample: TrainingSample, plan: Plan, folds: list[Plan], predicted: np.ndarray
) -> tuple[Spread, float]:
    """Normalised conformal prediction (Papadopoulos and others, 2008). Readings of one part count as one part."""
    unknown = np.empty(len(predicted))
    for fold in folds:
        rows = search.rows(fold.hidden)
        unknown[rows] = _ground(search, fold.hidden, fold.kept).unknown(sample.x[rows][:, search.columns(fold.kept)])
    misses, unknown, predicted = (own[sample.scored] for own in (np.abs(sample.y - predicted), unknown, predicted))
    parts = len(np.unique(sample.folds.repeat[sample.scored]))
    spread = Spread(
        ground=_ground(search, NOTHING, plan.kept),
        unexplained=max(float(np.mean(misses**2) / sample.y.var()), LEAST_UNEXPLAINED),
        tilt=0.0,
        levels=(float(np.quantile(predicted, 0.05)), float(np.quantile(predicted, 0.95))),
    )
    tilt = _tilt(misses / spread.widening_for(unknown, predicted), predicted.clip(*spread.levels), parts)
    spread = replace(spread, tilt=tilt)
    share = min(1, math.ceil((parts + 1) * COVERAGE) / parts)
    margin = float(np.quantile(misses / spread.widening_for(unknown, predicted), share))
    return spread, margin if sample.scored.all() else DRIFT_WIDENING * margin


def _ground(search: ModelSearch, hidden: Pieces, kept: Kept) -> Ground:
    lesson = search.lesson(hidden, SKETCH_ROWS).only(search.columns(kept))
    x = lesson.logs.of(lesson.x).round(5)
    return Ground(logs=lesson.logs, kernel=tune(x, lesson.relative), centres=as_matrix(x))


def _tilt(misses: np.ndarray, levels: np.ndarray, parts: int) -> float:
    """The most probable, for misses of Laplace's distribution. Some gauges err by a share, others by an amount."""
    if not misses.any() or (deviation := levels.std()) <= 1e-12 * np.abs(levels).max():
        return 0.0
    sizes = np.exp(-np.outer(TILTS, (levels - levels.mean()) / deviation)) @ misses
    return float(TILTS[np.argmin(parts * np.log(sizes) + 0.5 * (TILTS / TILT_PRIOR_WIDTH) ** 2)] / deviation)
